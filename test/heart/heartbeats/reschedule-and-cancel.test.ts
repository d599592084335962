import { describe, expect, test } from 'vitest'
import { z } from 'zod'
import { CancelHeartbeat, ScheduleHeartbeat } from '../../../index.ts'
import { all, fail, outcomeOf, refusal, scene } from '../../support/scene.ts'
import { at, buses } from '../../support/world.ts'

/** The heartbeat `watch` has fired, and its run is under way until `end`. */
async function duringRun(setting, fields = {}, traits = {}) {
  const stage = await scene(setting)
  let context
  let end
  const watch = stage.job('watch', {
    orchestrator: true,
    conversational: true,
    ...traits,
    run(given) {
      context = given
      return new Promise((resolve) => (end = resolve))
    },
  })
  const dispatcher = await stage.start()
  const publish = (changes) => dispatcher.scheduleHeartbeat({ id: 'watch', job: watch, ...changes }, 'ann')
  const { heartbeat } = await publish({ runAt: at('10:00'), ...fields })
  await stage.world.settle()
  return { ...stage, dispatcher, publish, heartbeat, context, end: () => end() }
}

const HOURLY = { recurrence: { every: '1h' } }

describe.each(buses)('rescheduling, $bus', (setting) => {
  test("publishes the run's own heartbeat again, with all but its time", async () => {
    const fields = { input: { n: 1 }, conversationId: 'c1', maxLateness: '1h' }
    const input = z.object({ n: z.number().transform((n) => n + 1) })
    const { context, heartbeat } = await duringRun(setting, fields, { input })
    expect(await context.reschedule({ after: '20m' })).toMatchObject({
      outcome: 'scheduled',
      heartbeat: { ...fields, id: 'watch', job: 'watch', nextRunAt: at('10:20'), workflowId: heartbeat.workflowId },
    })
    expect(await context.reschedule({ runAt: at('12:00'), input: { n: 5 } })).toMatchObject({
      outcome: 'rebound',
      heartbeat: { input: { n: 5 }, nextRunAt: at('12:00') },
    })
    await expect(context.reschedule({ after: '1m', input: {} })).rejects.toEqual(refusal('VALIDATION_FAILED', 'n'))
    await expect(context.reschedule({})).rejects.toEqual(refusal('VALIDATION_FAILED', 'runAt'))
  })

  test('a recurrence goes on from the new time, and startup code does not move it back', async () => {
    const { world, context, publish, end, starts } = await duringRun(setting, HOURLY)
    await context.reschedule({ after: '20m' })
    await publish({ runAt: at('10:00'), ...HOURLY })
    for (const time of ['10:20', '11:00', '11:20']) {
      end()
      await world.skipTo(time)
    }
    expect(starts()).toEqual(['10:00', '10:20', '11:20'])
  })

  test('a run that was enqueued has nothing to reschedule', async () => {
    const { world, job, start } = await scene(setting)
    let reply
    const loose = job('loose', {
      orchestrator: true,
      run: async ({ reschedule }) => (reply = await outcomeOf(reschedule({ after: '1m' }))),
    })
    await (await start()).enqueue(loose)
    await world.settle()
    expect(reply).toEqual(refusal('VALIDATION_FAILED', 'no heartbeat'))
  })

  test("an input that was replaced during the run is never paired with the run's old scope", async () => {
    const traits = { input: z.string(), scope: (input) => ({ case: input }) }
    const { context, publish, dispatcher } = await duringRun(setting, { ...HOURLY, input: 'A' }, traits)
    await publish({ runAt: at('10:00'), ...HOURLY, input: 'B' })
    await context.reschedule({ after: '20m' })
    expect(await dispatcher.getHeartbeat('watch')).toMatchObject({ input: 'B', scope: { case: 'B' } })
  })
})

describe.each(buses)('cancelling, $bus', (setting) => {
  test('removes a heartbeat, and says when there was none', async () => {
    const { world, job, start, calls } = await scene(setting)
    const tick = job('tick')
    const dispatcher = await start()
    for (const id of ['gone', 'kept']) await dispatcher.scheduleHeartbeat({ id, job: tick, after: '1s' }, 'ann')
    expect(await dispatcher.cancelHeartbeat('gone')).toEqual({ outcome: 'cancelled' })
    for (const id of ['gone', '*', '%']) expect(await dispatcher.cancelHeartbeat(id)).toEqual({ outcome: 'absent' })
    await world.advance('2s')
    expect(calls).toMatchObject([{ heartbeatId: 'kept' }])
    expect(await dispatcher.cancelHeartbeat('kept')).toEqual({ outcome: 'absent' })
  })

  test('leaves a run that has fired to finish, retries included', async () => {
    const { world, job, start } = await scene(setting)
    const flaky = job('flaky', { retry: { backoff: '1s' }, run: ({ attempt }) => attempt === 1 && fail() })
    const dispatcher = await start()
    await dispatcher.scheduleHeartbeat({ id: 'h', job: flaky, after: 0, ...HOURLY }, 'ann')
    await world.settle()
    await dispatcher.cancelHeartbeat('h')
    await world.advance('2s')
    expect(await all(dispatcher.listRuns())).toMatchObject([{ state: 'completed', attempts: 2 }])
  })

  test.each([
    ['one-shot', {}],
    ['recurrence', HOURLY],
  ])("once an operator has re-timed a %s, its run's requests for that id are dropped", async (_kind, fields) => {
    const { world, context, publish, dispatcher } = await duringRun(setting, fields)
    const { heartbeat } = await publish({ runAt: at('18:00'), ...fields })
    const again = (id) => context.publish(new ScheduleHeartbeat({ id, job: 'watch', after: '1m' }))
    expect(await context.reschedule({ after: '1m' })).toMatchObject({ outcome: 'dropped' })
    expect(await again('watch')).toMatchObject({ outcome: 'dropped' })
    await context.publish(new CancelHeartbeat('watch'))
    expect(await dispatcher.getHeartbeat('watch')).toEqual(heartbeat)
    expect(world.eventsOf('HeartbeatSkipped').map(({ reason }) => reason)).toEqual(Array(3).fill('superseded'))
    expect(await again('another')).toMatchObject({ outcome: 'scheduled' })
  })

  test('a cancelled recurrence is not brought back by its run', async () => {
    const { context, dispatcher } = await duringRun(setting, HOURLY)
    await dispatcher.cancelHeartbeat('watch')
    expect(await context.reschedule({ after: '1m' })).toMatchObject({ outcome: 'dropped' })
    expect(context.signal.aborted).toBe(false)
    expect(await dispatcher.getHeartbeat('watch')).toBeUndefined()
  })

  test('publishing again at startup re-times nothing, and so drops nothing', async () => {
    const { context, publish } = await duringRun(setting, HOURLY)
    await publish({ runAt: at('10:00'), ...HOURLY, input: 'new' })
    expect(await context.reschedule({ after: '1m' })).toMatchObject({
      outcome: 'rebound',
      heartbeat: { input: 'new', nextRunAt: at('10:01') },
    })
  })

  test('a run that cancels its own heartbeat may publish it again', async () => {
    const { context } = await duringRun(setting, HOURLY)
    expect(await context.publish(new CancelHeartbeat('watch'))).toEqual({ outcome: 'cancelled' })
    expect(await context.reschedule({ after: '1m' })).toMatchObject({ outcome: 'scheduled' })
  })
})

describe.each(buses)('a recurrence that was removed, $bus', (setting) => {
  test.each(['its own run', 'startup code'])('starts afresh when %s publishes it again during a run', async (who) => {
    const { context, publish, world } = await duringRun(setting, { runAt: undefined, after: 0, ...HOURLY })
    await context.publish(new CancelHeartbeat('watch'))
    const { outcome, heartbeat } = await (who === 'startup code'
      ? publish(HOURLY)
      : context.publish(new ScheduleHeartbeat({ id: 'watch', job: 'watch', ...HOURLY })))
    await world.settle()
    expect([outcome, heartbeat.nextRunAt]).toEqual(['scheduled', at('11:00')])
    expect(world.eventsOf('HeartbeatSkipped')).toEqual([])
  })

  test('is not brought back by the retry of a run that had failed before', async () => {
    const { world, job, start, calls } = await scene(setting)
    const outcomes = []
    const watch = job('watch', {
      orchestrator: true,
      retry: { attempts: 1 },
      run: async ({ reschedule }) => (calls.length === 1 ? fail() : outcomes.push(await reschedule({ after: '5m' }))),
    })
    const dispatcher = await start()
    await dispatcher.scheduleHeartbeat({ id: 'watch', job: watch, after: 0, ...HOURLY }, 'ann')
    await world.settle()
    await dispatcher.cancelHeartbeat('watch')
    await dispatcher.retryRun(calls[0].id)
    await world.settle()
    expect(outcomes).toMatchObject([{ outcome: 'dropped' }])
    expect(await all(dispatcher.listHeartbeats())).toEqual([])
  })
})
