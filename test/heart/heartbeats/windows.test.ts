import { describe, expect, test } from 'vitest'
import { Recurrence } from '../../../index.ts'
import { all, createScene, timeOf } from '../../support/policy-scene.ts'
import { refusal } from '../../support/scene.ts'
import { at, buses } from '../../support/world.ts'

// Worlds start on Monday, 4 January 2027.
const HOURLY = Recurrence.Cron('0 * * * *')
const DAYTIME = { hours: '08:00-22:00' }
const TUESDAY = (time: string) => `2027-01-05T${time}Z`

describe.each(buses)('$bus on $store', (setting) => {
  async function windowed(spec, { now = '20:30', ...traits } = {}) {
    const scene = await createScene(setting, { now })
    const dispatcher = await scene.world.dispatcher({ jobs: [scene.job('tick', { orchestrator: true, ...traits })] })
    const schedule = (fields = {}) =>
      dispatcher.scheduleHeartbeat({ id: 'h', job: 'tick', window: DAYTIME, ...spec, ...fields }, 'ann')
    const { heartbeat } = await schedule()
    const coming = async () => (await all(dispatcher.listHeartbeats({ coming: 3 })))[0].coming.map(timeOf)
    return { ...scene, dispatcher, schedule, heartbeat, coming, starts: () => scene.started.map((run) => run.at) }
  }

  test('a closed stretch is one event with a count, and the next times are those that will really fire', async () => {
    const { world, dispatcher, visit, decisions, coming } = await windowed({ recurrence: HOURLY })
    expect(await coming()).toEqual(['21:00', '2027-01-05T08:00', '2027-01-05T09:00'])
    await visit('21:00', '22:00', TUESDAY('03:00'))
    expect((await dispatcher.getHeartbeat('h')).nextRunAt).toEqual(at(TUESDAY('08:00')))
    await visit(TUESDAY('08:00'))

    expect(decisions('h')).toEqual(['fired 21:00', 'window 2027-01-05T07:00 and 9 before', 'fired 2027-01-05T08:00'])
    expect(world.eventsOf('HeartbeatSkipped')[0].message).toContain('its window was closed')
    expect(await all(dispatcher.listRuns())).toHaveLength(2)
  })

  test.each(['once', 'all', 'skip'])(
    "'defer' fires once at the opening, as the latest, and is not late then, with missed: %s",
    async (missed) => {
      const spec = {
        recurrence: Recurrence.Cron('30 * * * *'),
        window: { ...DAYTIME, outside: 'defer' },
        missed,
        maxLateness: '1m',
      }
      const { world, visit, decisions, coming, started } = await windowed(spec, { now: '21:45' })
      expect(await coming()).toEqual(['08:00', '08:30', '09:30'].map((time) => `2027-01-05T${time}`))
      await visit('23:00', TUESDAY('08:00'), TUESDAY('08:30'))

      expect(decisions('h')).toEqual(['fired 2027-01-05T07:30 and 9 before', 'fired 2027-01-05T08:30'])
      expect(started.map((run) => run.at)).toEqual(['2027-01-05T08:00', '2027-01-05T08:30'])
      const [fired] = world.eventsOf('HeartbeatFired')
      expect([fired.lateness, fired.deferredUntil]).toEqual([undefined, at(TUESDAY('08:00'))])
      expect(fired.message).toContain('deferred until its window opened')
    },
  )

  test.each([
    ['that falls outside', { after: '2h' }, '20:30'],
    ['that is overdue when it is published at night', { runAt: at('12:00') }, '23:00'],
    ["even with outside: 'skip'", { after: '2h', window: { ...DAYTIME, outside: 'skip' } }, '20:30'],
  ])('a one-shot is deferred, %s', async (_name, spec, now) => {
    const { heartbeat, visit, starts } = await windowed(spec, { now })
    expect(heartbeat.nextRunAt).toEqual(at(TUESDAY('08:00')))
    await visit('23:30', TUESDAY('08:00'))

    expect(starts()).toEqual(['2027-01-05T08:00'])
  })

  test.each([[undefined], [{ every: '1d' }]])('reschedule is deferred, with the recurrence %o', async (recurrence) => {
    const run = ({ reschedule }) => reschedule({ after: '3h' })
    const { visit, starts } = await windowed({ after: '1m', recurrence }, { run })
    await visit('20:31', '23:31', TUESDAY('08:00'))

    expect(starts()).toEqual(['20:31', '2027-01-05T08:00'])
  })

  test.each([
    ['once', 'skip', ['window 2027-01-05T07:00 and 10 before', 'fired 2027-01-05T08:00']],
    ['once', 'defer', ['fired 2027-01-05T08:00 and 11 before']],
    ['all', 'skip', ['fired 21:00', 'window 2027-01-05T07:00 and 9 before', 'fired 2027-01-05T08:00']],
  ])(
    'a catch-up never fires outside the window, with missed: %s and outside: %s',
    async (missed, outside, expected) => {
      const { downUntil, visit, decisions, starts } = await windowed({
        recurrence: HOURLY,
        missed,
        window: { ...DAYTIME, outside },
      })
      await downUntil('23:30')
      expect(starts()).toEqual([])
      await visit(TUESDAY('08:00'))

      expect(decisions('h')).toEqual(expected)
    },
  )

  test('after an outage that ends in open time, closed stretches are told from missed ones, and one catch-up fires', async () => {
    const { downUntil, decisions } = await windowed({ recurrence: HOURLY })
    await downUntil(TUESDAY('10:30'))

    expect(decisions('h')).toEqual([
      'missed 21:00',
      'window 2027-01-05T07:00 and 9 before',
      'fired 2027-01-05T10:00 and 2 before',
    ])
  })

  test('an outage of years makes few events, which account for every hour', async () => {
    const { world, downUntil } = await windowed({ recurrence: HOURLY })
    await downUntil('2030-01-04T20:30Z')

    const events = [...world.eventsOf('HeartbeatSkipped'), ...world.eventsOf('HeartbeatFired')]
    expect(events.length).toBeLessThan(70)
    expect(events.reduce((sum, { count, missed }) => sum + (count ?? missed + 1), 0)).toBe(1096 * 24)
  })

  test('spread shrinks to the time that the window stays open', async () => {
    const { world, schedule, dispatcher, starts } = await windowed(
      { recurrence: Recurrence.Cron('59 21 * * *'), spread: '1h' },
      { now: '21:58:59' },
    )
    for (const id of 'abcdefg') await schedule({ id })
    const due = (await all(dispatcher.listHeartbeats())).map(({ nextRunAt }) => timeOf(nextRunAt))
    await world.advance('62s')

    expect(starts()).toEqual(due.sort())
    expect(new Set(due).size).toBe(8)
    expect(due.filter((time) => !time.startsWith('21:59'))).toEqual([])
  })

  test('an occurrence that waited for its previous run until the window closed does not fire then', async () => {
    const spec = { recurrence: Recurrence.Cron('*/5 * * * *'), overlap: 'wait' }
    const { world, release, starts } = await windowed(
      { ...spec, recurrence: { every: '10s' }, after: 0 },
      { now: '21:59:45', holds: true },
    )
    await world.advance('20s')
    await release()
    await world.advance('5s')

    expect(starts()).toEqual(['21:59:45'])
  })

  test('a trigger ignores the window', async () => {
    const { world, dispatcher, starts } = await windowed({ recurrence: HOURLY }, { now: '23:10' })
    await dispatcher.triggerHeartbeat('h')
    await world.settle()

    expect(starts()).toEqual(['23:10'])
  })

  test('a pause in closed time accounts for what has passed, and a resume finds the next opening', async () => {
    const { dispatcher, visit, decisions } = await windowed({ recurrence: HOURLY }, { now: '21:30' })
    await visit('23:30')
    await dispatcher.pauseHeartbeat('h')
    await visit(TUESDAY('05:30'))
    expect((await dispatcher.resumeHeartbeat('h')).heartbeat.nextRunAt).toEqual(at(TUESDAY('08:00')))
    await visit(TUESDAY('08:00'))

    expect(decisions('h')).toEqual([
      'window 23:00 and 1 before',
      'paused: requested',
      'resumed',
      'window 2027-01-05T07:00 and 1 before',
      'fired 2027-01-05T08:00',
    ])
  })

  test.each([
    ['until', { recurrence: HOURLY, until: at('23:30') }],
    ['a COUNT', { recurrence: Recurrence.Rule('FREQ=DAILY;BYHOUR=21,22,23;COUNT=3', { start: '2027-01-04' }) }],
  ])(
    'if %s ends it in closed time, it has no next time, and its last occurrences are accounted for',
    async (_name, spec) => {
      const { dispatcher, visit, decisions } = await windowed(spec)
      await visit('21:00')
      expect((await dispatcher.getHeartbeat('h')).nextRunAt).toBeUndefined()
      await visit(TUESDAY('08:00'))

      expect(decisions('h')).toEqual(['fired 21:00', 'window 23:00 and 1 before', 'ended: until'])
    },
  )

  test('once a pause has dropped a rescheduled time, later occurrences are skipped and not deferred', async () => {
    const run = ({ reschedule }) => reschedule({ after: '1h' })
    const { dispatcher, visit } = await windowed({ after: '1m', recurrence: { every: '5h' } }, { run })
    await visit('20:31')
    await dispatcher.pauseHeartbeat('h')
    await visit('21:45')

    expect((await dispatcher.resumeHeartbeat('h')).heartbeat.nextRunAt).toEqual(at(TUESDAY('12:31')))
  })

  test('a new window on an unchanged recurrence applies from then on', async () => {
    const { schedule, visit, decisions } = await windowed({ recurrence: HOURLY }, { now: '21:30' })
    await visit(TUESDAY('02:30'))
    expect((await schedule({ window: { hours: '01:00-22:00' } })).heartbeat.nextRunAt).toEqual(at(TUESDAY('03:00')))
    await visit(TUESDAY('03:00'))

    expect(decisions('h')).toEqual(['window 2027-01-05T02:00 and 4 before', 'fired 2027-01-05T03:00'])
  })

  test.each([
    ['is removed', { window: undefined }],
    ['opens, with missed: all', { window: { hours: '01:00-22:00' }, missed: 'all' }],
    ['opens and defers', { window: { hours: '01:00-22:00', outside: 'defer' } }],
  ])('what a window has skipped does not fire when the window %s', async (_name, change) => {
    const { schedule, visit, decisions } = await windowed(
      { recurrence: HOURLY, missed: change.missed },
      { now: '21:30' },
    )
    await visit(TUESDAY('02:30'))
    expect((await schedule(change)).heartbeat.nextRunAt).toEqual(at(TUESDAY('03:00')))
    await visit(TUESDAY('03:00'))

    expect(decisions('h')).toEqual(['window 2027-01-05T02:00 and 4 before', 'fired 2027-01-05T03:00'])
  })

  test.each([
    [{ hours: '22:00-02:00' }, ['22:00', '2027-01-05T00:00', '2027-01-05T22:00']],
    [{ hours: '22:00-02:00', days: 'mon' }, ['22:00', '2027-01-11T00:00', '2027-01-11T22:00']],
    [{ hours: '9-11, 14:00–15:00', days: 'Fri-Mon' }, ['2027-01-08T10:00', '2027-01-08T14:00', '2027-01-09T10:00']],
    [{ hours: '00:00-01:00', except: ['2027-01-06'] }, ['2027-01-05T00:00', '2027-01-07T00:00', '2027-01-08T00:00']],
    [{ hours: '07:00-08:00', days: 'tue', timeZone: 'Asia/Tokyo' }, ['22:00', '2027-01-11T22:00', '2027-01-18T22:00']],
  ])('every two hours within %o', async (window, expected) => {
    const { coming } = await windowed({ recurrence: Recurrence.Cron('0 */2 * * *'), window })
    expect(await coming()).toEqual(expected)
  })

  test("the window's zone is the recurrence's by default, through a change of the clocks", async () => {
    const spec = { recurrence: Recurrence.Cron('0 * * * *', 'Europe/Paris'), window: { hours: '08:00-09:00' } }
    const { coming } = await windowed(spec, { now: '2027-03-26T12:00Z' })
    expect(await coming()).toEqual(['2027-03-27T07:00', '2027-03-28T06:00', '2027-03-29T06:00'])
  })

  test.each([
    [{ hours: '08:00-08:00' }, 'never opens'],
    [{ hours: '03:30-03:45' }, 'never open at a time of this recurrence'],
    [{ hours: '8am-10pm' }, 'window.hours'],
    [{ hours: '08:00-25:00' }, 'window.hours'],
    [{ days: 'weekdays' }, 'window.days'],
    [{ days: '' }, 'window.days'],
    [{ except: ['2027-02-30'] }, 'window.except'],
    [{ timeZone: 'CET' }, 'Unknown time zone'],
    [{ hour: '08:00-22:00' }, 'hour'],
  ])('%o is refused, and the stored heartbeat stays', async (window, cause) => {
    const { dispatcher, schedule, heartbeat } = await windowed({ recurrence: HOURLY })
    await expect(schedule({ window })).rejects.toEqual(refusal('VALIDATION_FAILED', cause))
    expect(await dispatcher.getHeartbeat('h')).toEqual(heartbeat)
  })
})
