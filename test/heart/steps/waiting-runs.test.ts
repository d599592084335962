import { describe, expect, test } from 'vitest'
import { auditQueues } from '../../support/queue-audit.ts'
import { all, outcomeOf, refusal, times } from '../../support/scene.ts'
import { stepScene } from '../../support/step-scene.ts'
import { buses } from '../../support/world.ts'

const jobsOf = async (dispatcher) => (await dispatcher.service.client.call('admin.status', {})).jobs

describe.each(buses)('$bus on $store', (setting) => {
  test('a waiting run holds no slot, limit or conversation, and is no backlog', async () => {
    const { world, durable, start, calls } = await stepScene(setting)
    durable('chat', ({ receive }) => receive('go'), { concurrency: 1, per: { concurrency: 1 }, conversational: true })
    const dispatcher = await start({ concurrency: 1 })
    await Promise.all(times(3, () => dispatcher.enqueue('chat', undefined, { conversationId: 'one' })))
    await world.skipTo('12:00')

    expect(calls).toHaveLength(3)
    const [{ waiting, running, backlog }] = await jobsOf(dispatcher)
    expect([waiting, running, backlog]).toEqual([3, undefined, 0])
    expect(await auditQueues(world.store)).toEqual([])
  })

  test("runs that wake together keep to their job's limit and rate, and wait for its pause", async () => {
    const { world, durable, start, starts } = await stepScene(setting)
    durable('metered', ({ sleep }) => sleep('until', '2027-01-04T10:00:10Z'), { rate: { limit: 1, every: '2s' } })
    const dispatcher = await start()
    const ids = await Promise.all(times(2, () => dispatcher.enqueue('metered')))
    await world.advance('5s')
    await dispatcher.pauseJob('metered')
    await world.advance('6s')
    const { waiting, blockedBy } = await dispatcher.getRun(ids[0])
    expect([waiting, blockedBy]).toEqual([undefined, { reason: 'pause' }])
    await dispatcher.resumeJob('metered')
    await world.advance('5s')

    expect(starts()).toEqual(['10:00', '10:00:02', '10:00:11', '10:00:13'])
  })

  test('a start counts against a rate from when the handler is called, not from when its journal begins to load', async () => {
    const { world, durable, start, calls } = await stepScene(setting)
    durable('metered', ({ input, receive }) => input && receive('go'), { rate: { limit: 1, every: '2s' } })
    const dispatcher = await start()
    const id = await dispatcher.enqueue('metered', 'waits')
    await world.advance('3s')
    dispatcher.wiring.intercept = (subject, _body, send) =>
      subject.endsWith('journal') ? world.sleep(500).then(send) : send()
    await dispatcher.send(id, 'go')
    await world.settle()
    await dispatcher.enqueue('metered')
    await world.advance('5s')

    expect(calls[2].at - calls[1].at).toBeGreaterThanOrEqual(2000)
  })

  test('it is unfinished for `overlap`, and is neither late nor replaced as a run that waits for a retry is', async () => {
    const { world, durable, start, calls } = await stepScene(setting)
    durable('digest', ({ receive }) => receive('go'))
    const dispatcher = await start()
    const spec = { id: 'digest', job: 'digest', after: 0, recurrence: { every: '5s' }, maxLateness: '1s' }
    await dispatcher.scheduleHeartbeat(spec, 'ann')
    await world.advance('12s')

    expect(await all(dispatcher.listRuns())).toMatchObject([{ state: 'pending', waiting: [{ name: 'go' }] }])
    expect(world.eventsOf('HeartbeatSkipped')).toMatchObject(times(2, () => ({ reason: 'overlap' })))
    await dispatcher.send(calls[0].id, 'go')
    await world.advance('3s')
    expect((await all(dispatcher.listRuns())).map(({ state }) => state)).toEqual(['completed', 'pending'])
  })

  test.each(['cancelRun', 'cancelWorkflow', 'removeUser'])(
    '%s ends it, and nothing wakes it later',
    async (command) => {
      const { world, durable, start, calls } = await stepScene(setting)
      durable('child', ({ sleep }) => sleep('nap', '2s'))
      durable('parent', ({ receive, call }) => Promise.all([receive('go', { timeout: '3s' }), call('child', 'child')]))
      const dispatcher = await start()
      const id = await dispatcher.enqueue('parent', undefined, { userId: 'ann' })
      await world.settle()
      await dispatcher[command]({ cancelRun: id, cancelWorkflow: calls[0].workflowId, removeUser: 'ann' }[command])
      expect(await dispatcher.send(id, 'go')).toEqual({ outcome: 'ended' })
      await world.advance('5s')

      expect(calls).toHaveLength(2)
      const runs = await all(dispatcher.listRuns())
      expect(runs.map(({ state, waiting }) => [state, waiting])).toEqual(times(2, () => ['cancelled', undefined]))
      expect((await jobsOf(dispatcher)).map(({ waiting }) => waiting)).toEqual([undefined, undefined])
      expect(await auditQueues(world.store)).toEqual([])
    },
  )

  test("with `isolateUsers: 'strict'`, a run cannot read or wait for another user's run", async () => {
    const { world, durable, start } = await stepScene(setting, { isolateUsers: 'strict' })
    let outcomes
    durable('secret', ({ step }) => step('key', () => 'hunter2'))
    durable('nosy', async ({ input }) => {
      outcomes = await Promise.all([dispatcher.listSteps(input), dispatcher.waitForRun(input)].map(outcomeOf))
    })
    const dispatcher = await start()
    await dispatcher.enqueue('nosy', await dispatcher.enqueue('secret', undefined, { userId: 'ann' }), {
      userId: 'bob',
    })
    await world.settle()

    expect(outcomes).toEqual([refusal('NOT_FOUND'), refusal('NOT_FOUND')])
  })
})
