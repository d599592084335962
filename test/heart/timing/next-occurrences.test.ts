import { describe, expect, test } from 'vitest'
import { nextOccurrences, Recurrence } from '../../../index.ts'

const MONDAY = '2027-01-04T10:00:00Z'

const minutes = (recurrence, after, count) =>
  nextOccurrences(recurrence, after, count).map((instant) => instant.toISOString().slice(0, 16))

const refusal = (code, cause) =>
  expect.objectContaining({ name: 'HeartError', code, message: expect.stringContaining(cause) })

describe('a pattern', () => {
  test.each([
    ['@hourly', '2027-01-04T11:00', '2027-01-04T12:00'],
    ['@daily', '2027-01-05T00:00', '2027-01-06T00:00'],
    ['@midnight', '2027-01-05T00:00', '2027-01-06T00:00'],
    ['@weekly', '2027-01-10T00:00', '2027-01-17T00:00'],
    ['@monthly', '2027-02-01T00:00', '2027-03-01T00:00'],
    ['@yearly', '2028-01-01T00:00', '2029-01-01T00:00'],
    ['@annually', '2028-01-01T00:00', '2029-01-01T00:00'],
    ['0 10 * * *', '2027-01-05T10:00', '2027-01-06T10:00'],
    [' 0  8 * * * ', '2027-01-05T08:00', '2027-01-06T08:00'],
    ['5/20 * * * *', '2027-01-04T10:05', '2027-01-04T10:25'],
    ['0 9-17/4 * * *', '2027-01-04T13:00', '2027-01-04T17:00'],
    ['0 8 * * 0', '2027-01-10T08:00', '2027-01-17T08:00'],
    ['0 8 * * 7', '2027-01-10T08:00', '2027-01-17T08:00'],
    ['0 8 * mar FRI-SAT', '2027-03-05T08:00', '2027-03-06T08:00'],
    ['0 8 6 * 5', '2027-01-06T08:00', '2027-01-08T08:00'],
    ['0 0 31 * *', '2027-01-31T00:00', '2027-03-31T00:00'],
    ['0 0 29 2 *', '2028-02-29T00:00', '2032-02-29T00:00'],
  ])('%j comes at %s and %s', (pattern, ...expected) => {
    expect(minutes(Recurrence.Cron(pattern), MONDAY, 2)).toEqual(expected)
  })

  test.each([
    '',
    'daily',
    '* * * *',
    '0 0 8 * * *',
    '60 * * * *',
    '* 24 * * *',
    '* * 0 * *',
    '* * 32 * *',
    '* * * 13 *',
    '* * * * 8',
    '*/0 * * * *',
    '60-1 * * * *',
    '-1 * * * *',
    'a b c d e',
    '@reboot',
    '@fortnightly',
    '2027-01-04T08:00:00',
  ])('%j is refused by name', (pattern) => {
    expect(() => minutes(Recurrence.Cron(pattern), MONDAY, 1)).toThrow(
      refusal('VALIDATION_FAILED', `Invalid cron pattern ${JSON.stringify(pattern)}`),
    )
  })

  test.each(['0 0 30 2 *', '0 0 31 4,6,9,11 *'])('%j is refused, since it never matches', (pattern) => {
    expect(() => minutes(Recurrence.Cron(pattern), MONDAY, 1)).toThrow(refusal('VALIDATION_FAILED', 'never matches'))
  })
})

describe('a zone', () => {
  test.each([
    [undefined, '2027-01-05T08:00'],
    ['UTC', '2027-01-05T08:00'],
    ['Europe/Paris', '2027-01-05T07:00'],
    ['Europe/Kyiv', '2027-01-05T06:00'],
    ['Asia/Kolkata', '2027-01-05T02:30'],
    ['Asia/Kathmandu', '2027-01-05T02:15'],
    ['America/Argentina/Buenos_Aires', '2027-01-04T11:00'],
    ['Pacific/Kiritimati', '2027-01-04T18:00'],
  ])('%s has its next 08:00 at %s', (timeZone, expected) => {
    expect(minutes({ cron: '0 8 * * *', timeZone }, MONDAY, 1)).toEqual([expected])
  })

  test.each(['BST', 'EST', 'CET', 'Paris', '+01:00', 'UTC+1', 'Mars/Olympus', 'Europe/', 'Europe/Paris '])(
    '%j is refused by name',
    (zone) => {
      expect(() => minutes(Recurrence.Cron('@daily', zone), MONDAY, 1)).toThrow(
        refusal('VALIDATION_FAILED', JSON.stringify(zone)),
      )
    },
  )

  test("that is empty is refused, and not taken for the host's", () => {
    expect(() => minutes(Recurrence.Cron('@daily', ''), MONDAY, 1)).toThrow(refusal('VALIDATION_FAILED', 'timeZone'))
  })
})

describe('when the clocks change', () => {
  const NEW_YORK = 'America/New_York'

  test.each([
    ['a skipped time runs as the gap ends', '30 2 * * *', NEW_YORK, ['2027-03-14T07:00', '2027-03-15T06:30']],
    ['several skipped times run once', '0,30 2,3 * * *', NEW_YORK, ['2027-03-14T07:00', '2027-03-14T07:30']],
    ['a later time of that day is kept', '30 2,14 * * *', NEW_YORK, ['2027-03-14T07:00', '2027-03-14T18:30']],
    ['a repeated time runs on its first pass', '30 1 * * *', NEW_YORK, ['2027-11-07T05:30', '2027-11-08T06:30']],
    ['an hourly pattern runs on both passes', '30 * * * *', NEW_YORK, ['2027-11-07T05:30', '2027-11-07T06:30']],
    ['so does one that spells out its hours', '30 0-23 * * *', NEW_YORK, ['2027-11-07T05:30', '2027-11-07T06:30']],
    ['one that lacks an hour does not', '30 0-22 * * *', NEW_YORK, ['2027-11-07T05:30', '2027-11-07T07:30']],
    ['a gap may be half an hour', '15 2 * * *', 'Australia/Lord_Howe', ['2027-10-02T15:30', '2027-10-03T15:15']],
    ['a gap may be a whole day', '0 12 * * *', 'Pacific/Apia', ['2011-12-30T10:00', '2011-12-30T22:00']],
  ])('%s', (_title, pattern, zone, expected) => {
    const shortlyBefore = new Date(Date.parse(`${expected[0]}Z`) - 45 * 60_000)
    expect(minutes(Recurrence.Cron(pattern, zone), shortlyBefore, 2)).toEqual(expected)
  })
})

describe('nextOccurrences', () => {
  test('counts an interval from `after`', () => {
    expect(minutes(Recurrence.FixedInterval('90m'), new Date(MONDAY), 2)).toEqual([
      '2027-01-04T11:30',
      '2027-01-04T13:00',
    ])
  })

  test('gives only instants strictly after `after`', () => {
    expect(minutes({ cron: '0 10 * * *' }, '2027-01-04T09:59:59.999Z', 1)).toEqual(['2027-01-04T10:00'])
    expect(minutes({ cron: '0 10 * * *' }, '2027-01-04T10:00:00.000Z', 1)).toEqual(['2027-01-05T10:00'])
  })

  test('ends with the year 9999', () => {
    expect(minutes({ cron: '@yearly' }, '9998-06-01T00:00:00Z', 5)).toEqual(['9999-01-01T00:00'])
  })

  test.each([
    ['VALIDATION_FAILED', 'every', { every: 'tomorrow' }, MONDAY, 1],
    ['LIMIT_EXCEEDED', '100 ms', { every: 99 }, MONDAY, 1],
    ['VALIDATION_FAILED', 'timezone', { cron: '@daily', timezone: 'UTC' }, MONDAY, 1],
    ['VALIDATION_FAILED', 'recurrence', { cron: '@daily', every: '1d' }, MONDAY, 1],
    ['VALIDATION_FAILED', 'offset', { every: '1h' }, '2027-01-04T10:00:00', 1],
    ['VALIDATION_FAILED', 'count', { every: '1h' }, MONDAY, -1],
    ['LIMIT_EXCEEDED', 'count', { every: '1h' }, MONDAY, 1e9],
  ])('refuses with %s, and names %s', (code, cause, recurrence, after, count) => {
    expect(() => nextOccurrences(recurrence, after, count)).toThrow(refusal(code, cause))
  })
})
