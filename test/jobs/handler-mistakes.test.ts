import { runInNewContext } from 'node:vm'
import { describe, expect, test, vi } from 'vitest'
import { all, ERROR, outcomeOf, refusal, scene, WARN } from '../support/scene.ts'
import { freePort } from '../support/server-process.ts'
import { buses, everywhere } from '../support/world.ts'

describe.each(buses)('mistakes in a handler, $bus', (setting) => {
  test('progress that JSON cannot hold is logged and dropped, and rejects only if it is awaited', async () => {
    const { world, job, start, logged } = await scene(setting)
    let awaited
    const work = job('work', {
      async run({ progress }) {
        progress({ percent: 0 / 0 })
        awaited = await outcomeOf(progress({ total: 1n }))
      },
    })
    const id = await (await start()).enqueue(work)
    await world.settle()
    expect(awaited).toEqual(refusal('VALIDATION_FAILED', 'bigint'))
    expect(logged(WARN, 'progress')[0]).toMatchObject({ jobId: id, err: { message: expect.stringContaining('NaN') } })
    expect(world.eventsOf('JobCompleted')).toHaveLength(1)
  })

  test.each([
    ['awaited', async (dispatcher) => await dispatcher.stop()],
    ['returned', (dispatcher) => dispatcher.stop()],
    ['awaited among others', (dispatcher) => Promise.all([dispatcher.stop().finally(() => {})])],
    ['disposed of', (dispatcher) => dispatcher[Symbol.asyncDispose]()],
  ])('a dispatcher whose stop is %s in its own run refuses at once, and goes on', async (_how, stop) => {
    const { world, job, start, calls } = await scene(setting)
    const stopper = job('stopper', { retry: { attempts: 1 }, run: () => stop(dispatcher) })
    const dispatcher = await start()
    const id = await dispatcher.enqueue(stopper)
    await world.advance('1s')
    const error = { code: 'FORBIDDEN', message: expect.stringContaining('Do not await') }
    expect(await dispatcher.getRun(id)).toMatchObject({ state: 'failed', error })
    expect(calls).toHaveLength(1)
  })

  test.each([
    ['directly', (dispatcher) => dispatcher.stop(), '1s'],
    ['through a helper that awaits it', async (dispatcher) => await dispatcher.stop(), 10],
  ])('a run may stop its dispatcher %s, if it does not wait for that', async (_how, stop, length) => {
    const { world, job, start } = await scene(setting)
    const stopped = vi.fn()
    const stopper = job('stopper', {
      run() {
        void stop(dispatcher).then(stopped)
        return world.sleep(length)
      },
    })
    const dispatcher = await start()
    const web = await world.dispatcher()
    const id = await web.enqueue(stopper)
    await world.advance('2s')
    await vi.waitUntil(() => stopped.mock.calls.length, { timeout: 60_000 })
    expect(await web.getRun(id)).toMatchObject({ state: 'completed' })
  })

  test('errors, requests and jobs from another copy of the package work as its own do', async () => {
    vi.resetModules()
    const other = await import('../../index.ts')
    const { world, job, start } = await scene(setting)
    class Hopeless extends other.PermanentError {
      name = 'Hopeless'
    }
    const child = other.defineJob({ name: 'child', run: () => {} })
    const work = job('work', {
      orchestrator: true,
      async run({ publish }) {
        await publish(new other.ScheduleHeartbeat({ id: 'h', job: child, after: '1h' }))
        await child.enqueue()
        await other.outsideRun(() => child.enqueue())
        throw new Hopeless('no')
      },
    })
    const dispatcher = await start({ jobs: [work, child] })
    await dispatcher.enqueue(work, undefined, { userId: 'ann' })
    await world.advance('1s')
    expect(await all(dispatcher.listRuns())).toMatchObject([
      { state: 'failed', attempts: 1, error: { message: 'no' } },
      { job: 'child', userId: 'ann' },
      { job: 'child', userId: 'system' },
    ])
    expect(await dispatcher.getHeartbeat('h')).toMatchObject({ userId: 'ann' })
  })
})

describe.each(everywhere)("a failed run's error, $bus on $store", (setting) => {
  async function errorFrom(thrown) {
    const { world, job, start, logged } = await scene(setting)
    const dispatcher = await start({
      jobs: [job('work', { retry: { attempts: 1 }, run: () => Promise.reject(thrown) })],
    })
    const id = await dispatcher.enqueue('work')
    await world.settle()
    const { error } = await dispatcher.getRun(id)
    expect(logged(ERROR, 'A run failed')).toMatchObject([{ error }])
    return error
  }

  test('has the cause of a failed fetch, with its code', async () => {
    const thrown = await outcomeOf(fetch(`http://127.0.0.1:${await freePort()}`))
    const cause = expect.stringMatching(/^connect ECONNREFUSED 127.* \(ECONNREFUSED\)$/)
    expect(await errorFrom(thrown)).toMatchObject({ message: 'fetch failed', cause })
  })

  test('has every cause, and none of their other properties', async () => {
    const inner = Object.assign(new Error('deepest'), { code: 'E1', config: { token: 'secret' } })
    const rejections = [new Error('first', { cause: inner }), 'second', { message: 'third', code: 3, key: 'secret' }]
    const any = await outcomeOf(Promise.any(rejections.map((reason) => Promise.reject(reason))))
    const error = await errorFrom(new Error('outer', { cause: any }))
    expect(error.cause).toBe('All promises were rejected\nfirst\nsecond\nthird (3)\ndeepest (E1)')
    expect(JSON.stringify(error)).not.toContain('secret')
  })

  test('is bounded when causes are many, long or circular', async () => {
    const circular = new Error('x'.repeat(100_000))
    circular.cause = new AggregateError([circular, ...Array.from({ length: 5000 }, () => new Error('y'.repeat(5000)))])
    const error = await errorFrom(circular)
    expect(error.cause.split('\n')).toHaveLength(10)
    expect(JSON.stringify(error).length).toBeLessThan(10_000)
  })

  test.each([
    ['a long message', () => new Error('x'.repeat(5000))],
    ['a message that holds a stack', () => new Error('\n    at elsewhere'.repeat(500))],
    ['an error of another realm', () => runInNewContext('new Error("x".repeat(5000))')],
  ])('keeps the frames of its stack after %s', async (_what, make) => {
    expect((await errorFrom(make())).stack).toContain('handler-mistakes.test.ts')
  })

  test('is recorded even if it cannot be read', async () => {
    const { proxy, revoke } = Proxy.revocable({}, {})
    revoke()
    expect(await errorFrom(proxy)).toEqual({ message: expect.stringContaining('cannot be read') })
  })
})
