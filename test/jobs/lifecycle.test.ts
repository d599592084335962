import { pino } from 'pino'
import { describe, expect, onTestFinished, test } from 'vitest'
import { defineJob, Heart, JobDispatcher, SqliteStore } from '../../index.ts'
import { startNats } from '../support/nats.ts'
import { all, refusal, scene, times, WARN } from '../support/scene.ts'
import { freshSqlitePath } from '../support/stores.ts'
import { buses, World } from '../support/world.ts'

describe.each(buses)('starting and stopping, $bus', (setting) => {
  test('before its start and after its stop, a dispatcher refuses with NOT_STARTED', async () => {
    const { world, job } = await scene(setting)
    const work = job('work')
    const dispatcher = world.idleDispatcher({ jobs: [work] })
    const expectRefusals = async () => {
      for (const ask of [
        () => dispatcher.scheduleHeartbeat({ id: 'h', job: work, after: 0 }, 'ann'),
        () => dispatcher.cancelHeartbeat('h'),
        () => dispatcher.enqueue(work),
        () => work.enqueue(),
        () => dispatcher.retryRun('r'),
        () => dispatcher.getHeartbeat('h'),
        () => all(dispatcher.listRuns()),
      ]) {
        await expect(ask()).rejects.toEqual(refusal('NOT_STARTED', 'start'))
      }
    }
    await expectRefusals()
    await world.finish(dispatcher.start())
    await world.finish(dispatcher.stop())
    await expectRefusals()
  })

  test('both are safe to repeat and to interleave, and the last call wins', async () => {
    const { world, heart, job, calls } = await scene(setting)
    const work = job('work', { run: () => world.sleep('1s') })
    const dispatcher = world.idleDispatcher({ jobs: [work], concurrency: 1 })
    for (const one of [heart, dispatcher]) {
      await world.finish(Promise.all([one.stop(), one.stop(), one.start(), one.start(), one.stop(), one.start()]))
      await world.finish(one.start())
    }
    await Promise.all(times(2, () => dispatcher.enqueue(work)))
    await world.advance(999)
    expect(calls).toHaveLength(1)
    await world.advance('2s')
    expect(calls).toHaveLength(2)
  })

  test('a stop that follows a start at once leaves it stopped', async () => {
    const { world, job } = await scene(setting)
    const dispatcher = world.idleDispatcher({ jobs: [job('work')] })
    await world.finish(Promise.all([dispatcher.start(), dispatcher.stop()]))
    await expect(dispatcher.getRun('r')).rejects.toEqual(refusal('NOT_STARTED'))
  })

  test('with no Heart, a start warns, resolves and keeps trying', async () => {
    const world = await World.create(setting)
    const inputs = []
    const work = defineJob({ name: 'work', run: ({ input }) => inputs.push(input) })
    await world.dispatcher({ jobs: [work], requestTimeout: '2s' })
    expect(world.logs).toMatchObject([{ level: WARN, msg: expect.stringContaining('No Heart answered') }])
    await world.advance('5s')
    await world.heart()
    await world.advance('1s')
    await (await world.dispatcher()).enqueue('work', 1)
    await world.settle()
    expect(inputs).toEqual([1])
  })

  test('a stop waits for the answers to what was asked before it', async () => {
    const { world } = await scene(setting)
    const dispatcher = await world.dispatcher()
    const asking = dispatcher.scheduleHeartbeat({ id: 'h', job: 'work', after: '1h' }, 'ann')
    await world.finish(dispatcher.stop())
    expect(await asking).toMatchObject({ outcome: 'scheduled' })
  })

  test('a Heart that stops answers what it has been asked', async () => {
    const { world, heart } = await scene(setting)
    const dispatcher = await world.dispatcher()
    heart.wiring.aroundCommit = (commit) => world.sleep(200).then(commit)
    const asking = dispatcher.cancelHeartbeat('h')
    await world.settle()
    await world.finish(heart.stop())
    expect(await world.finish(asking)).toEqual({ outcome: 'absent' })
  })
})

describe('on the real clock, with nothing handed in', () => {
  const logger = pino({ level: 'silent' })

  function noting() {
    const inputs = []
    return { inputs, job: defineJob({ name: 'note', run: ({ input }) => inputs.push(input) }) }
  }

  async function started(one) {
    onTestFinished(() => one.stop())
    await one.start()
    return one
  }

  test('a dispatcher with only jobs has a Heart in memory, which the next one does not share', async () => {
    const { inputs, job } = noting()
    const first = await started(new JobDispatcher({ jobs: [job] }))
    await first.scheduleHeartbeat({ id: 'near', job, input: 1, after: 20 }, 'ann')
    await first.scheduleHeartbeat({ id: 'far', job, input: 2, after: '30d' }, 'ann')
    await expect.poll(() => inputs).toEqual([1])
    await first[Symbol.asyncDispose]()
    const second = await started(new JobDispatcher({ jobs: [job] }))
    expect(await second.getHeartbeat('far')).toBeUndefined()
  })

  test('an embedded Heart on SQLite fires what came due while it was stopped, and is heard to', async () => {
    const { inputs, job } = noting()
    const path = freshSqlitePath()
    const embedded = (options) => new JobDispatcher({ ...options, heart: { store: new SqliteStore(path) } })
    const first = await started(embedded({ jobs: [job], worker: false }))
    await first.scheduleHeartbeat({ id: 'h', job, input: 1, runAt: new Date(0) }, 'ann')
    await first.stop()
    const second = embedded({ jobs: [job] })
    const heard = []
    await second.subscribe({ family: 'JobEvent' }, ({ type }) => heard.push(type))
    await started(second)
    await expect.poll(() => heard).toEqual(['JobStarted', 'JobCompleted'])
    expect(inputs).toEqual([1])
  })

  test('a Heart, a worker and an observer wait for NATS, and go on after its restart', { tags: 'full' }, async () => {
    const { inputs, job } = noting()
    const server = await startNats()
    onTestFinished(() => server.stop())
    await server.kill()
    const dispatcher = new JobDispatcher({ app: 'a', jobs: [job], nats: server.url, logger, requestTimeout: '60s' })
    const seqs = []
    await dispatcher.subscribe({ family: 'HeartbeatEvent' }, ({ seq }) => seqs.push(seq))
    const starting = Promise.all([started(new Heart({ nats: server.url, logger })), started(dispatcher)])
    await server.restart()
    await starting
    await dispatcher.scheduleHeartbeat({ id: 'before', job, input: 1, after: 50 }, 'ann')
    await server.kill()
    const during = dispatcher.scheduleHeartbeat({ id: 'during', job, input: 2, after: 0 }, 'ann')
    await server.restart()
    expect(await during).toMatchObject({ outcome: 'scheduled' })
    await expect.poll(() => inputs.toSorted()).toEqual([1, 2])
    await expect.poll(() => seqs).toEqual([1, 2, 3, 4, 5, 6])
  })

  test('a Heart that waits for NATS can be stopped', { tags: 'full' }, async () => {
    const server = await startNats()
    await server.stop()
    const lines = []
    const heart = new Heart({ nats: server.url, logger: pino({}, { write: (line) => lines.push(line) }) })
    const starting = heart.start()
    await expect.poll(() => lines.join()).toContain('Waiting for NATS')
    await heart.stop()
    await expect(starting).resolves.toBeUndefined()
  })
})
