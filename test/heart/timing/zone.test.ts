import { afterEach, expect, test, vi } from 'vitest'
import { nextOccurrences } from '../../../index.ts'
import { refusal } from '../../support/scene.ts'

const nextEight = (timeZone) =>
  nextOccurrences({ cron: '0 8 * * *', timeZone }, '2027-07-05T00:00Z', 1)[0].toISOString()

afterEach(() => vi.restoreAllMocks())

test.each([
  ...['utc', 'Utc', 'GMT', 'gmt', 'Zulu', 'Universal', 'etc/utc', 'Iceland'].map((zone) => [zone, '05T08:00']),
  ['Japan', '05T23:00'],
  ['JAPAN', '05T23:00'],
  ['Singapore', '06T00:00'],
  ['PRC', '06T00:00'],
  ['GB', '05T07:00'],
  ['NZ-CHAT', '05T19:15'],
  ['est5edt', '05T12:00'],
  ['europe/paris', '05T06:00'],
])('%s has its next 08:00 at %s', (zone, expected) => {
  expect(nextEight(zone)).toBe(`2027-07-${expected}:00.000Z`)
})

test.each(['EST', 'est', 'MST', 'IST', 'BST', 'PST', 'JST', 'CET', 'WET', 'Z', 'GMT+1', 'Factory'])(
  '%s is refused, naming an IANA zone',
  (zone) => {
    expect(() => nextEight(zone)).toThrow(refusal('VALIDATION_FAILED', 'Europe/Paris'))
  },
)

test.each(['+01:00', '-0500', '+09', '−05:00'])('%s is refused even where Intl accepts offsets', (zone) => {
  const { DateTimeFormat } = Intl
  vi.spyOn(Intl, 'DateTimeFormat').mockImplementation(
    class extends DateTimeFormat {
      constructor(locale, options) {
        super(locale, { ...options, timeZone: 'UTC' })
      }
    },
  )
  expect(() => nextEight(zone)).toThrow(refusal('VALIDATION_FAILED', 'offset'))
})
