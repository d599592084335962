import { describe, expect, test } from 'vitest'
import { Recurrence } from '../../../index.ts'
import { all, fail, scene, WARN } from '../../support/scene.ts'
import { at, buses } from '../../support/world.ts'

const HOURLY = Recurrence.FixedInterval('1h')
const ON_THE_HOUR = Recurrence.Cron('0 * * * *')

/** A worker of one job, and the way to publish its heartbeat `h`. */
async function ticking(setting, traits = {}, workerOptions = {}) {
  const stage = await scene(setting)
  const job = stage.job('tick', traits)
  const dispatcher = await stage.start(workerOptions)
  const publish = async (fields, userId = 'ann') =>
    (await dispatcher.scheduleHeartbeat({ id: 'h', job, ...fields }, userId)).heartbeat
  return { ...stage, dispatcher, publish }
}

describe.each(buses)('ids and time, $bus', (setting) => {
  test('an id is global, and reusing it replaces the heartbeat', async () => {
    const { world, dispatcher, publish, calls } = await ticking(setting)
    const displaced = await publish({ after: '1s', input: 'old' })
    const { outcome, heartbeat } = await dispatcher.scheduleHeartbeat({ id: 'h', job: 'tick', after: '2s' }, 'bob')
    expect(outcome).toBe('rebound')
    expect(world.events.map(({ type }) => type)).toEqual([
      'HeartbeatRequested',
      'HeartbeatScheduled',
      'HeartbeatRequested',
      'HeartbeatRebound',
    ])
    expect(world.events[3]).toMatchObject({ displaced, current: heartbeat })
    await world.advance('3s')
    expect(calls).toMatchObject([{ userId: 'bob', input: undefined, at: at('10:00:02') }])
  })

  test('a one-shot in the past fires at once, and is then gone', async () => {
    const { world, dispatcher, publish, calls } = await ticking(setting)
    await publish({ runAt: '2020-01-01T00:00:00Z' })
    await world.settle()
    expect(calls).toMatchObject([{ at: at('10:00'), scheduledFor: at('2020-01-01') }])
    expect(await dispatcher.getHeartbeat('h')).toBeUndefined()
  })

  test('the first occurrence follows from the recurrence and the start', async () => {
    const { publish } = await ticking(setting)
    const table = [
      [{ after: 90_000 }, '10:01:30'],
      [{ after: '2 hours' }, '12:00'],
      [{ runAt: '2027-01-04T12:00:00+01:00' }, '11:00'],
      [{ recurrence: { every: '90m' } }, '11:30'],
      [{ recurrence: HOURLY, after: '5m' }, '10:05'],
      [{ recurrence: HOURLY, runAt: at('14:20') }, '14:20'],
      [{ recurrence: ON_THE_HOUR }, '11:00'],
      [{ recurrence: ON_THE_HOUR, after: '61m' }, '12:00'],
      [{ recurrence: ON_THE_HOUR, runAt: at('14:00') }, '14:00'],
      [{ recurrence: ON_THE_HOUR, runAt: at('14:00:00.001') }, '15:00'],
    ]
    const heartbeats = await Promise.all(table.map(([fields], index) => publish({ id: `h${index}`, ...fields })))
    expect(heartbeats.map(({ nextRunAt }) => nextRunAt)).toEqual(table.map(([, time]) => at(time)))
  })

  test('publishing a recurrence again keeps its due time and workflow, and replaces the rest', async () => {
    const { world, publish } = await ticking(setting)
    const { workflowId } = await publish({ recurrence: HOURLY, after: '30m', input: 1 })
    await world.skipTo('10:10')
    expect(await publish({ recurrence: { every: '60m' }, after: '1m', input: 2 })).toMatchObject({
      nextRunAt: at('10:30'),
      input: 2,
      workflowId,
    })
    const forBob = await publish({ recurrence: HOURLY }, 'bob')
    expect(forBob).toMatchObject({ nextRunAt: at('10:30'), userId: 'bob' })
    expect(forBob.workflowId).not.toBe(workflowId)
  })

  test('publishing a past `runAt` again, however it is spelled, does not start the occurrences over', async () => {
    const { world, publish, starts } = await ticking(setting)
    await publish({ recurrence: HOURLY, runAt: at('10:00') })
    await world.skipTo('10:10')
    await publish({ recurrence: HOURLY, runAt: '2027-01-04T11:00:00+01:00' })
    await world.skipTo('11:00')
    expect(starts()).toEqual(['10:00', '11:00'])
  })

  test('another recurrence, zone or `runAt` moves the timer, and so does any one-shot', async () => {
    const { world, publish } = await ticking(setting)
    const due = async (fields) => (await publish(fields)).nextRunAt
    await publish({ recurrence: HOURLY })
    await world.skipTo('10:10')
    expect(await due({ recurrence: { every: '2h' } })).toEqual(at('12:10'))
    expect(await due({ recurrence: { every: '2h' }, runAt: at('15:00') })).toEqual(at('15:00'))
    expect(await due({ recurrence: Recurrence.Cron('0 18 * * *') })).toEqual(at('18:00'))
    expect(await due({ recurrence: Recurrence.Cron('0 18 * * *', 'Europe/Paris') })).toEqual(at('17:00'))
    expect(await due({ after: '1m' })).toEqual(at('10:11'))
    expect(await due({ after: '2m' })).toEqual(at('10:12'))
  })

  test('any replacement keeps a pause', async () => {
    const { world, dispatcher, publish, calls } = await ticking(setting)
    await publish({ recurrence: HOURLY })
    await dispatcher.pauseHeartbeat('h')
    expect(await publish({ recurrence: HOURLY })).toMatchObject({ state: 'paused' })
    expect(await publish({ after: 0 }, 'bob')).toMatchObject({ state: 'paused' })
    await world.advance('2s')
    expect(calls).toEqual([])
  })

  test('an interval keeps to its grid through slow runs and a late fire', async () => {
    const { world, heart, publish, starts } = await ticking(setting, { run: () => world.sleep(333) })
    await publish({ recurrence: { every: 1700 } })
    await world.advance(3000)
    heart.wiring.freeze()
    await world.advance(900)
    heart.wiring.thaw()
    await world.advance(3000)
    expect(starts()).toEqual(['10:00:01.700', '10:00:03.900', '10:00:05.100', '10:00:06.800'])
  })

  test.each([HOURLY, ON_THE_HOUR])(
    'occurrences of %j that were missed fire once, as the latest',
    async (recurrence) => {
      const { world, heart, dispatcher, publish, calls } = await ticking(setting)
      await publish({ recurrence })
      await world.finish(heart.stop())
      await world.skipTo('15:30')
      await world.heart()
      await world.advance('4s')
      expect(calls).toMatchObject([{ scheduledFor: at('15:00') }])
      expect(world.eventsOf('HeartbeatFired')).toMatchObject([{ scheduledFor: at('15:00'), missed: 4 }])
      expect(await dispatcher.getHeartbeat('h')).toMatchObject({ nextRunAt: at('16:00') })
    },
  )

  test('hours without a worker leave one run', async () => {
    const { world, dispatcher, publish } = await ticking(setting, {}, { worker: false })
    await publish({ recurrence: HOURLY })
    for (const time of ['11:00', '12:00', '13:00']) await world.skipTo(time)
    expect(await all(dispatcher.listRuns())).toMatchObject([{ scheduledFor: at('11:00'), state: 'pending' }])
    expect(world.eventsOf('HeartbeatSkipped')).toMatchObject([
      { scheduledFor: at('12:00'), reason: 'overlap' },
      { scheduledFor: at('13:00'), reason: 'overlap' },
    ])
  })

  test('a run that only waits for a retry is failed, and the next occurrence fires', async () => {
    const { world, dispatcher, publish, starts } = await ticking(setting, { retry: { backoff: '90m' }, run: fail })
    await publish({ recurrence: HOURLY })
    for (const time of ['11:00', '12:00', '12:30']) await world.skipTo(time)
    expect(starts()).toEqual(['11:00', '12:00'])
    expect(await all(dispatcher.listRuns())).toMatchObject([
      { state: 'failed', error: { message: expect.stringContaining('boom') } },
      { state: 'pending' },
    ])
    expect(world.eventsOf('HeartbeatSkipped')).toEqual([])
  })

  test('a one-shot is never skipped for overlap', async () => {
    const { world, publish, starts } = await ticking(setting, { run: () => world.sleep('1m') })
    for (const _ of [1, 2]) {
      await publish({ after: '1s' })
      await world.advance('1s')
    }
    expect(starts()).toEqual(['10:00:01', '10:00:02'])
  })

  test('after the clock steps back no occurrence is repeated, and the Heart warns', async () => {
    const { world, publish, starts, logged } = await ticking(setting)
    await publish({ recurrence: ON_THE_HOUR })
    for (const time of ['11:00', '10:30']) await world.skipTo(time)
    await publish({ recurrence: ON_THE_HOUR })
    for (const time of ['11:00', '12:00']) await world.skipTo(time)
    expect(starts()).toEqual(['11:00', '12:00'])
    expect(logged(WARN, 'stepped back')).toHaveLength(1)
  })
})
