import { describe, expect, onTestFinished, test, vi } from 'vitest'
import { defineJob, Heart, SqliteStore } from '../../../index.ts'
import { startNats } from '../../support/nats.ts'
import { all, createScene } from '../../support/policy-scene.ts'
import { range } from '../../support/recorder.ts'
import { freshSqlitePath } from '../../support/stores.ts'
import { at } from '../../support/world.ts'
import { drivers, outboxOf, silent, startDispatcher } from './application.ts'

async function serveHeart(nats): Promise<void> {
  const heart = new Heart({ nats: nats.url, store: new SqliteStore(freshSqlitePath()), logger: silent })
  onTestFinished(() => heart.stop())
  await heart.start()
}

describe.each(drivers)('with $driver', ({ open }) => {
  /** The outbox's own I/O is real, so its dispatcher starts and stops without the clock being moved. */
  async function relayScene(application) {
    const scene = await createScene({ bus: 'embedded', store: 'memory' })
    const startServer = async (options) => {
      const dispatcher = scene.world.idleDispatcher({ database: application.database, ...options })
      await dispatcher.start()
      onTestFinished(() => dispatcher.stop())
      return dispatcher
    }
    return { ...scene, startServer }
  }

  test('a commit wakes the relay, so its run starts without waiting for any timer', async () => {
    const application = await open()
    const { world, job, started, startServer } = await relayScene(application)
    const close = job('close')
    await startServer({ jobs: [close] })
    await world.settle()

    if ('transaction' in application.database) {
      application.database.transaction(() => close.enqueue(undefined, { tx: application.database }))()
    } else {
      await application.transact((tx) => close.enqueue(undefined, { tx }))
    }

    await expect.poll(() => started).toMatchObject([{ at: '10:00' }])
  })

  test('requests without `tx` do not overtake a committed row for their heartbeat, nor each other', async () => {
    const application = await open()
    const { job, startServer } = await relayScene(application)
    const close = job('close')
    const dispatcher = await startServer({ jobs: [close] })
    for (const id of range(1, 10).map(String)) {
      await application.transact((tx) => dispatcher.scheduleHeartbeat({ id, job: close, after: '1h' }, 'ann', { tx }))
      const replies = await Promise.all([dispatcher.pauseHeartbeat(id), dispatcher.cancelHeartbeat(id)])
      expect(replies.map(({ outcome }) => outcome)).toEqual(['paused', 'cancelled'])
    }
  })

  test('large rows are read a few at a time, and a later request overtakes none of them', async () => {
    const application = await open()
    const { job, startServer } = await relayScene(application)
    const close = job('close')
    const dispatcher = await startServer({ jobs: [close] })
    const read = vi.spyOn(dispatcher.service.relay.outbox, 'read')
    const [ids, input] = [range(1, 100).map(String), 'é'.repeat(125 * 1024)]
    await application.transact(async (tx) => {
      for (const id of ids) await dispatcher.scheduleHeartbeat({ id, job: close, input, after: '1h' }, 'ann', { tx })
    })

    expect(await dispatcher.cancelHeartbeat('100')).toEqual({ outcome: 'cancelled' })
    expect(await all(dispatcher.listHeartbeats())).toHaveLength(99)
    const pages = await Promise.all(read.mock.results.map(({ value }) => value))
    expect(Math.max(...pages.map((rows) => rows.length))).toBe(17)
  })

  test('nothing is relayed while its transaction is open, and `after` counts from the call', async () => {
    const application = await open()
    const { world, job, startServer } = await relayScene(application)
    const dispatcher = await startServer({ jobs: [job('close')] })

    const id = await application.transact(async (tx) => {
      const id = await dispatcher.enqueue('close', undefined, { tx, after: '10m' })
      await world.advance('3s')
      expect(await dispatcher.getRun(id)).toBeUndefined()
      return id
    })
    await world.advance(50)

    await expect.poll(() => dispatcher.getRun(id)).toMatchObject({ dueAt: at('10:10') })
  })

  test("a run's row is relayed with a worker's rights, and any other with an operator's", async () => {
    const application = await open()
    const { world, job, started, startServer } = await relayScene(application)
    const enqueue = (name) => application.transact((tx) => dispatcher.enqueue(name, undefined, { tx }))
    const dispatcher = await startServer({
      jobs: [job('boss', { orchestrator: true, run: () => enqueue('close') }), job('close')],
    })
    const relayed = new Map()
    dispatcher.wiring.intercept = (subject, body, send) => {
      for (const { verb, request } of JSON.parse(body).requests ?? [])
        if (verb === 'relay') relayed.set(request.job, subject)
      return send()
    }

    await enqueue('boss')

    await expect.poll(() => world.advance(50).then(() => started)).toHaveLength(2)
    expect(Object.fromEntries(relayed)).toEqual({ boss: 'heart.v1.admin.batch', close: 'heart.v1.work.batch' })
  })

  test('the application commits while no Heart runs, and another server relays its rows later', {
    tags: 'full',
  }, async () => {
    const nats = await startNats()
    onTestFinished(nats.stop)
    const application = await open()
    const close = defineJob({ name: 'close', run() {} })
    const options = { app: 'video', jobs: [close], nats: nats.url, database: application.database }
    const web = await startDispatcher({ ...options, worker: false, requestTimeout: 200 })
    const id = await application.transact((tx) => close.enqueue(undefined, { tx }))
    await web.stop()
    expect(await outboxOf(application)).toHaveLength(1)

    await serveHeart(nats)
    const worker = await startDispatcher(options)

    await expect.poll(() => worker.getRun(id)).toMatchObject({ state: 'completed' })
    await expect.poll(() => outboxOf(application)).toEqual([])
  })

  test('three relays hand each row over once, and in order for each heartbeat', { tags: 'full' }, async () => {
    const nats = await startNats()
    onTestFinished(nats.stop)
    const first = await open()
    const applications = [first, await open(first.location), await open(first.location)]
    const jobs = [defineJob({ name: 'close', run() {} })]
    await serveHeart(nats)
    const servers = await Promise.all(
      applications.map(({ database }) => startDispatcher({ app: 'video', jobs, nats: nats.url, database })),
    )
    const versions = range(1, 45)
    const cancels = (version) => version % 7 === 0

    for (const version of versions) {
      const server = servers[version % 3]
      await applications[version % 3].transact(async (tx) => {
        for (const id of ['a', 'b']) {
          if (cancels(version)) await server.cancelHeartbeat(id, { tx })
          else await server.scheduleHeartbeat({ id, job: 'close', input: version, after: '1h' }, 'ann', { tx })
        }
        await server.enqueue('close', version, { tx })
      })
    }
    await expect.poll(() => outboxOf(first)).toEqual([])

    for (const id of ['a', 'b']) {
      const { history } = await servers[0].explain(id)
      const asked = history.filter((event) => 'by' in event).map((event) => event.heartbeat?.input ?? 'cancel')
      expect(asked).toEqual(versions.map((version) => (cancels(version) ? 'cancel' : version)))
    }
    const inputs = (await all(servers[0].listRuns())).map(({ input }) => input)
    expect(inputs.sort((a, b) => a - b)).toEqual(versions)
  })
})
