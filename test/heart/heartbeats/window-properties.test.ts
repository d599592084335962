import fc from 'fast-check'
import { expect, test } from 'vitest'
import { HOUR, MINUTE } from '../../../events/contract/time.ts'
import { defineJob, nextOccurrences } from '../../../index.ts'
import { World } from '../../support/world.ts'

const ZONES = {
  'Europe/Paris': ['2027-03-26', '2027-10-29'],
  'America/Havana': ['2027-03-12', '2027-11-05'],
  'Australia/Lord_Howe': ['2027-04-02'],
}

/** Whether a window is open, read from `Intl` and from nothing of Heart's. */
function isOpen({ timeZone, hours, days, except }, instant: number): boolean {
  const [date, time] = new Date(instant).toLocaleString('sv', { timeZone }).split(' ')
  const [from, to] = hours.split('-')
  const weekday = new Date(instant).toLocaleString('en', { timeZone, weekday: 'short' })
  return (
    days.includes(weekday) &&
    !except.includes(date) &&
    (from < to ? time >= from && time < to : time >= from || time < to)
  )
}

const cases = fc.record({
  place: fc.constantFrom(
    ...Object.entries(ZONES).flatMap(([timeZone, days]) => days.map((day) => ({ timeZone, day }))),
  ),
  pattern: fc.constantFrom('*/20 * * * *', '30 2,9,23 * * *', 'FREQ=DAILY;BYHOUR=0,2,8,14;BYMINUTE=0,45'),
  hours: fc.constantFrom('08:00-22:00', '22:30-02:45', '02:15-09:45', '00:00-24:00'),
  days: fc.constantFrom('Mon,Tue,Wed,Thu,Fri,Sat,Sun', 'Fri,Sun,Mon,Tue'),
  outside: fc.constantFrom('skip', 'defer'),
  missed: fc.constantFrom('once', 'all', 'skip'),
  spread: fc.constantFrom(undefined, '10m', '3h'),
  maxLateness: fc.constantFrom(undefined, '2h'),
  /** The clock goes to the next due time, or jumps by this many minutes, as in an outage. */
  moves: fc.array(fc.oneof({ arbitrary: fc.constant(0), weight: 3 }, fc.integer({ min: 1, max: 1200 })), {
    minLength: 12,
    maxLength: 12,
  }),
})

test.each(fc.sample(cases, { seed: 14, numRuns: 40 }).map((one, index) => ({ ...one, index })))(
  'case $index: each occurrence is accounted for once and in order, and none fires outside the window or off its next time',
  async ({ place: { timeZone, day }, pattern, hours, days, outside, moves, index: _index, ...policies }) => {
    const world = await World.create({ bus: 'embedded', store: 'memory' }, { now: `${day}T12:00Z` })
    await world.heart()
    const dispatcher = await world.dispatcher({ jobs: [defineJob({ name: 'tick', run() {} })] })
    const recurrence = pattern.startsWith('FREQ')
      ? { rrule: pattern, start: '2020-01-01', timeZone }
      : { cron: pattern, timeZone }
    const window = {
      timeZone,
      hours,
      days,
      outside,
      except: [new Date(Date.parse(day) + 96 * HOUR).toISOString().slice(0, 10)],
    }
    const began = new Date(world.clock.now())
    await dispatcher.scheduleHeartbeat(
      { id: 'h', job: 'tick', recurrence, window, overlap: 'allow', ...policies },
      'ann',
    )

    for (const minutes of moves) {
      const due = (await dispatcher.getHeartbeat('h')).nextRunAt.getTime()
      const before = world.eventsOf('HeartbeatFired').length
      await world.skipTo(new Date(minutes ? world.clock.now() + minutes * MINUTE : due))
      const fires = world.eventsOf('HeartbeatFired').length - before
      if (world.clock.now() < due) expect(fires).toBe(0)
      else if (!minutes && !policies.maxLateness && policies.missed !== 'skip') expect(fires).toBeGreaterThan(0)
    }
    await dispatcher.cancelHeartbeat('h')

    const occurrences = nextOccurrences(recurrence, began, 2000).map(Number)
    let accounted = 0
    for (const event of world.events.filter(({ type }) => /Fired|Skipped/.test(type))) {
      accounted += event.count ?? event.missed + 1
      expect(Number(event.scheduledFor), event.message).toBe(occurrences[accounted - 1])
      expect(Number(event.scheduledFor)).toBeLessThanOrEqual(Number(event.at))
      if (event.type !== 'HeartbeatFired') continue
      expect(isOpen(window, Number(event.at)), event.message).toBe(true)
      if (outside === 'skip') expect(isOpen(window, Number(event.scheduledFor)), event.message).toBe(true)
    }
    // Only an occurrence that its spread still delays may be left.
    expect(occurrences[accounted] + (policies.spread ? 3 * HOUR : 0)).toBeGreaterThan(world.clock.now())
  },
)
