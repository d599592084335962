import fc from 'fast-check'
import { nextOccurrences } from '../../../index.ts'
import { DAY, MINUTE } from './brute-force.ts'

// Random cron patterns in every spelling, each with a test of a date that is built without the real code.

export const MONTHS = 'January February March April May June July August September October November December'.split(' ')
export const WEEKDAYS = 'Sunday Monday Tuesday Wednesday Thursday Friday Saturday'.split(' ')

export const range = (low, high) => Array.from({ length: high - low + 1 }, (_, index) => low + index)

/** The values that are passed on the way from one to another, going round if need be. */
export function walk(from, to, low, high) {
  const values = [from]
  while (values.at(-1) !== to) values.push(values.at(-1) === high ? low : values.at(-1) + 1)
  return values
}

const daysOfMonth = (date) => DATES_BY_MONTH[date.getUTCMonth()]
const workdays = (date) => daysOfMonth(date).filter((day) => day.getUTCDay() % 6 !== 0)

export const isLastDay = (date) => +daysOfMonth(date).at(-1) === +date
export const isLastWorkday = (date) => +workdays(date).at(-1) === +date
export const isWorkdayNearest = (day) => (date) =>
  day <= daysOfMonth(date).length &&
  +workdays(date).toSorted((a, b) => Math.abs(a.getUTCDate() - day) - Math.abs(b.getUTCDate() - day))[0] === +date
/** `index` counts from 0, and is -1 for the last. */
export const isNth = (weekday, index) => (date) =>
  +daysOfMonth(date)
    .filter((day) => day.getUTCDay() === weekday)
    .at(index) === +date

function field(low, high, read, { names = [], special = [] } = {}) {
  const spelled = fc.tuple(fc.integer({ min: low, max: high }), fc.nat(5)).map(([value, style]) => {
    const name = names[value - low]
    const spellings = name ? [name, name.toUpperCase(), name.slice(0, 3), name.slice(0, 3).toLowerCase()] : []
    return { value, text: spellings[style] ?? String(value) }
  })
  const step = fc.integer({ min: 1, max: high - low + 1 })
  const item = (text, values, stride = 1) => {
    const chosen = values.filter((_, index) => index % stride === 0)
    return { text, has: (date) => chosen.includes(read(date)) }
  }
  // `0-SUN` is the whole week, as `0-7` is.
  const ends = fc.tuple(spelled, spelled).filter(([from, to]) => !(from.text === '0' && /^sun/i.test(to.text)))
  const items = fc.oneof(
    spelled.map(({ text, value }) => item(text, [value])),
    ends.map(([from, to]) => item(`${from.text}-${to.text}`, walk(from.value, to.value, low, high))),
    fc
      .tuple(ends, step)
      .map(([[from, to], by]) => item(`${from.text}-${to.text}/${by}`, walk(from.value, to.value, low, high), by)),
    step.map((by) => item(`*/${by}`, range(low, high), by)),
    ...special,
  )
  const list = fc.array(items, { minLength: 2, maxLength: 3 }).map((all) => ({
    text: all.map(({ text }) => text).join(),
    has: (date) => all.some(({ has }) => has(date)),
  }))
  return fc.oneof(fc.constant(item('*', range(low, high))), items, items, list)
}

const specialDays = fc.oneof(
  fc.constantFrom({ text: 'L', has: isLastDay }, { text: 'LW', has: isLastWorkday }),
  fc.integer({ min: 1, max: 31 }).map((day) => ({ text: `${day}W`, has: isWorkdayNearest(day) })),
)
const specialWeekdays = fc
  .tuple(fc.nat(6), fc.integer({ min: -1, max: 4 }), fc.boolean())
  .map(([weekday, index, named]) => ({
    text: `${named ? WEEKDAYS[weekday] : weekday}${index < 0 ? 'L' : `#${index + 1}`}`,
    has: isNth(weekday, index),
  }))

export const writtenPatterns = fc
  .tuple(
    field(0, 59, (date) => date.getUTCMinutes()),
    field(0, 23, (date) => date.getUTCHours()),
    field(1, 31, (date) => date.getUTCDate(), { special: [specialDays] }),
    field(1, 12, (date) => date.getUTCMonth() + 1, { names: MONTHS }),
    field(0, 6, (date) => date.getUTCDay(), { names: WEEKDAYS, special: [specialWeekdays] }),
    fc.constantFrom('', '', '', '+'),
  )
  .map(([minute, hour, day, month, weekday, plus]) => {
    const both = plus || day.text.startsWith('*') || weekday.text.startsWith('*')
    return {
      time: `${minute.text} ${hour.text}`,
      date: `${day.text} ${month.text} ${plus}${weekday.text}`,
      atTime: (date) => minute.has(date) && hour.has(date),
      onDate: (date) =>
        month.has(date) && (both ? day.has(date) && weekday.has(date) : day.has(date) || weekday.has(date)),
    }
  })
  .filter(({ onDate }) => DATES.some(onDate))

const START = Date.UTC(2028, 0, 1)
/** Every day of a leap year. Times are tried on its first day. */
const DATES = range(0, 365).map((day) => new Date(START + day * DAY))
const DATES_BY_MONTH = range(0, 11).map((month) => DATES.filter((date) => date.getUTCMonth() === month))
const TIMES = range(0, 1439).map((minute) => new Date(START + minute * MINUTE))

function occurrencesAmong(candidates, cron, count) {
  return nextOccurrences({ cron }, new Date(START - 1), count + 1).filter((found) => found <= candidates.at(-1))
}

/** The times and dates on which Heart and the given tests disagree about a pattern. */
export function differences({ time, date, atTime, onDate }) {
  return [
    [TIMES, `${time} * * *`, atTime],
    [DATES, `0 0 ${date}`, onDate],
  ].flatMap(([candidates, cron, matches]) => {
    const expected = candidates.filter(matches).map(Number)
    const found = occurrencesAmong(candidates, cron, expected.length).map(Number)
    return [...found.filter((at) => !expected.includes(at)), ...expected.filter((at) => !found.includes(at))].map(
      (at) => `${cron}: ${new Date(at).toISOString()}`,
    )
  })
}
