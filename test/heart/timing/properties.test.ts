import fc from 'fast-check'
import { expect, test } from 'vitest'
import { seriesOf } from '../../../heart/timing/series.ts'
import { nextOccurrences } from '../../../index.ts'
import { DAY, daysOfChange, HOUR, occurrencesBetween } from './brute-force.ts'

const SEED = 20270104

/** Among them are changes at midnight, of half an hour and of two hours, and a day that was skipped. */
const changes = [
  ['America/New_York', 2027],
  ['America/Santiago', 2024],
  ['America/Havana', 2024],
  ['America/St_Johns', 2025],
  ['America/Nuuk', 2024],
  ['Europe/Paris', 2027],
  ['Europe/Dublin', 2026],
  ['Africa/Cairo', 2024],
  ['Africa/Casablanca', 2024],
  ['Australia/Lord_Howe', 2027],
  ['Antarctica/Troll', 2025],
  ['Pacific/Chatham', 2026],
  ['Pacific/Apia', 2011],
].flatMap(([timeZone, year]) => daysOfChange(timeZone, year).map((day) => ({ timeZone, day })))

const range = (low, high) => Array.from({ length: high - low + 1 }, (_, index) => low + index)
const any = (low, high) => fc.constant({ text: '*', values: range(low, high) })
const listOf = (values, minLength = 1) =>
  fc.subarray(values, { minLength }).map((chosen) => ({ text: chosen.join(','), values: chosen }))
const stepped = (high) =>
  fc
    .integer({ min: 1, max: 20 })
    .map((step) => ({ text: `*/${step}`, values: range(0, high).filter((value) => value % step === 0) }))
const ranged = (high) =>
  fc
    .tuple(fc.nat(high), fc.nat(high))
    .map(([a, b]) => [Math.min(a, b), Math.max(a, b)])
    .map(([from, to]) => ({ text: `${from}-${to}`, values: range(from, to) }))

const patterns = fc
  .tuple(
    fc.oneof(listOf([0, 1, 15, 30, 45, 59]), stepped(59), ranged(59)),
    fc.oneof(any(0, 23), listOf([0, 1, 2, 3, 14, 22, 23]), listOf([0, 1, 2, 3]), stepped(23), ranged(23)),
    fc.oneof(any(1, 31), any(1, 31), listOf(range(1, 31), 8)),
    any(1, 12),
    fc.oneof(any(0, 6), listOf(range(0, 6))),
  )
  .map((fields) => ({ fields, cron: fields.map(({ text }) => text).join(' ') }))

const nearChanges = fc
  .tuple(fc.constantFrom(...changes), fc.integer({ min: -8, max: 96 }), fc.constantFrom(0, -1, 1, 421_337))
  .map(([{ timeZone, day }, quarters, ms]) => ({ timeZone, after: day + (quarters * HOUR) / 4 + ms }))

test('near a change of the clocks, occurrences are those that watching the clocks gives', () => {
  fc.assert(
    fc.property(patterns, nearChanges, ({ fields, cron }, { timeZone, after }) => {
      const to = after + 30 * HOUR
      const expected = occurrencesBetween(fields, timeZone, after, to)
      const found = nextOccurrences({ cron, timeZone }, new Date(after), expected.length + 1).map(Number)
      expect(found.slice(0, -1)).toEqual(expected)
      expect(found.at(-1)).toBeGreaterThan(to)
    }),
    { seed: SEED, numRuns: 600 },
  )
})

test('an answer does not depend on what was asked before', () => {
  const shifts = fc.array(fc.integer({ min: -3 * HOUR, max: 3 * HOUR }), { minLength: 2, maxLength: 10 })
  fc.assert(
    fc.property(patterns, nearChanges, shifts, ({ fields, cron }, { timeZone, after }, order) => {
      const to = after + DAY
      const known = occurrencesBetween(fields, timeZone, after - 3 * HOUR, to)
      for (const shift of order) {
        const found = Number(nextOccurrences({ cron, timeZone }, new Date(after + shift), 1)[0])
        expect(found > to ? undefined : found).toBe(known.find((instant) => instant > after + shift))
      }
    }),
    { seed: SEED, numRuns: 200 },
  )
})

function expectSpanToMatchSteps(series, from, to) {
  const steps = { count: 1, last: from }
  for (let next = series.next(from); next <= to; next = series.next(next)) {
    steps.count++
    steps.last = next
  }
  expect(series.span(from, to)).toEqual(steps)
  expect(series.span(from, steps.last)).toEqual(steps)
  if (steps.count > 1) expect(series.span(from, steps.last - 1).count).toBe(steps.count - 1)
}

test("a pattern's span is what stepping through it counts", () => {
  const hours = fc.integer({ min: 0, max: 48 })
  fc.assert(
    fc.property(patterns, nearChanges, hours, hours, ({ cron }, { timeZone, after }, before, beyond) => {
      const series = seriesOf({ cron, timeZone })
      const from = series.next(after - before * HOUR)
      expectSpanToMatchSteps(series, from, Math.max(from, after + beyond * HOUR))
    }),
    { seed: SEED, numRuns: 300 },
  )
})

test("an interval's span is what stepping through it counts", () => {
  fc.assert(
    fc.property(fc.integer({ min: 100, max: DAY }), fc.nat(), fc.nat(5000), (every, from, tenths) => {
      expectSpanToMatchSteps(seriesOf({ every }), from, from + Math.floor((every * tenths) / 10))
    }),
    { seed: SEED },
  )
})

test('a year of minutes is counted exactly, through both changes', () => {
  const series = seriesOf({ cron: '* * * * *', timeZone: 'Europe/Paris' })
  const [from, to] = [Date.UTC(2027, 0, 1), Date.UTC(2028, 0, 1)]
  expect(series.span(from, to)).toEqual({ count: 365 * 24 * 60 + 1, last: to })
})
