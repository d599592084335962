import { describe, expect, test } from 'vitest'
import { JobDispatcher } from '../../index.ts'
import { fail, refusal, times } from '../support/scene.ts'
import { stepScene } from '../support/step-scene.ts'
import { at, buses } from '../support/world.ts'

describe.each(buses)('middleware, $bus on $store', (setting) => {
  test('a hook that forgets to return loses no result', async () => {
    const { world, durable, start } = await stepScene(setting)
    durable('answer', ({ step }) => step('think', () => 42))
    const forgetful = {
      aroundStep: async (_context, _name, next) => void (await next()),
      aroundRequest: (_request, next) => void next(),
    }
    const dispatcher = await start({ middleware: [forgetful] })
    const id = await dispatcher.enqueue('answer')
    await world.settle()
    expect(await dispatcher.getRun(id)).toMatchObject({ result: 42 })
  })

  test('wraps each execution, the first outermost, and `next` settles when the handler waits', async () => {
    const { world, durable, work, ran, start } = await stepScene(setting)
    const wrapping = (label) => ({
      async around({ job }, next) {
        ran.push(`${label} opens ${job}`)
        await next().finally(() => ran.push(`${label} closes`))
      },
    })
    const aroundStep = (_context, name, next) => {
      ran.push(`before ${name}`)
      return next()
    }
    durable('nap', async ({ step, sleep }) => {
      const plan = await step('plan', work('plan'))
      await sleep('nap', '1s')
      return plan
    })
    const dispatcher = await start({ middleware: [wrapping('outer'), { aroundStep }, wrapping('inner')] })
    const id = await dispatcher.enqueue('nap')
    await world.advance('1s')

    const [opens, closes] = [
      ['outer opens nap', 'inner opens nap'],
      ['inner closes', 'outer closes'],
    ]
    expect(ran).toEqual([...opens, 'before plan', 'plan', ...closes, ...opens, ...closes])
    expect((await dispatcher.getRun(id)).result).toBe('plan')
  })

  test.each([
    ['throws', fail, 'failed', 0],
    ["catches the handler's error", (_context, next) => next().catch(() => {}), 'completed', 1],
    ['never calls `next`', () => {}, 'completed', 0],
    ['does not await `next`', (_context, next) => void next(), 'failed', 1],
    ['calls `next` twice', (_context, next) => next().catch(next), 'failed', 1],
  ])('if it %s', async (_name, around, state, executions) => {
    const { world, job, start, calls } = await stepScene(setting)
    job('broken', { retry: { attempts: 1 }, run: () => world.sleep(10).then(fail) })
    const dispatcher = await start({ middleware: [{ around }] })
    const id = await dispatcher.enqueue('broken')
    await world.advance(10)

    expect([(await dispatcher.getRun(id)).state, calls.length]).toEqual([state, executions])
  })

  test('headers are asked for at each request, and reach the runs that it makes', async () => {
    const { world, durable, start, calls } = await stepScene(setting)
    durable('child', () => {})
    durable('parent', ({ call }) => call('child', 'child'))
    const headers = ({ operation, job }) => ({ made: `${operation} ${job}`, absent: undefined, both: 'first' })
    const dispatcher = await start({ middleware: [{ headers }, { headers: () => ({ both: 'second' }) }] })
    const id = await dispatcher.enqueue('parent')
    await world.settle()
    await dispatcher.scheduleHeartbeat({ id: 'beat', job: 'child', after: '1s', recurrence: { every: '1h' } }, 'ann')
    await world.advance('1s')
    await dispatcher.triggerHeartbeat('beat')
    await world.settle()

    expect(calls.map(({ headers }) => headers)).toEqual(
      ['enqueue parent', 'call child', 'enqueue parent', 'schedule child', 'trigger undefined'].map((made) => ({
        made,
        both: 'second',
      })),
    )
    expect((await dispatcher.getRun(id)).headers).toEqual(calls[0].headers)
  })

  test("other headers leave a heartbeat's timer as it is, and its runs get the latest", async () => {
    const { world, job, start, calls } = await stepScene(setting)
    let requestId = 0
    job('digest')
    const dispatcher = await start({ middleware: [{ headers: () => ({ requestId: `${++requestId}` }) }] })
    const publish = () =>
      dispatcher.scheduleHeartbeat({ id: 'digest', job: 'digest', recurrence: { every: '5s' } }, 'ann')
    await publish()
    await world.advance('3s')
    expect((await publish()).heartbeat.nextRunAt).toEqual(at('10:00:05'))
    await world.advance('2s')

    expect(calls).toMatchObject([{ headers: { requestId: '2' } }])
  })

  test.each([
    ['too many', Object.fromEntries(times(17, (index) => [index, 'x'])), 'LIMIT_EXCEEDED', '16'],
    ['too long', { long: 'x'.repeat(1025) }, 'LIMIT_EXCEEDED', '1024'],
    ['no strings', { number: 7 }, 'VALIDATION_FAILED', 'whose values are strings'],
    ['a promise', Promise.resolve({}), 'VALIDATION_FAILED', 'async'],
  ])('headers that are %s refuse the request', async (_name, headers, code, cause) => {
    const { job, start } = await stepScene(setting)
    job('plain')
    const dispatcher = await start({ middleware: [{ headers: () => headers }] })

    await expect(dispatcher.enqueue('plain')).rejects.toEqual(refusal(code, cause))
  })
})

test.each([[() => {}], [{}], [{ around: 'yes' }], [null]])('%o is refused as middleware', (middleware) => {
  expect(() => new JobDispatcher({ middleware: [middleware] })).toThrow(/middleware.*around/)
})
