import { describe, expect, test } from 'vitest'
import { PermanentError, RunFailed } from '../../../index.ts'
import { gate } from '../../support/gate.ts'
import { auditQueues } from '../../support/queue-audit.ts'
import { all, outcomeOf, refusal, times } from '../../support/scene.ts'
import { stepScene } from '../../support/step-scene.ts'
import { buses, everywhere } from '../../support/world.ts'

const giveUp = () => Promise.reject(new PermanentError('No such page'))

describe.each(everywhere)('$bus on $store', (setting) => {
  test("a parent fans out, and each child runs once with the parent's user, scope and workflow", async () => {
    const { world, durable, start, calls } = await stepScene(setting)
    const square = durable('square', ({ input }) => world.sleep(1000 * input).then(() => input ** 2))
    durable('sum', ({ call }) => Promise.all([3, 1, 2].map((number) => call(`square ${number}`, square, number))))
    const dispatcher = await start()
    const id = await dispatcher.enqueue('sum', undefined, { userId: 'ann', scope: { tenant: 'acme' } })
    await world.advance('3s')

    const { result, workflowId } = await dispatcher.getRun(id)
    expect(result).toEqual([9, 1, 4])
    expect(await all(dispatcher.listRuns({ job: 'square' }))).toMatchObject(
      times(3, () => ({ userId: 'ann', scope: { tenant: 'acme' }, workflowId, parentId: id })),
    )
    expect(calls.filter(({ job }) => job === 'square')).toHaveLength(3)
  })

  test('a parent with a concurrency of one calls its own job, in its own conversation', async () => {
    const { world, durable, start } = await stepScene(setting)
    const countDown = ({ input, call, conversationId }) =>
      input ? call('next', 'countdown', input - 1, { conversationId }).then((rest) => [input, ...rest]) : [0]
    durable('countdown', countDown, { concurrency: 1, per: { concurrency: 1 }, conversational: true })
    const dispatcher = await start({ concurrency: 1 })
    const id = await dispatcher.enqueue('countdown', 2, { conversationId: 'chat' })
    await world.settle()

    expect((await dispatcher.getRun(id)).result).toEqual([2, 1, 0])
    expect(await auditQueues(world.store)).toEqual([])
  })

  test('a child that ends before its parent has suspended still wakes it', async () => {
    const { world, durable, start } = await stepScene(setting)
    const [suspending, childEnded] = [gate(), gate()]
    const child = durable('child', () => suspending.opened.then(() => 'done'))
    const parent = durable('parent', ({ call }) => call('child', 'child'))
    await start({ app: 'children', jobs: [child] })
    const dispatcher = await start({ jobs: [parent] })
    dispatcher.wiring.intercept = (_subject, body, send) => {
      if (!body.includes('"outcome":"waiting"')) return send()
      suspending.open()
      return childEnded.opened.then(send)
    }
    const id = await dispatcher.enqueue('parent')
    await world.settle()
    expect(world.eventsOf('JobCompleted')).toHaveLength(1)
    childEnded.open()
    await world.settle()

    expect(await dispatcher.getRun(id)).toMatchObject({ state: 'completed', result: 'done' })
  })

  test('cancelling a run cancels the children that it waits for, and theirs, but not those that it enqueued', async () => {
    const { world, durable, start, calls } = await stepScene(setting)
    durable('busy', ({ signal }) => world.sleep('1h', signal))
    durable('apart', ({ receive }) => receive('never'))
    durable('middle', ({ call }) => call('busy', 'busy'))
    durable('root', async ({ call, enqueue }) => {
      await enqueue('apart')
      await Promise.all([call('middle', 'middle'), call('later', 'busy', undefined, { after: '1h' })])
    })
    const dispatcher = await start()
    const id = await dispatcher.enqueue('root')
    await world.settle()
    await dispatcher.cancelRun(id)
    await world.advance('1s')

    expect((await all(dispatcher.listRuns())).map(({ job, state }) => `${job} ${state}`).sort()).toEqual([
      'apart pending',
      'busy cancelled',
      'busy cancelled',
      'middle cancelled',
      'root cancelled',
    ])
    expect(calls.find(({ job }) => job === 'busy').signal.aborted).toBe(true)
    expect(await auditQueues(world.store)).toEqual([])
  })
})

describe.each(buses)('$bus on $store', (setting) => {
  test.each([
    ['fails for good', 'failed', 'No such page'],
    ['is cancelled', 'cancelled', 'Cancelled by request.'],
  ])('call throws RunFailed with the child, if that %s', async (_name, state, message) => {
    const { world, durable, start } = await stepScene(setting)
    let thrown
    durable('child', ({ receive }) => receive('go').then(giveUp))
    durable('parent', async ({ call }) => {
      thrown = await outcomeOf(call('child', 'child', 'page 7'))
    })
    const dispatcher = await start()
    await dispatcher.enqueue('parent')
    await world.settle()
    const [{ id }] = await all(dispatcher.listRuns({ job: 'child' }))
    await (state === 'failed' ? dispatcher.send(id, 'go') : dispatcher.cancelRun(id))
    await world.settle()

    expect(thrown).toBeInstanceOf(RunFailed)
    expect(thrown.message).toContain(message)
    expect(thrown.run).toMatchObject({ id, state, input: 'page 7', error: { message }, endedAt: expect.any(Date) })
  })

  test.each([
    ['did not catch the failure gets its result', false, 'mended'],
    ['caught the failure keeps that', true, 'caught'],
  ])('once a child has been retried, a parent that %s', async (_name, catches, result) => {
    const { world, durable, start } = await stepScene(setting)
    let isBroken = true
    durable('child', () => (isBroken ? giveUp() : 'mended'))
    const run = async ({ call, step }) => {
      const answer = await call('child', 'child').catch((error) => (catches ? 'caught' : Promise.reject(error)))
      await step('note', () => answer)
      return isBroken ? giveUp() : answer
    }
    durable('parent', run, { retry: { attempts: 1 } })
    const dispatcher = await start()
    const id = await dispatcher.enqueue('parent')
    await world.settle()

    isBroken = false
    expect(await dispatcher.retryRuns({ job: 'child' })).toMatchObject({ runs: 1 })
    await dispatcher.retryRun(id)
    await world.settle()
    expect(await dispatcher.getRun(id)).toMatchObject({ state: 'completed', result })
    expect(await all(dispatcher.listRuns({ job: 'child' }))).toHaveLength(1)
  })

  test('a call is refused as an enqueue is, and a replay sees the refusal', async () => {
    const { world, durable, start } = await stepScene(setting)
    const seen = []
    durable('child', () => 'done')
    const run = async ({ call, sleep }) => {
      seen.push([await outcomeOf(call('one', 'child')), await outcomeOf(call('two', 'child'))])
      await sleep('pause', '1s')
    }
    durable('thrifty', run)
    durable('plain', ({ call }) => call('one', 'child').catch(({ code }) => code), { orchestrator: false })
    const dispatcher = await start()
    await dispatcher.enqueue('thrifty', undefined, { budget: { runs: 2 } })
    const plain = await dispatcher.enqueue('plain')
    await world.advance('1s')

    expect(seen).toEqual(times(2, () => ['done', refusal('BUDGET_EXHAUSTED')]))
    expect((await dispatcher.getRun(plain)).result).toBe('NOT_ORCHESTRATOR')
  })

  test('two steps that enqueue the same job and input make two children, however often the run replays', async () => {
    const { world, durable, start, calls } = await stepScene(setting)
    durable('mail', () => {})
    durable('remind', async ({ step, sleep, enqueue, attempt }) => {
      const first = await step('first', () => enqueue('mail', 'hello'))
      await sleep('a while', '1s')
      const second = await step('second', async () => {
        const id = await enqueue('mail', 'hello')
        if (attempt === 1) throw new Error('After the enqueue')
        return id
      })
      await sleep('a while', '1s')
      return [first, second]
    })
    const dispatcher = await start()
    const id = await dispatcher.enqueue('remind')
    await world.advance('3s')

    const mails = calls.filter(({ job }) => job === 'mail').map((call) => call.id)
    expect(mails).toHaveLength(2)
    expect((await dispatcher.getRun(id)).result).toEqual(mails)
  })
})
