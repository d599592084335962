import fc from 'fast-check'
import { expect, test } from 'vitest'
import { recurrenceInWords } from '../../stethoscope/recurrence-in-words.ts'
import {
  differences,
  isLastDay,
  isLastWorkday,
  isNth,
  isWorkdayNearest,
  MONTHS,
  range,
  WEEKDAYS,
  walk,
  writtenPatterns,
} from '../heart/timing/written-patterns.ts'

const wordsOf = (cron) => recurrenceInWords({ cron, timeZone: 'UTC' }).replace(' (UTC)', '')

test.each([
  ['*/15 * * * *', 'Every 15 minutes'],
  ['*/45 * * * *', 'At 0 and 45 minutes past the hour'],
  ['0 */6 * * *', 'On the hour, every 6 hours'],
  ['0 */7 * * *', 'At 00:00, 07:00, 14:00 and 21:00, every day'],
  ['0 22-2 * * *', 'Every hour, between 22:00 and 02:00'],
  ['0 9 * * Friday-Monday', 'At 09:00, Friday through Monday'],
  ['0 9 * * */3', 'At 09:00, only on Sunday, Wednesday, and Saturday'],
  ['0 9 1 */5 *', 'At 09:00, on day 1 of the month, only in January, June, and November'],
  ['0 9 */1 * 1', 'At 09:00, only on Monday'],
  ['0 9 1-31 * 1', 'At 09:00, every day'],
  ['0 9 13 * 5', 'At 09:00, on day 13 of the month, and on Friday'],
  ['0 9 13 * +5', 'At 09:00, on day 13 of the month, only on Friday'],
  ['0 9 * * +1', 'At 09:00, only on Monday'],
  ['0 9 * * 5#3', 'At 09:00, on the third Friday of the month'],
])('%j is worded %j', (cron, words) => {
  expect(wordsOf(cron)).toBe(words)
})

test.each(['0 9 */2 * 1', '*/5 9,14 * * *', '0 9 * * 1-5#2', 'not a pattern'])('%j is shown as it is', (cron) => {
  expect(wordsOf(cron)).toBe(cron)
})

const ORDINALS = ['first', 'second', 'third', 'fourth', 'fifth']
const numbersIn = (text) =>
  [...text.matchAll(/(\d+)(?: through (\d+))?/g)].flatMap(([, from, to = from]) => range(+from, +to))
const namesIn = (text, names) => text.match(/[A-Z]\w+/g).map((name) => names.indexOf(name))
const throughIn = (text, names) => walk(...namesIn(text, names), 0, names.length - 1)
const minuteOfDay = (date) => date.getUTCHours() * 60 + date.getUTCMinutes()
const clocksIn = (text) => [...text.matchAll(/(\d\d):(\d\d)/g)].map(([, hour, minute]) => hour * 60 + +minute)
const among = (values, read) => (date) => values.includes(read(date))
const minutes = (values) => among(values, (date) => date.getUTCMinutes())
const days = (values) => among(values, (date) => date.getUTCDate())
const weekdays = (values) => among(values, (date) => date.getUTCDay())
const months = (values) => among(values, (date) => date.getUTCMonth())
const listOf = (item) => `(?:${item})(?:(?:,? and |, )(?:${item}))*`
const [WEEKDAY, MONTH] = [WEEKDAYS, MONTHS].map((names) => `(?:${names.join('|')})`)
const NUMBERS = listOf('\\d+ through \\d+|\\d+')

/** Each phrase, with what a reader takes it to mean. "Every n" promises an even gap, from one day to the next too. */
const PHRASES = [
  ['time', 'Every minute', () => () => true],
  ['time', 'Every hour|On the hour', () => minutes([0])],
  ['time', 'Every (\\d+) minutes', (_, n) => (date) => date % (n * 60_000) === 0 && 60 % n === 0],
  ['time', 'every (\\d+) hours', (_, n) => (date) => date.getUTCHours() % n === 0 && 24 % n === 0],
  ['time', `At ${listOf('\\d\\d:\\d\\d')}`, (text) => among(clocksIn(text), minuteOfDay)],
  ['time', `(?:At|Minutes) ${NUMBERS}(?: minutes?)? past the hour`, (text) => minutes(numbersIn(text))],
  ['time', 'between \\d\\d:\\d\\d and \\d\\d:\\d\\d', (text) => among(walk(...clocksIn(text), 0, 1439), minuteOfDay)],
  ['day', 'every day', () => () => true],
  ['day', `on day ${NUMBERS} of the month`, (text) => days(numbersIn(text))],
  ['day', 'between day (\\d+) and (\\d+) of the month', (_, from, to) => days(range(+from, +to))],
  ['day', 'on the last day of the month', () => isLastDay],
  ['day', 'on the last weekday of the month', () => isLastWorkday],
  ['day', 'on the (?:first weekday|weekday nearest day (\\d+)) of the month', (_, n = 1) => isWorkdayNearest(+n)],
  [
    'day',
    `on the (\\w+) (${WEEKDAY}) of the month`,
    (_, nth, name) => isNth(WEEKDAYS.indexOf(name), ORDINALS.indexOf(nth)),
  ],
  ['day', `only on ${listOf(WEEKDAY)}`, (text) => weekdays(namesIn(text, WEEKDAYS))],
  ['day', `${WEEKDAY} through ${WEEKDAY}`, (text) => weekdays(throughIn(text, WEEKDAYS))],
  ['alsoOn', `and on ${listOf(WEEKDAY)}`, (text) => weekdays(namesIn(text, WEEKDAYS))],
  ['month', `only in ${listOf(MONTH)}`, (text) => months(namesIn(text, MONTHS))],
  ['month', `${MONTH} through ${MONTH}`, (text) => months(throughIn(text, MONTHS))],
].map(([kind, source, meaning]) => ({ kind, meaning, form: new RegExp(`^(${source})(?:, |$)`) }))

/** Reads words back into a test of a time and a test of a date. */
function read(words) {
  const said = { time: [], day: [], alsoOn: [], month: [] }
  for (let rest = words; rest; ) {
    const phrase = PHRASES.find(({ form }) => form.test(rest))
    if (!phrase) throw new Error(`Cannot read "${rest}" in "${words}"`)
    const [whole, ...parts] = phrase.form.exec(rest)
    said[phrase.kind].push(phrase.meaning(...parts))
    rest = rest.slice(whole.length)
  }
  const all = (kind, date) => said[kind].every((holds) => holds(date))
  return {
    atTime: (date) => all('time', date),
    onDate: (date) => all('month', date) && (all('day', date) || said.alsoOn.some((holds) => holds(date))),
  }
}

test('the words of a pattern, read back, give its times', () => {
  let worded = 0
  fc.assert(
    fc.property(writtenPatterns, ({ time, date }) => {
      const words = wordsOf(`${time} ${date}`)
      if (words === `${time} ${date}`) return
      worded++
      expect(differences({ time, date, ...read(words) }), words).toEqual([])
    }),
    { seed: 20270104, numRuns: 400 },
  )
  expect(worded).toBeGreaterThan(150)
})
