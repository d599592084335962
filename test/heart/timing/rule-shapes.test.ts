import { expect, test } from 'vitest'
import { nextOccurrences, Recurrence } from '../../../index.ts'

const upTo = (last: number, first = 1) => Array.from({ length: last - first + 1 }, (_, index) => first + index).join()

test.each([
  ['parts that contradict each other', 'FREQ=YEARLY;BYWEEKNO=1,38;BYYEARDAY=-1;BYMONTHDAY=26'],
  ['a position that no day has', 'FREQ=DAILY;BYHOUR=1,2;BYSETPOS=3'],
  [
    'positions among many times',
    `FREQ=DAILY;BYHOUR=${upTo(23)};BYMINUTE=${upTo(59)};BYSETPOS=${upTo(12)};COUNT=999999`,
  ],
  ['an interval that misses its days', 'FREQ=DAILY;INTERVAL=7;BYDAY=MO,WE,TH,FR,SA,SU'],
  [
    'every numbered weekday',
    `FREQ=YEARLY;COUNT=99999;BYDAY=${upTo(53).replace(/\d+/g, '$&MO,$&TU,$&WE,$&TH,$&FR,$&SA,-$&SU')}`,
  ],
  ['a long run of semicolons', `FREQ=DAILY${';'.repeat(32_000)}X`],
  ['a long run of spaces', `DTSTART;TZID=${' '.repeat(32_000)}X`],
])('a rule with %s is read or refused without holding up the thread', (_name, rrule) => {
  const read = (text: string) => {
    try {
      nextOccurrences(Recurrence.Rule(text, { start: '2027-01-05T09:00' }), '2027-01-01T00:00Z', 1)
    } catch (error) {
      expect(error.code).toBe('VALIDATION_FAILED')
    }
  }
  read('FREQ=MONTHLY')
  const before = process.cpuUsage()
  read(rrule)
  expect(process.cpuUsage(before).user / 1000).toBeLessThan(400)
})

test.each([
  ['FREQ=WEEKLY;BYDAY=MO,FR;BYSETPOS=2', '2026-12-20', '26-12-25 27-01-01 27-01-08'],
  ['FREQ=YEARLY;BYWEEKNO=1,-1;BYDAY=MO,SU;BYSETPOS=1,-1', '2025-06-01', '25-12-28 25-12-29 27-01-03 27-01-04'],
  ['FREQ=MONTHLY;BYDAY=MO,-1FR;BYMONTHDAY=1,-1', '2027-01-01', '27-02-01 27-03-01 27-04-30 27-05-31'],
])('%s counts whole periods, and needs all its parts to match', (rrule, start, dates) => {
  const times = nextOccurrences(Recurrence.Rule(rrule, { start }), '2000-01-01T00:00Z', dates.split(' ').length)
  expect(times.map((time) => time.toISOString().slice(2, 10)).join(' ')).toBe(dates)
})
