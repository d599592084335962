import { expect, test, vi } from 'vitest'
import { DAY, HOUR, iso } from '../../../events/contract/time.ts'
import { OpeningHours } from '../../../heart/timing/opening-hours.ts'
import { firstOpen } from '../../../heart/timing/placement.ts'
import { seriesOf } from '../../../heart/timing/series.ts'
import { zoneNamed } from '../../../heart/timing/zone.ts'

test('a long closed stretch is searched once for all the heartbeats that sleep through it', () => {
  const start = Date.UTC(2027, 0, 1)
  const except = Array.from({ length: 300 }, (_, day) => iso(start + day * DAY).slice(0, 10))
  const hours = new OpeningHours({ hours: '08:00-22:00', except }, 'UTC', undefined)
  const opening = start + 300 * DAY + 8 * HOUR
  expect(hours.opensAt(start + DAY)).toBe(opening)
  const offsetAt = vi.spyOn(zoneNamed('UTC'), 'offsetAt')

  expect([start + 2 * DAY, start, opening + 1].map((time) => hours.opensAt(time))).toEqual([
    opening,
    opening,
    opening + 1,
  ])
  expect(offsetAt.mock.calls.length).toBeLessThan(20)
  offsetAt.mockRestore()
})

test('after one search of a window that never opens, the next does not ask Intl again', () => {
  const timeZone = 'Europe/Paris'
  const hours = new OpeningHours({ hours: '08:00-22:00' }, timeZone, undefined)
  const opens = (cron: string) => {
    const series = seriesOf({ cron, timeZone })
    const first = series.next(Date.UTC(2027, 0, 4, 12))
    return firstOpen(series, hours, first, first, Number.POSITIVE_INFINITY).fires
  }
  expect(opens('0 3 * * *')).toBe(false)
  const format = vi.spyOn(Intl.DateTimeFormat.prototype, 'format', 'get')

  expect([opens('0 4 * * *'), format.mock.calls.length]).toEqual([false, 0])
  format.mockRestore()
})
