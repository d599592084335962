import fc from 'fast-check'
import ms from 'ms'
import { describe, expect, test } from 'vitest'
import { validate } from '../../../events/contract/errors.ts'
import { duration, instant, millis } from '../../../events/contract/time.ts'
import { refusal } from '../../support/scene.ts'

describe('a duration', () => {
  const parse = (text) => validate(duration, text, 'duration')

  test.each([
    ['1h30m', '90m'],
    ['1h 30m', '90m'],
    ['1h30m0s', '90m'],
    ['1 hour 30 minutes', '90m'],
    ['1 hour, 30 minutes', '90m'],
    ['1 Hour and 30 Minutes', '90m'],
    ['2 days, 3 hours, and 4 seconds', '183604s'],
    ['1w1d', '8d'],
    ['1m30.5s', '90500ms'],
    ['1s500ms', '1500ms'],
    ['1y 6min', '525966m'],
    [' 2H ', '2h'],
    ['PT15M', '15m'],
    ['pt15m', '15m'],
    ['PT1.1H', '66m'],
    ['PT0,5S', '500ms'],
    ['PT0.0001S', '1ms'],
    ['PT0S', '0d'],
    ['P2W', '14d'],
    ['P1DT12H', '36h'],
    ['P0Y0M1DT0H0M0.000S', '1d'],
  ])('%j parses to %j', (text, simple) => {
    expect([parse(text), millis(text)]).toEqual([simple, ms(simple)])
  })

  test('of a number and one unit keeps its text, and the value that `ms` gives it', () => {
    const units = 'ms msec msecs millisecond s sec seconds m min minutes h hr hrs hour d days w week y yr yrs years'
    const amounts = fc.stringMatching(/^(\d{1,2}|\d?\.\d{1,4}) ?$/)
    fc.assert(
      fc.property(amounts, fc.constantFrom(...units.split(' ')), (amount, unit) => {
        const text = amount + unit
        expect([parse(text), millis(text)]).toEqual([text, Math.ceil(ms(text))])
      }),
      { seed: 20270104, numRuns: 1000 },
    )
  })

  test.each([
    ...['30', '1.5'].map((text) => [text, 'has no unit']),
    ...['1 month', '2 Months', '3mo', '1y 2 months', 'P1M', 'P1Y', 'P1M2DT3H'].map((text) => [text, 'Give days']),
    ...['1M', '1 M', '1H30M', '1y6m'].map((text) => [text, 'minutes or months']),
    ...['1m 2d', '1h1h'].map((text) => [text, 'largest unit first']),
    ...[
      '',
      'soon',
      '1h30',
      '1:30',
      '1,5h',
      '1,500ms',
      '1h and',
      '1h ago',
      '-1h30m',
      '1h-30m',
      '1e3s',
      '5 fortnights',
    ].map((text) => [text, '"1h30m"']),
    ...['P', 'PT', 'P1DT', 'P1H', 'PT1', '-PT1H', 'PT-1H', 'PT1M1H'].map((text) => [text, '"PT15M"']),
  ])('%j is refused, saying %s', (text, way) => {
    expect(() => parse(text)).toThrow(refusal('VALIDATION_FAILED', way))
  })

  test.each(['100y 1d', 'P36526D'])('%j is past the limit', (text) => {
    expect(() => parse(text)).toThrow(refusal('LIMIT_EXCEEDED', '100 years'))
  })
})

describe('an instant', () => {
  const parse = (text) => validate(instant, text, 'instant')

  test.each([
    ['strftime', '2027-03-01T08:00:00+0100', '2027-03-01T08:00:00+01:00'],
    ['PostgreSQL', '2027-03-01 08:00:00+00', '2027-03-01T08:00:00+00:00'],
    ['PostgreSQL', '2027-03-01 08:00:00.12-03', '2027-03-01T08:00:00.12-03:00'],
    ['SQLite', '2027-03-01 08:00:00.000Z', '2027-03-01T08:00:00.000Z'],
    ['Python', '2027-03-01 08:00:00.123456+05:30', '2027-03-01T08:00:00.123456+05:30'],
    ['Java', '2027-03-01T08:00+01:00[Europe/Paris]', '2027-03-01T08:00+01:00'],
    ['Java', '2027-03-01T08:00:00.123456789Z[UTC]', '2027-03-01T08:00:00.123456789Z'],
    ['date -Iseconds', '2027-03-01T08:00:00-08:00', '2027-03-01T08:00:00-08:00'],
    ['date -Ins', '2027-03-01T08:00:00,500000000+01:00', '2027-03-01T08:00:00.500000000+01:00'],
    ['Git', '2027-03-01 08:00:00 -0330', '2027-03-01T08:00:00-03:30'],
    ['Go', '2027-03-01 08:00:00 +0100 CET', '2027-03-01T08:00:00+01:00'],
    ['Ruby', '2027-03-01 08:00:00 UTC', '2027-03-01T08:00:00Z'],
    ['iCalendar', '20270301T080000Z', '2027-03-01T08:00:00Z'],
    ['RFC 3339', '2027-03-01t08:00:00z', '2027-03-01T08:00:00Z'],
    ['a long fraction', '2027-03-01T08:00:00.000999999999Z', '2027-03-01T08:00:00.000999999Z'],
  ])('from %s, %j parses to %j', (_source, text, standard) => {
    expect([parse(text), parse(standard)]).toEqual([standard, standard])
  })

  test.each([
    ...['2027-03-01 08:00:00', '2027-03-01T08:00', '2027-03-01', '2027-03-01Z', '20270301T080000', 'March 1, 2027 UTC'],
    ...['2027-03-01 08:00:00 EST', '2027-03-01T08:00[Europe/Paris]', '2027-03-01 08:00 GMT+1', '2027-03-01 08-15'],
    ...['2027-02-29 08:00:00+00', '2027-04-31 08:00+0100', '2027-13-01 08:00Z', '2027-03-01 24:00:00+00'],
    ...['2027-03-01 08:60Z', '2027-03-01 08:00:60Z', '2027-03-01 08:00+24', '2027-03-01 08:00+0160'],
    ...['2027-03-01 08:00+1', '2027-03-01 08:00+130', '2027-03-01 08:00:00+00 BC', undefined],
  ])('%j is refused', (text) => {
    expect(() => parse(text)).toThrow(refusal('VALIDATION_FAILED', 'with an offset'))
  })

  test.each(['1970-01-01 00:30+01', '0099-01-01 00:00+00', new Date(Date.UTC(10_000, 0))])(
    '%j is out of range',
    (value) => {
      expect(() => parse(value)).toThrow(refusal('VALIDATION_FAILED', '1970 and 9999'))
    },
  )
})
