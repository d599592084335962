import { describe, expect, test } from 'vitest'
import { ScheduleHeartbeat } from '../../../index.ts'
import { codeOf, createScene } from '../../support/policy-scene.ts'
import { at, everywhere } from '../../support/world.ts'

describe.each(everywhere)('on $bus and $store', (setting) => {
  test('a resumed recurrence goes on without catching up, and an overdue one-shot fires', async () => {
    const { world, job, visit, decisions } = await createScene(setting)
    const dispatcher = await world.dispatcher({ jobs: [job('tick')] })
    const specs = [
      { id: 'recurring', job: 'tick', recurrence: { every: '10m' }, missed: 'all' },
      { id: 'overdue', job: 'tick', runAt: at('10:10') },
      { id: 'ahead', job: 'tick', runAt: at('10:40') },
    ]
    for (const spec of specs) {
      await dispatcher.scheduleHeartbeat(spec, 'ann')
      expect(await dispatcher.pauseHeartbeat(spec.id)).toMatchObject({ outcome: 'paused' })
      expect(await dispatcher.pauseHeartbeat(spec.id)).toMatchObject({ outcome: 'unchanged' })
      expect(await dispatcher.scheduleHeartbeat(spec, 'ann')).toMatchObject({ heartbeat: { state: 'paused' } })
    }

    await visit('10:10', '10:35')
    for (const { id } of specs) {
      expect(await dispatcher.resumeHeartbeat(id)).toMatchObject({ outcome: 'resumed', heartbeat: { state: 'active' } })
    }
    expect(await dispatcher.resumeHeartbeat('ahead')).toMatchObject({ outcome: 'unchanged' })
    await visit('10:40')

    expect(decisions('recurring')).toEqual(['paused: requested', 'resumed', 'fired 10:40'])
    expect(decisions('overdue')).toEqual(['paused: requested', 'resumed', 'fired 10:10'])
    expect(decisions('ahead')).toEqual(['paused: requested', 'resumed', 'fired 10:40'])
  })

  test('a trigger is one extra run for its user and scope, and the schedule does not move', async () => {
    const { world, job, visit, decisions } = await createScene(setting)
    const dispatcher = await world.dispatcher({ jobs: [job('tick')] })
    const spec = { id: 'a', job: 'tick', input: 'x', recurrence: { every: '10m' }, maxFires: 1 }
    const { heartbeat } = await dispatcher.scheduleHeartbeat(spec, 'ann', { scope: { tenant: 'acme' } })
    await visit('10:04')

    const id = await dispatcher.triggerHeartbeat('a')
    await world.settle()

    const { userId, scope, workflowId, input } = heartbeat
    const run = { userId, scope, workflowId, input, heartbeatId: 'a', scheduledFor: at('10:04'), state: 'completed' }
    expect(await dispatcher.getRun(id)).toMatchObject(run)
    expect(await dispatcher.getHeartbeat('a')).toEqual(heartbeat)
    await visit('10:10')
    expect(decisions('a')).toEqual(['triggered', 'fired 10:10', 'ended: maxFires'])
  })

  test('a trigger passes the door, and leaves a pause alone', async () => {
    const { world, job, started } = await createScene(setting, { admit: ({ userId }) => userId === 'ann' })
    const dispatcher = await world.dispatcher({ jobs: [job('tick')] })
    const schedule = (id, userId, rest) =>
      dispatcher.scheduleHeartbeat({ id, job: 'tick', after: '1h', ...rest }, userId)
    await schedule('banned', 'bob', {})
    await schedule('unknown', 'ann', { job: 'nothing' })
    await schedule('broke', 'ann', { budget: { runs: 0 } })
    await schedule('paused', 'ann', { input: 'paused' })
    await dispatcher.pauseHeartbeat('paused')

    const codes = await Promise.all(['banned', 'unknown', 'broke'].map((id) => codeOf(dispatcher.triggerHeartbeat(id))))
    await dispatcher.triggerHeartbeat('paused')
    await world.settle()

    expect(codes).toEqual(['FORBIDDEN', 'UNKNOWN_JOB', 'BUDGET_EXHAUSTED'])
    expect(started).toMatchObject([{ input: 'paused' }])
    expect(await dispatcher.getHeartbeat('paused')).toMatchObject({ state: 'paused' })
    for (const method of ['pauseHeartbeat', 'resumeHeartbeat', 'triggerHeartbeat']) {
      expect(await codeOf(dispatcher[method]('absent'))).toBe('NOT_FOUND')
    }
  })

  test.each([
    ['reschedules', ({ reschedule }) => reschedule({ after: '1m' })],
    ['publishes', ({ publish }) => publish(new ScheduleHeartbeat({ id: 'a', job: 'agent', after: '1m' }))],
  ])('pausing a one-shot whose run is under way pauses what the run %s', async (_, run) => {
    const { world, job, visit, release, decisions } = await createScene(setting)
    const dispatcher = await world.dispatcher({ jobs: [job('agent', { orchestrator: true, holds: true, run })] })
    await dispatcher.scheduleHeartbeat({ id: 'a', job: 'agent', after: 0 }, 'ann')
    await world.settle()

    expect(await dispatcher.pauseHeartbeat('a')).toMatchObject({ outcome: 'paused' })
    await release()
    await visit('10:05')
    expect(await dispatcher.getHeartbeat('a')).toMatchObject({ state: 'paused', nextRunAt: at('10:01') })

    await dispatcher.resumeHeartbeat('a')
    await world.settle()
    await dispatcher.pauseHeartbeat('a')
    await dispatcher.resumeHeartbeat('a')
    await release()
    expect(await dispatcher.getHeartbeat('a')).toMatchObject({ state: 'active', nextRunAt: at('10:06') })
    expect(decisions('a').slice(0, 4)).toEqual(['fired 10:00', 'paused: requested', 'resumed', 'fired 10:01'])
  })

  test.each([
    ['paused', (dispatcher) => dispatcher.pauseHeartbeat('a')],
    ['cancelled', (dispatcher) => dispatcher.cancelHeartbeat('a')],
    ['re-timed', (dispatcher) => dispatcher.scheduleHeartbeat({ id: 'a', job: 'slow', after: '1h' }, 'ann')],
    ['cleared with its user', (dispatcher) => dispatcher.removeUser('ann')],
  ])('occurrences that were waiting when their heartbeat is %s are recorded as skipped', async (_, change) => {
    const { world, job, visit, decisions } = await createScene(setting)
    const dispatcher = await world.dispatcher({ jobs: [job('slow', { holds: true })] })
    await dispatcher.scheduleHeartbeat({ id: 'a', job: 'slow', recurrence: { every: '1m' }, overlap: 'wait' }, 'ann')
    await visit('10:01', '10:04:30')

    await change(dispatcher)

    expect(decisions('a').slice(0, 2)).toEqual(['fired 10:01', 'missed 10:04 and 2 before'])
  })
})
