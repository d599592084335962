import { readCalendarText } from '../events/contract/calendar-text.ts'
import { type Rule, wallTimeOf, wallTimeText } from '../events/contract/rule.ts'
import { type RuleParts, ruleParts, WEEKDAYS } from '../events/contract/rule-parts.ts'
import { DAY_NAMES } from '../events/contract/window.ts'

const UNITS = { DAILY: 'day', WEEKLY: 'week', MONTHLY: 'month', YEARLY: 'year' }
const MONTHS = 'January February March April May June July August September October November December'.split(' ')
const SUFFIXES: Record<string, string> = { one: 'st', two: 'nd', few: 'rd', other: 'th' }
/** A longer list of times is given as a count. */
const MAX_TIMES = 8

/** A rule in words, as in "Every 2 weeks on Tuesday at 09:00, from 2027-01-05". A rule that is invalid is given as it is. */
export function ruleInWords({ rrule, start }: Rule): string {
  try {
    const { rule, exceptions } = readCalendarText(rrule)
    const parts = ruleParts(rule)
    const date = new Date(wallTimeOf(start, 'the start'))
    const { FREQ, INTERVAL = 1, COUNT, UNTIL, BYSETPOS } = parts
    const every = INTERVAL === 1 ? `Every ${UNITS[FREQ]}` : `Every ${INTERVAL} ${UNITS[FREQ]}s`
    return [
      [every, ...daysInWords(parts, date), timesInWords(parts, date)].join(' '),
      BYSETPOS && `only the ${list(BYSETPOS, ordinal)} of those each ${UNITS[FREQ]}`,
      `from ${start.slice(0, 10)}`,
      COUNT && (COUNT === 1 ? 'once' : `${COUNT} times`),
      UNTIL &&
        `until ${wallTimeText(UNTIL.wall)
          .slice(0, UNTIL.isDate ? 10 : 16)
          .replace('T', ' ')}${UNTIL.isUtc ? ' UTC' : ''}`,
      exceptions.length && `with ${exceptions.length} exception${exceptions.length > 1 ? 's' : ''}`,
    ]
      .filter(Boolean)
      .join(', ')
  } catch {
    return String(rrule)
  }
}

function daysInWords(parts: RuleParts, start: Date): string[] {
  const { FREQ, BYWEEKNO, BYYEARDAY } = parts
  let { BYDAY, BYMONTHDAY, BYMONTH } = parts
  if (FREQ !== 'DAILY' && !BYDAY && !BYMONTHDAY && !BYYEARDAY) {
    if (FREQ === 'WEEKLY' || BYWEEKNO) BYDAY = [WEEKDAYS[start.getUTCDay()] ?? '']
    else BYMONTHDAY = [start.getUTCDate()]
    if (FREQ === 'YEARLY' && !BYWEEKNO) BYMONTH ??= [start.getUTCMonth() + 1]
  }
  const days = [
    BYDAY && list(BYDAY, weekday),
    BYMONTHDAY &&
      `the ${list(BYMONTHDAY, ordinal)}${BYMONTHDAY.some((day) => day < 0) ? ' day' : ''}${FREQ === 'MONTHLY' || BYMONTH ? '' : ' of a month'}`,
    BYYEARDAY && `the ${list(BYYEARDAY, ordinal)} day of the year`,
  ].filter(Boolean)
  return [
    days.length > 0 && `on ${days.join(' if that is ')}`,
    BYWEEKNO && `in the ${list(BYWEEKNO, ordinal)} week`,
    BYMONTH && `in ${list(BYMONTH, (month) => MONTHS[month - 1] ?? '')}`,
  ].filter((words) => typeof words === 'string')
}

function timesInWords(parts: RuleParts, start: Date): string {
  const {
    BYHOUR = [start.getUTCHours()],
    BYMINUTE = [start.getUTCMinutes()],
    BYSECOND = [start.getUTCSeconds()],
  } = parts
  const times = BYHOUR.flatMap((hour) =>
    BYMINUTE.flatMap((minute) =>
      BYSECOND.map((second) => wallTimeText(Date.UTC(1970, 0, 1, hour, minute, second)).slice(11)),
    ),
  )
  return times.length > MAX_TIMES
    ? `at ${times.length} times from ${times[0]} to ${times.at(-1)}`
    : `at ${list(times, String)}`
}

function weekday(day: string): string {
  const name = DAY_NAMES[WEEKDAYS.indexOf(day.slice(-2))]
  return day.length > 2 ? `the ${ordinal(Number(day.slice(0, -2)))} ${name}` : `${name}`
}

/** A negative number counts from the end. */
function ordinal(number: number): string {
  if (number < 0) return number === -1 ? 'last' : `${ordinal(-number)}-last`
  return `${number}${SUFFIXES[new Intl.PluralRules('en', { type: 'ordinal' }).select(number)]}`
}

function list<Item>(items: Item[], word: (item: Item) => string): string {
  const fromEnd = (item: Item): number => Number(typeof item === 'number' && item < 0)
  return new Intl.ListFormat('en-GB').format(items.toSorted((a, b) => fromEnd(a) - fromEnd(b)).map(word))
}
