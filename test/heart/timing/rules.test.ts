import { readFileSync } from 'node:fs'
import fc from 'fast-check'
import { describe, expect, test } from 'vitest'
import { DAY } from '../../../events/contract/time.ts'
import { expansions } from '../../../heart/timing/rule-years.ts'
import { seriesOf } from '../../../heart/timing/series.ts'
import { nextOccurrences, Recurrence } from '../../../index.ts'
import { refusal } from '../../support/scene.ts'

const NEW_YORK = 'America/New_York'
const instants = (rule, after: string, count: number) =>
  nextOccurrences(rule, after, count).map((time) => time.toISOString())

/** A rule's first occurrences as local dates, such as `97-09-02`. */
function datesOf(rrule: string, start: string, count: number): string {
  const rule = Recurrence.Rule(rrule, { start: `${start}T09:00`, timeZone: NEW_YORK })
  const local = nextOccurrences(rule, '1990-01-01T00:00Z', count).map((time) =>
    time.toLocaleString('sv', { timeZone: NEW_YORK }),
  )
  expect(local.filter((time) => !time.endsWith('09:00:00'))).toEqual([])
  return local.map((time) => time.slice(2, 10)).join(' ')
}

describe('the examples of RFC 5545, section 3.8.5.3', () => {
  test.each([
    ['FREQ=DAILY;INTERVAL=10;COUNT=5', '1997-09-02', '97-09-02 97-09-12 97-09-22 97-10-02 97-10-12'],
    [
      'FREQ=WEEKLY;COUNT=10',
      '1997-09-02',
      '97-09-02 97-09-09 97-09-16 97-09-23 97-09-30 97-10-07 97-10-14 97-10-21 97-10-28 97-11-04',
    ],
    [
      'FREQ=WEEKLY;UNTIL=19971007T000000Z;WKST=SU;BYDAY=TU,TH',
      '1997-09-02',
      '97-09-02 97-09-04 97-09-09 97-09-11 97-09-16 97-09-18 97-09-23 97-09-25 97-09-30 97-10-02',
    ],
    [
      'FREQ=WEEKLY;INTERVAL=2;COUNT=8;WKST=SU;BYDAY=TU,TH',
      '1997-09-02',
      '97-09-02 97-09-04 97-09-16 97-09-18 97-09-30 97-10-02 97-10-14 97-10-16',
    ],
    ['FREQ=MONTHLY;UNTIL=19971224T000000Z;BYDAY=1FR', '1997-09-05', '97-09-05 97-10-03 97-11-07 97-12-05'],
    [
      'FREQ=MONTHLY;INTERVAL=2;COUNT=10;BYDAY=1SU,-1SU',
      '1997-09-07',
      '97-09-07 97-09-28 97-11-02 97-11-30 98-01-04 98-01-25 98-03-01 98-03-29 98-05-03 98-05-31',
    ],
    ['FREQ=MONTHLY;COUNT=6;BYDAY=-2MO', '1997-09-22', '97-09-22 97-10-20 97-11-17 97-12-22 98-01-19 98-02-16'],
    [
      'FREQ=MONTHLY;COUNT=10;BYMONTHDAY=1,-1',
      '1997-09-30',
      '97-09-30 97-10-01 97-10-31 97-11-01 97-11-30 97-12-01 97-12-31 98-01-01 98-01-31 98-02-01',
    ],
    [
      'FREQ=MONTHLY;INTERVAL=18;COUNT=10;BYMONTHDAY=10,11,12,13,14,15',
      '1997-09-10',
      '97-09-10 97-09-11 97-09-12 97-09-13 97-09-14 97-09-15 99-03-10 99-03-11 99-03-12 99-03-13',
    ],
    [
      'FREQ=YEARLY;INTERVAL=2;COUNT=10;BYMONTH=1,2,3',
      '1997-03-10',
      '97-03-10 99-01-10 99-02-10 99-03-10 01-01-10 01-02-10 01-03-10 03-01-10 03-02-10 03-03-10',
    ],
    [
      'FREQ=YEARLY;INTERVAL=3;COUNT=10;BYYEARDAY=1,100,200',
      '1997-01-01',
      '97-01-01 97-04-10 97-07-19 00-01-01 00-04-09 00-07-18 03-01-01 03-04-10 03-07-19 06-01-01',
    ],
    ['FREQ=MONTHLY;COUNT=3;BYDAY=TU,WE,TH;BYSETPOS=3', '1997-09-04', '97-09-04 97-10-07 97-11-06'],
    ['FREQ=WEEKLY;INTERVAL=2;COUNT=4;BYDAY=TU,SU;WKST=MO', '1997-08-05', '97-08-05 97-08-10 97-08-19 97-08-24'],
    ['FREQ=WEEKLY;INTERVAL=2;COUNT=4;BYDAY=TU,SU;WKST=SU', '1997-08-05', '97-08-05 97-08-17 97-08-19 97-08-31'],
    ['FREQ=MONTHLY;BYMONTHDAY=15,30;COUNT=5', '2007-01-15', '07-01-15 07-01-30 07-02-15 07-03-15 07-03-30'],
  ])('%s ends', (rrule, start, dates) => {
    expect(datesOf(rrule, start, 100)).toBe(dates)
  })

  test.each([
    ['FREQ=MONTHLY;BYMONTHDAY=-3', '1997-09-28', '97-09-28 97-10-29 97-11-28 97-12-29 98-01-29 98-02-26'],
    ['FREQ=YEARLY;BYDAY=20MO', '1997-05-19', '97-05-19 98-05-18 99-05-17'],
    ['FREQ=YEARLY;BYWEEKNO=20;BYDAY=MO', '1997-05-12', '97-05-12 98-05-11 99-05-17'],
    ['FREQ=YEARLY;BYMONTH=3;BYDAY=TH', '1997-03-13', '97-03-13 97-03-20 97-03-27 98-03-05 98-03-12'],
    ['FREQ=MONTHLY;BYDAY=FR;BYMONTHDAY=13', '1997-09-02', '98-02-13 98-03-13 98-11-13 99-08-13 00-10-13'],
    [
      'FREQ=MONTHLY;BYDAY=SA;BYMONTHDAY=7,8,9,10,11,12,13',
      '1997-09-13',
      '97-09-13 97-10-11 97-11-08 97-12-13 98-01-10',
    ],
    ['FREQ=YEARLY;INTERVAL=4;BYMONTH=11;BYDAY=TU;BYMONTHDAY=2,3,4,5,6,7,8', '1996-11-05', '96-11-05 00-11-07 04-11-02'],
    ['FREQ=MONTHLY;BYDAY=MO,TU,WE,TH,FR;BYSETPOS=-2', '1997-09-29', '97-09-29 97-10-30 97-11-27 97-12-30 98-01-29'],
  ])('%s goes on', (rrule, start, dates) => {
    expect(datesOf(rrule, start, dates.split(' ').length)).toBe(dates)
  })
})

test('200 cases on which two other implementations agree', () => {
  const lines = readFileSync(new URL('rrule-vectors.jsonl', import.meta.url), 'utf8')
    .trim()
    .split('\n')
  expect(lines).toHaveLength(200)
  for (const line of lines) {
    const { rrule, start, timeZone, after, next } = JSON.parse(line)
    expect(instants(Recurrence.Rule(rrule, { start, timeZone }), after, 5), line).toEqual(next)
  }
})

test.each([
  [
    'a skipped time runs when the gap ends',
    'FREQ=DAILY',
    '2027-03-27T02:30',
    ['03-27T01:30', '03-28T01:00', '03-29T00:30'],
  ],
  [
    'two skipped times run once',
    'FREQ=DAILY;BYMINUTE=10,40;COUNT=3',
    '2027-03-28T02:00',
    ['03-28T01:00', '03-29T00:10'],
  ],
  ['a repeated time runs once', 'FREQ=DAILY', '2027-10-30T02:30', ['10-30T00:30', '10-31T00:30', '11-01T01:30']],
  [
    'UNTIL in the second pass includes the first',
    'FREQ=DAILY;UNTIL=20271031T011000Z',
    '2027-10-30T02:30',
    ['10-30T00:30', '10-31T00:30'],
  ],
  [
    'UNTIL as a date includes that day',
    'FREQ=DAILY;UNTIL=20270106',
    '2027-01-05T23:30',
    ['01-05T22:30', '01-06T22:30'],
  ],
  [
    'a month without the day is left out',
    'FREQ=MONTHLY',
    '2027-01-31T09:00',
    ['01-31T08:00', '03-31T07:00', '05-31T07:00'],
  ],
  [
    'BYSETPOS chooses among days and times',
    'FREQ=WEEKLY;BYDAY=MO,TU;BYHOUR=9,17;BYSETPOS=2,-1',
    '2027-01-04T00:00',
    ['01-04T16:00', '01-05T16:00', '01-11T16:00'],
  ],
  [
    'BYSETPOS counts a week that spans two years',
    'FREQ=WEEKLY;BYDAY=MO,FR;BYSETPOS=2',
    '2026-12-21T09:00',
    ['01-01T08:00', '01-08T08:00', '01-15T08:00'],
  ],
  [
    'an exception counts towards COUNT',
    'FREQ=DAILY;COUNT=3\nEXDATE:20270106T090000',
    '2027-01-05T09:00',
    ['01-05T08:00', '01-07T08:00'],
  ],
  [
    'an exception may be a date, in UTC or in another zone',
    'FREQ=DAILY\nEXDATE;VALUE=DATE:20270105\nEXDATE:20270106T080000Z,20270108T080000Z\nEXDATE;TZID=Asia/Tokyo:20270109T170000',
    '2027-01-05T09:00',
    ['01-07T08:00', '01-10T08:00', '01-11T08:00'],
  ],
])('in Paris, %s', (_name, rrule, start, expected) => {
  const rule = Recurrence.Rule(rrule, { start, timeZone: 'Europe/Paris' })
  expect(instants(rule, '2027-01-01T00:00Z', 3).map((time) => time.slice(5, 16))).toEqual(expected)
})

describe("text from a calendar's export reads as the clean form does", () => {
  const clean = {
    rrule: 'FREQ=MONTHLY;BYDAY=-1FR\nEXDATE:20270226T090000',
    start: '2027-01-05T09:00',
    timeZone: 'Europe/Paris',
  }
  const lines = [
    'DTSTART;TZID=Europe/Paris:20270105T090000',
    'RRULE:FREQ=MONTHLY;BYDAY=-1FR',
    'EXDATE;TZID=Europe/Paris:20270226T090000',
  ]
  const text = lines.join('\n')
  const zone = [
    'BEGIN:VTIMEZONE',
    'BEGIN:DAYLIGHT',
    'DTSTART:19700329T020000',
    'RRULE:FREQ=YEARLY;BYMONTH=3;BYDAY=-1SU',
    'END:DAYLIGHT',
    'END:VTIMEZONE',
  ]
  const event = [
    'BEGIN:VEVENT',
    'SUMMARY:Review; RRULE:none',
    ...lines,
    'DTEND:20270105T100000Z',
    'X-APPLE-TRAVEL:0',
    'BEGIN:VALARM',
    'TRIGGER:-PT10M',
    'END:VALARM',
    'END:VEVENT',
  ]

  test.each([
    ['plain', text],
    ['with CRLF and a byte order mark', `\ufeff${lines.join('\r\n')}\r\n`],
    ['folded', text.replace('BYDAY', 'BY\r\n DAY').replace('Paris:202702', 'Pa\n\tris:202702')],
    ['in small letters', text.replace(/[A-Z]{3,}|FR|T(?=\d)/g, (word) => word.toLowerCase())],
    ['indented, with blank lines', `\n    ${lines.join('  \n\n    ')}\n  `],
    [
      'in another order, with a quoted zone and a last semicolon',
      lines.toReversed().join('\n').replaceAll('Europe/Paris', '"Europe/Paris"').replace('FR\n', 'FR;\n'),
    ],
    ['as a whole file', ['BEGIN:VCALENDAR', 'VERSION:2.0', ...zone, ...event, 'END:VCALENDAR'].join('\r\n')],
  ])('%s', (_name, pasted) => {
    expect(Recurrence.Rule(pasted)).toEqual(clean)
  })

  test("Outlook's name for a zone needs the IANA name beside it", () => {
    const pasted = text.replaceAll('Europe/Paris', 'Romance Standard Time')
    expect(Recurrence.Rule(pasted, { timeZone: 'Europe/Paris' })).toEqual(clean)
    expect(() => instants(Recurrence.Rule(pasted), '2027-01-01T00:00Z', 1)).toThrow(/Romance Standard Time.*IANA/)
  })

  test('the clean form stays as it is', () => {
    expect(Recurrence.Rule(clean.rrule, clean)).toEqual(clean)
  })
})

test.each([
  ['FREQ=HOURLY', 'FREQ=HOURLY'],
  ['BYDAY=TU', 'FREQ'],
  ['FREQ=DAILY;BYHOUR=25', 'BYHOUR=25'],
  ['FREQ=DAILY;BYSECOND=60', 'BYSECOND=60'],
  ['FREQ=MONTHLY;BYMONTHDAY=0', 'BYMONTHDAY=0'],
  ['FREQ=WEEKLY;BYDAY=TUE', 'BYDAY=TUE'],
  ['FREQ=WEEKLY;BYDAY=2TU', 'BYDAY with a number'],
  ['FREQ=WEEKLY;BYMONTHDAY=1', 'BYMONTHDAY'],
  ['FREQ=MONTHLY;BYWEEKNO=1', 'BYWEEKNO'],
  ['FREQ=MONTHLY;BYSETPOS=1', 'BYSETPOS'],
  ['FREQ=YEARLY;BYEASTER=0', 'BYEASTER'],
  ['FREQ=YEARLY;RSCALE=HEBREW', 'RSCALE'],
  ['FREQ=DAILY;INTERVAL=0', 'INTERVAL=0'],
  ['FREQ=DAILY;COUNT=2;COUNT=3', 'COUNT twice'],
  ['FREQ=DAILY;COUNT=2;UNTIL=20280101', 'COUNT or UNTIL'],
  ['FREQ=DAILY;UNTIL=20270230', 'UNTIL'],
  ['RRULE:FREQ=DAILY\nRDATE:20270301T090000', 'RDATE'],
  ['RRULE:FREQ=DAILY\nEXRULE:FREQ=WEEKLY', 'EXRULE'],
  ['RRULE:FREQ=DAILY\nRRULE:FREQ=WEEKLY', 'second RRULE'],
  ['RRULE:FREQ=DAILY\nEXDATE:tomorrow', 'EXDATE'],
  ['RRULE:FREQ=DAILY\nDTSTART:20270106T090000', 'DTSTART and its `start` differ'],
  ['RRULE:FREQ=DAILY\nDTSTART:20270105T090000Z', 'DTSTART is in "UTC"'],
  ['FREQ=YEARLY;BYMONTH=2;BYMONTHDAY=30', 'never matches'],
  ['FREQ=DAILY;INTERVAL=7;BYDAY=MO', 'never matches'],
  ['FREQ=MONTHLY;BYDAY=MO;BYSETPOS=6', 'never matches'],
  ['STATUS:CANCELLED\nRRULE:FREQ=DAILY', 'CANCELLED'],
  ['', 'no RRULE'],
])('%j is refused, naming %s', (rrule, cause) => {
  const rule = Recurrence.Rule(rrule, { start: '2027-01-05T09:00', timeZone: 'Europe/Paris' })
  expect(() => instants(rule, '2027-01-01T00:00Z', 1)).toThrow(refusal('VALIDATION_FAILED', cause))
})

test.each([
  [undefined, 'needs a `start`'],
  ['2027-01-05T09:00Z', 'no offset'],
  ['2027-02-30T09:00', 'not a real date'],
])('the start %j is refused', (start, cause) => {
  expect(() => instants(Recurrence.Rule('FREQ=DAILY', { start }), '2027-01-01T00:00Z', 1)).toThrow(cause)
})

test('a rule that began a century ago, and one that never matches, expand only a few years', () => {
  const before = expansions
  instants(
    Recurrence.Rule('FREQ=MONTHLY;BYDAY=3WE,4TH;COUNT=9999', { start: '1927-01-05T09:00' }),
    '2027-01-01T00:00Z',
    1,
  )
  expect(() =>
    instants(Recurrence.Rule('FREQ=YEARLY;BYMONTH=4;BYMONTHDAY=31', { start: '1927-01-05' }), '2027-01-01T00:00Z', 1),
  ).toThrow('never')
  expect(expansions - before).toBe(2 * 14)
})

test('counting a span agrees with stepping through it', () => {
  const rules = fc.record({
    rrule: fc.constantFrom(
      'FREQ=DAILY;BYHOUR=0,1,2,3;BYMINUTE=0,30',
      'FREQ=DAILY;INTERVAL=3;COUNT=70',
      'FREQ=WEEKLY;INTERVAL=2;BYDAY=SU,MO',
      'FREQ=MONTHLY;BYDAY=-1SU,2SU;UNTIL=20271101T000000Z',
      'FREQ=DAILY\nEXDATE:20270328',
    ),
    start: fc.constantFrom('2027-01-03T02:30', '2026-12-27T00:00'),
    timeZone: fc.constantFrom('Europe/Paris', NEW_YORK, 'Australia/Lord_Howe', 'America/Havana', 'UTC'),
  })
  fc.assert(
    fc.property(rules, fc.nat(60), fc.nat(400 * DAY), (rule, startDay, length) => {
      const series = seriesOf(rule)
      const from = series.next(Date.UTC(2027, 0, startDay))
      const stepped = { count: 0, last: from }
      for (let time = from; time <= from + length; time = series.next(time))
        Object.assign(stepped, { count: stepped.count + 1, last: time })
      expect(series.span(from, from + length)).toEqual(stepped)
    }),
    { seed: 5545, numRuns: 60 },
  )
})
