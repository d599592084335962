import { describe, expect, test } from 'vitest'
import { defineJob, ScheduleHeartbeat } from '../../../index.ts'
import { all, codeOf } from '../../support/policy-scene.ts'
import { Recorder, range } from '../../support/recorder.ts'
import { clusters, startCluster } from './cluster.ts'

/** Counts the runs that are inside `during` at once. */
function gauge() {
  const readings = { now: 0, most: 0, done: 0 }
  const during = async (work) => {
    readings.most = Math.max(readings.most, ++readings.now)
    await work()
    readings.now--
    readings.done++
  }
  return Object.assign(readings, { during })
}

describe.each(clusters)('three Hearts on $store, $bus', (cluster) => {
  test('fire each heartbeat once, and a Stethoscope hears each event once, whichever of them wrote it', async () => {
    const ran = []
    const jobs = [
      defineJob({ name: 'tick', run: ({ input }) => ran.push(input) }),
      defineJob({ name: 'purge', every: '1h', run() {} }),
    ]
    const servers = await startCluster(cluster, jobs, { admit: async () => true })
    const [live, ...durable] = range(0, 3).map(() => new Recorder())
    await live.attach(servers[0])
    await Promise.all(durable.map((sink, index) => sink.attach(servers[index], { durable: 'audit' })))

    await Promise.all(
      range(1, 150).map((input) =>
        servers[input % 3].scheduleHeartbeat({ id: `${input}`, job: 'tick', input, after: 0 }, 'ann'),
      ),
    )
    await expect.poll(() => ran.length).toBeGreaterThanOrEqual(150)

    // The recurring job was written once, as two events. Each other heartbeat has three.
    await expect.poll(() => live.heard).toEqual(range(3, 452))
    await expect.poll(() => new Set(durable.flatMap(({ heard }) => heard))).toEqual(new Set(range(1, 452)))
    expect(await all(servers[1].listRuns())).toHaveLength(150)
    expect(ran.sort((a, b) => a - b)).toEqual(range(1, 150))
  })

  test("hold a job's concurrency, and keep a conversation's runs apart", async () => {
    const [limited, conversation] = [gauge(), gauge()]
    const linger = ({ progress }) => progress('working')
    let open = () => {}
    const opened = new Promise<void>((resolve) => (open = resolve))
    const talk = (name) =>
      defineJob({ name, conversational: true, run: (context) => conversation.during(() => linger(context)) })
    const servers = await startCluster(cluster, [
      defineJob({
        name: 'limited',
        concurrency: 2,
        run: (context) => limited.during(() => opened.then(() => linger(context))),
      }),
      talk('ask'),
      talk('answer'),
    ])

    await Promise.all(
      range(1, 24).flatMap((n) => [
        servers[n % 3].enqueue('limited'),
        servers[n % 3].enqueue(n % 2 ? 'ask' : 'answer', undefined, { conversationId: 'c' }),
      ]),
    )
    await expect.poll(() => limited.now).toBeGreaterThanOrEqual(2)
    open()
    await expect.poll(() => [limited.done, conversation.done]).toEqual([24, 24])

    expect([limited.most, conversation.most]).toEqual([2, 1])
  })

  test('hold a budget of runs, and add up all that is spent', async () => {
    const left = []
    const split = defineJob({
      name: 'split',
      orchestrator: true,
      async run({ enqueue, spend, budget }) {
        await Promise.all(range(1, 3).map((n) => codeOf(enqueue(split, n))))
        await spend(1)
        left.push(budget.cost)
      },
    })
    const servers = await startCluster(cluster, [split])

    await servers[0].enqueue(split, 0, { budget: { runs: 60, cost: 100 } })

    await expect.poll(() => all(servers[1].listRuns({ state: 'completed' }))).toHaveLength(60)
    expect(await all(servers[2].listRuns())).toHaveLength(60)
    expect(left.sort((a, b) => a - b)).toEqual(range(40, 99))
  })

  test('hold `heartbeatsPerUser`, and make one run of one idempotency key', async () => {
    const servers = await startCluster(cluster, [defineJob({ name: 'tick', run() {} })], {
      limits: { heartbeatsPerUser: 5 },
    })
    const schedule = (n, userId) =>
      servers[n % 3].scheduleHeartbeat({ id: `${userId}:${n}`, job: 'tick', after: '1h' }, userId)

    for (const userId of ['ann', 'bob', 'cat']) {
      const results = await Promise.all(range(1, 12).map((n) => codeOf(schedule(n, userId))))
      const ids = await Promise.all(servers.map((server) => server.enqueue('tick', 1, { userId, idempotencyKey: 'k' })))

      expect(results.filter((result) => result === 'LIMIT_EXCEEDED')).toHaveLength(7)
      expect(await all(servers[0].listHeartbeats({ userId }))).toHaveLength(5)
      expect(await all(servers[0].listRuns({ userId }))).toMatchObject([{ id: ids[0] }])
    }
  })

  test('let one `cancelWorkflow` stop a family that is growing on all of them', async () => {
    let runs = 0
    const split = defineJob({
      name: 'split',
      orchestrator: true,
      async run({ id, enqueue, publish }) {
        runs++
        await enqueue(split)
        await publish(new ScheduleHeartbeat({ id, job: split, after: 0 }))
      },
    })
    const servers = await startCluster(cluster, [split])
    const root = await servers[0].getRun(await servers[0].enqueue(split, undefined, { budget: { runs: 5000 } }))
    await expect.poll(() => runs).toBeGreaterThan(30)

    await servers[1].cancelWorkflow(root.workflowId)

    expect(await all(servers[2].listHeartbeats())).toEqual([])
    expect(await all(servers[2].listRuns({ state: 'pending' }))).toEqual([])
    await expect.poll(() => all(servers[2].listRuns({ state: 'running' }))).toEqual([])
    expect(await all(servers[2].listHeartbeats())).toEqual([])
    expect(await all(servers[2].listRuns({ state: 'pending' }))).toEqual([])
  })
})
