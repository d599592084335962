import { expect, test, vi } from 'vitest'
import { DAY, HOUR, iso } from '../../../events/contract/time.ts'
import { OpeningHours } from '../../../heart/timing/opening-hours.ts'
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
