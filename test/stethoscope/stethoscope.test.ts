import { pino } from 'pino'
import { describe, expect, test } from 'vitest'
import { CancelHeartbeat, EventLogger, ScheduleHeartbeat, Stethoscope } from '../../index.ts'
import { lost } from '../support/process-wiring.ts'
import { fail, INFO, refusal, scene } from '../support/scene.ts'
import { at, buses } from '../support/world.ts'

/** Causes each of the seven events that a heartbeat's plain life has. */
async function liveALife({ world, job, start }, listen) {
  job('work', { run: lost })
  const dispatcher = await start()
  await listen(dispatcher)
  const spec = { id: 'h', job: 'work', input: 'secret', after: '1s', recurrence: { every: '1s' } }
  await dispatcher.scheduleHeartbeat(spec, 'ann')
  await world.advance('2s')
  await dispatcher.scheduleHeartbeat({ ...spec, job: 'typo', recurrence: undefined }, 'ann')
  await world.advance('1s')
  await dispatcher.cancelHeartbeat('h')
  await world.settle()
}

describe.each(buses)('heartbeat events, $bus', (setting) => {
  test('each reaches its method of a Stethoscope, as a plain object with all that it carries', async () => {
    const stethoscope = new Stethoscope()
    const heard = []
    for (const name of ['ScheduleRequested', 'Cancelled', 'Scheduled', 'Rebound', 'Fired', 'FireFailed', 'Skipped']) {
      stethoscope[`on${name}`] = (event) => void heard.push([name, event])
    }
    const stage = await scene(setting)
    await liveALife(stage, (dispatcher) => stethoscope.attach(dispatcher))

    const heartbeat = { id: 'h', job: 'work', input: 'secret', userId: 'ann' }
    const [first, second, third] = [at('10:00:01'), at('10:00:02'), at('10:00:03')]
    expect(heard).toMatchObject([
      ['ScheduleRequested', { type: 'HeartbeatRequested', at: at('10:00'), heartbeat, by: { userId: 'ann' } }],
      ['Scheduled', { type: 'HeartbeatScheduled', heartbeat: { ...heartbeat, nextRunAt: first } }],
      [
        'Fired',
        { type: 'HeartbeatFired', at: first, heartbeat, jobId: stage.calls[0].id, scheduledFor: first, missed: 0 },
      ],
      ['Skipped', { type: 'HeartbeatSkipped', heartbeat, scheduledFor: second, reason: 'overlap' }],
      ['ScheduleRequested', { heartbeat: { job: 'typo' } }],
      ['Rebound', { type: 'HeartbeatRebound', displaced: heartbeat, current: { job: 'typo' } }],
      ['FireFailed', { scheduledFor: third, missed: 0, failure: { code: 'UNKNOWN_JOB' }, willRetry: false }],
      ['Cancelled', { type: 'CancelHeartbeat', outcome: 'absent', by: { userId: 'system' } }],
    ])
    for (const [index, [, event]] of heard.entries()) {
      expect(event).toMatchObject({
        seq: index + 1,
        heartbeatId: 'h',
        snapshot: null,
        message: expect.stringContaining('"h"'),
      })
      expect(event.userId).toBe(event.by?.userId ?? 'ann')
      expect(structuredClone(event)).toStrictEqual(event)
    }
  })

  test('an `onEvent` of its own gets them all, in place of the methods', async () => {
    const heard = []
    class Everything extends Stethoscope {
      override onEvent = (event) => void heard.push(event)
      override onFired = () => void heard.push('onFired')
    }
    const stage = await scene(setting)
    await liveALife(stage, (dispatcher) => new Everything().attach(dispatcher))
    expect(heard).toEqual(stage.world.events.filter(({ snapshot }) => snapshot === null))
    expect(heard).toHaveLength(8)
  })

  test('EventLogger writes them at info, without inputs', async () => {
    const lines = []
    const logger = pino({}, { write: (line) => lines.push(line) })
    const stage = await scene(setting)
    await liveALife(stage, (dispatcher) => new EventLogger(logger).attach(dispatcher))
    expect(lines.map((line) => JSON.parse(line))).toMatchObject(
      stage.world.events.flatMap(({ type, seq, message }) => (seq ? { level: INFO, type, seq, msg: message } : [])),
    )
    expect(lines).toHaveLength(8)
    expect(lines.join() + JSON.stringify(stage.world.logs)).not.toContain('secret')
  })

  test('they name the run that asked', async () => {
    const { world, job, start } = await scene(setting)
    const asker = job('asker', {
      orchestrator: true,
      async run({ publish }) {
        await publish(new ScheduleHeartbeat({ id: 'h', job: asker, after: '1h' }))
        await publish(new CancelHeartbeat('h'))
      },
    })
    const runId = await (await start()).enqueue(asker, undefined, { userId: 'ann' })
    await world.settle()
    expect(world.events.flatMap(({ by }) => by ?? [])).toEqual(Array(2).fill({ userId: 'ann', runId }))
  })
})

describe.each(buses)('subscriptions, $bus', (setting) => {
  test('job events tell each step of a run, with its snapshot', async () => {
    const { world, job, start, calls } = await scene(setting)
    const broken = job('broken', { retry: { attempts: 2, backoff: '1s' }, run: fail })
    const dispatcher = await start()
    const heard = []
    await (await world.dispatcher()).subscribe({ family: 'JobEvent' }, (event) => heard.push(event))
    const jobId = await dispatcher.enqueue(broken, undefined, { userId: 'ann', scope: { tenant: 'acme' } })
    await world.advance('2s')
    const run = { jobId, jobType: 'broken', workflowId: calls[0].workflowId, userId: 'ann', scope: { tenant: 'acme' } }
    const [first, second] = [1, 2].map((attempt) => ({ message: expect.any(String), snapshot: { ...run, attempt } }))
    expect(heard).toMatchObject([
      { ...first, type: 'JobStarted', at: at('10:00') },
      { ...first, type: 'JobRetrying', error: { message: 'boom' }, retryAt: at('10:00:01') },
      { ...second, type: 'JobStarted', at: at('10:00:01') },
      { ...second, type: 'JobFailed', error: { message: 'boom' } },
    ])
  })

  test('each gets what its filter names', async () => {
    const { world, job, start } = await scene(setting)
    for (const name of ['a', 'b']) job(name, { run: ({ progress }) => progress({ of: name }) })
    const dispatcher = await start()
    await dispatcher.scheduleHeartbeat({ id: 'a', job: 'a', after: '1s' }, 'ann')
    const { workflowId } = (await dispatcher.scheduleHeartbeat({ id: 'b', job: 'b', after: '2s' }, 'ann')).heartbeat
    const table = [
      [{}, 'HeartbeatFired a, JobStarted a, JobCompleted a, HeartbeatFired b, JobStarted b, JobCompleted b'],
      [{ family: 'HeartbeatEvent' }, 'HeartbeatFired a, HeartbeatFired b'],
      [{ family: 'JobEvent' }, 'JobStarted a, JobCompleted a, JobStarted b, JobCompleted b'],
      [{ family: 'OperationalEvent' }, 'JobProgress a, JobProgress b'],
      [{ jobType: 'a' }, 'JobStarted a, JobCompleted a'],
      [{ workflowId }, 'JobStarted b, JobCompleted b'],
      [{ family: ['JobEvent', 'OperationalEvent'], jobType: 'a' }, 'JobStarted a, JobProgress a, JobCompleted a'],
      [{ jobType: 'a', workflowId }, ''],
      [{ family: 'HeartbeatEvent', jobType: 'a' }, ''],
      [{ family: 'HeartbeatEvent', workflowId }, ''],
    ]
    const heard = table.map(() => [])
    for (const [index, [filter]] of table.entries())
      await dispatcher.subscribe(filter, (event) => heard[index].push(event))
    await world.advance('4s')
    const tell = ({ type, heartbeatId, snapshot }) => `${type} ${heartbeatId ?? snapshot.jobType}`
    expect(heard.map((events) => events.map(tell).join(', '))).toEqual(table.map(([, expected]) => expected))
    expect(heard[3].map(({ data }) => data)).toEqual([{ of: 'a' }, { of: 'b' }])
  })

  test('one that cannot work is refused', async () => {
    const dispatcher = await (await scene(setting)).world.dispatcher()
    await expect(dispatcher.subscribe({ family: 'Jobs' }, () => {})).rejects.toEqual(
      refusal('VALIDATION_FAILED', 'family'),
    )
    await expect(dispatcher.subscribe({}, undefined)).rejects.toEqual(refusal('VALIDATION_FAILED', 'function'))
    const stethoscope = new Stethoscope()
    await stethoscope.attach(dispatcher)
    await expect(stethoscope.attach(dispatcher)).rejects.toEqual(refusal('VALIDATION_FAILED', 'already attached'))
  })

  test("an observer does not act as the run that caused its event, and does not see another's changes", async () => {
    const { world, job, start, calls } = await scene(setting)
    const [cause, effect] = [job('cause', { run: ({ progress }) => progress({ n: 1 }) }), job('effect')]
    const dispatcher = await start()
    await dispatcher.subscribe({ family: 'OperationalEvent' }, ({ data }) => data.n++)
    await dispatcher.subscribe({ family: 'OperationalEvent' }, ({ data }) => dispatcher.enqueue(effect, data))
    await dispatcher.enqueue(cause, undefined, { userId: 'ann' })
    await world.settle()
    expect(calls[1]).toMatchObject({ job: 'effect', userId: 'system', input: { n: 1 } })
  })
})
