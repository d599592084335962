import { describe, expect, onTestFinished, test } from 'vitest'
import { z } from 'zod'
import { CancelHeartbeat, defineJob, ScheduleHeartbeat } from '../../../index.ts'
import { testHeart } from '../../../testing.ts'
import { all, fail, outcomeOf, refusal, times } from '../../support/scene.ts'
import { stepScene } from '../../support/step-scene.ts'
import { buses } from '../../support/world.ts'
import { drivers, silent } from '../outbox/application.ts'

async function spentBy(dispatcher, id) {
  const { workflowId } = await dispatcher.getRun(id)
  return (await dispatcher.service.client.call('admin.getWorkflow', { id: workflowId })).workflow.spent.cost
}

describe.each(buses)('$bus on $store', (setting) => {
  test('what was requested before a wait is not done again, and gives its first reply', async () => {
    const { world, durable, start, calls } = await stepScene(setting)
    const replies = []
    durable('mail', () => {})
    durable('agent', async ({ enqueue, publish, sleep }) => {
      replies.push([
        await enqueue('mail'),
        await publish(new ScheduleHeartbeat({ id: 'nudge', job: 'mail', after: '1h' })),
        await publish(new CancelHeartbeat('other')),
      ])
      await sleep('pause', '2s')
    })
    const dispatcher = await start()
    await dispatcher.enqueue('agent', undefined, { userId: 'ann' })
    await world.advance('1s')
    await dispatcher.cancelHeartbeat('nudge')
    await dispatcher.scheduleHeartbeat({ id: 'other', job: 'mail', after: '1h' }, 'ann')
    await world.advance('1s')

    expect(replies).toEqual([replies[0], replies[0]])
    expect((await all(dispatcher.listHeartbeats())).map(({ id }) => id)).toEqual(['other'])
    expect(calls.filter(({ job }) => job === 'mail')).toHaveLength(1)
  })

  test('spend counts once however often the run resumes, and again only when an attempt repeats the work', async () => {
    const { world, durable, start } = await stepScene(setting)
    durable('agent', async ({ spend, step, sleep, attempt }) => {
      for (const _round of [1, 2, 3]) {
        await spend(1)
        await step('think', () => spend(10))
        await sleep('pause', '1s')
      }
      await spend(100)
      if (attempt === 1) fail()
    })
    const dispatcher = await start()
    const id = await dispatcher.enqueue('agent', undefined, { budget: { cost: 1000 } })
    await world.advance('4s')

    expect((await dispatcher.getRun(id)).state).toBe('completed')
    expect(await spentBy(dispatcher, id)).toBe(233)
  })

  test('a run stops at its budget in the middle of its steps, and keeps those that it saved', async () => {
    const { world, durable, start } = await stepScene(setting)
    durable('agent', async ({ spend, step, sleep }) => {
      for (;;) {
        await step('think', () => spend(4))
        await sleep('pause', '1s')
      }
    })
    const dispatcher = await start()
    const id = await dispatcher.enqueue('agent', undefined, { budget: { cost: 10 } })
    await world.advance('10s')

    expect(await dispatcher.getRun(id)).toMatchObject({ state: 'failed', error: { code: 'BUDGET_EXHAUSTED' } })
    expect(await spentBy(dispatcher, id)).toBe(12)
    expect(await dispatcher.listSteps(id)).toHaveLength(4)
  })

  test('a loop that reads the budget takes the same path in a replay, and a spent budget lets the run finish', async () => {
    const { world, durable, start } = await stepScene(setting)
    durable('agent', async ({ budget, spend, step, sleep }) => {
      const seen = []
      while (budget.cost >= 30) seen.push(await step('turn', () => spend(30).then(() => budget.cost)))
      await sleep('pause', '1s')
      return [seen, { ...budget }]
    })
    const dispatcher = await start()
    const id = await dispatcher.enqueue('agent', undefined, { budget: { cost: 90 } })
    await world.advance('1s')

    expect(await dispatcher.getRun(id)).toMatchObject({ state: 'completed', result: [[60, 30, 0], { cost: 0 }] })
  })

  test("a run's message is sent once, though the run is retried", async () => {
    const { world, durable, start } = await stepScene(setting)
    durable('listener', async ({ receive }) => [
      (await receive('note')).data,
      (await receive('note')).data,
      (await receive('note', { timeout: '5s' })) ?? 'no third',
    ])
    durable('sender', async ({ input, attempt }) => {
      for (const _time of [1, 2]) await dispatcher.send(input, 'note', 'hello')
      if (attempt === 1) fail()
    })
    const dispatcher = await start()
    const id = await dispatcher.enqueue('listener')
    await dispatcher.enqueue('sender', id)
    await world.advance('5s')

    expect((await dispatcher.getRun(id)).result).toEqual(['hello', 'hello', 'no third'])
  })

  test('a run may send only within the bounds in which it may retry', async () => {
    const { world, durable, start } = await stepScene(setting)
    const outcomes = []
    const run = async ({ input }) => void outcomes.push(await outcomeOf(dispatcher.send(input, 'note')))
    durable('listener', ({ receive }) => receive('never'))
    durable('sender', run)
    durable('plain', run, { orchestrator: false })
    const dispatcher = await start()
    const id = await dispatcher.enqueue('listener', undefined, { userId: 'ann' })
    for (const [job, options] of [
      ['plain', { userId: 'ann' }],
      ['sender', { userId: 'bob' }],
      ['sender', { userId: 'ann', budget: { runs: 5 } }],
      ['sender', { userId: 'ann' }],
    ]) {
      await dispatcher.enqueue(job, id, options)
      await world.settle()
    }

    expect(outcomes).toEqual([
      refusal('NOT_ORCHESTRATOR'),
      ...times(2, () => refusal('FORBIDDEN')),
      { outcome: 'sent' },
    ])
  })
})

describe.each(drivers)('with $driver', ({ open }) => {
  async function kitWith(...jobs) {
    const application = await open()
    const kit = await testHeart({ jobs, database: application.database, logger: silent })
    onTestFinished(kit.stop)
    return { ...kit, application }
  }

  test('a message shares the fate of its transaction', async () => {
    const approval = defineJob({ name: 'approval', output: z.unknown(), run: ({ receive }) => receive('answer') })
    const { dispatcher, application, runJobs } = await kitWith(approval)
    const id = await approval.enqueue()
    await runJobs()
    for (const end of ['ROLLBACK', 'COMMIT'])
      expect(await application.transact((tx) => dispatcher.send(id, 'answer', end, { tx }), end)).toEqual({
        outcome: 'queued',
      })
    await runJobs()

    expect((await dispatcher.getRun(id)).result).toEqual({ name: 'answer', data: 'COMMIT' })
  })

  test('a request that a run made in a transaction before a wait is applied once', async () => {
    let fires = 0
    const nudge = defineJob({ name: 'nudge', run: () => void fires++ })
    const agent = defineJob({
      name: 'agent',
      orchestrator: true,
      async run({ publish, sleep }) {
        await application.transact((tx) => publish(new ScheduleHeartbeat({ id: 'n', job: nudge, after: '1m' }), { tx }))
        await sleep('pause', '1h')
      },
    })
    const { dispatcher, application, advance } = await kitWith(agent, nudge)
    const id = await agent.enqueue()
    await advance('2h')

    expect([(await dispatcher.getRun(id)).state, fires]).toEqual(['completed', 1])
  })
})
