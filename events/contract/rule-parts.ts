import { z } from 'zod'
import { quote } from './errors.ts'

// The parts of an RFC 5545 recurrence rule. The library that expands rules passes over parts and values that it does not
// know, so everything is checked here first.

const FREQUENCIES = ['DAILY', 'WEEKLY', 'MONTHLY', 'YEARLY'] as const
/** In the order of `Date.getUTCDay`. */
export const WEEKDAYS = ['SU', 'MO', 'TU', 'WE', 'TH', 'FR', 'SA']

const MAX_TIMES_A_DAY = 1440
const MAX_SET_POSITIONS = 12
/** As many as a month has, from its start and from its end. */
const MAX_NUMBERED_DAYS = 70

/** A date or time as iCalendar writes it. `wall` is its reading, in ms as if it were UTC. */
export interface CalendarTime {
  wall: number
  isDate: boolean
  isUtc: boolean
}

/** The lists of numbers, each with its bounds. One that may be negative counts from the end, and has no zero. */
const NUMBER_LISTS = {
  BYSECOND: [0, 59],
  BYMINUTE: [0, 59],
  BYHOUR: [0, 23],
  BYMONTHDAY: [-31, 31],
  BYYEARDAY: [-366, 366],
  BYWEEKNO: [-53, 53],
  BYMONTH: [1, 12],
  BYSETPOS: [-366, 366],
} as const
type NumberList = keyof typeof NUMBER_LISTS

export interface RuleParts extends Partial<Record<NumberList, number[]>> {
  FREQ: (typeof FREQUENCIES)[number]
  INTERVAL?: number
  COUNT?: number
  UNTIL?: CalendarTime
  /** Such as `TU`, `2TU` or `-1FR`. */
  BYDAY?: string[]
  WKST?: string
}

const SUPPORTED = ['FREQ', 'INTERVAL', 'COUNT', 'UNTIL', 'BYDAY', 'WKST', ...Object.keys(NUMBER_LISTS)]

/** The frequencies with which RFC 5545 allows a part, unless it allows all. */
const ONLY_WITH = { BYWEEKNO: ['YEARLY'], BYYEARDAY: ['YEARLY'], BYMONTHDAY: ['DAILY', 'MONTHLY', 'YEARLY'] }

const localTime = z.iso.datetime({ local: true })

/** Reads `20270105`, `20270105T090000` or `20270105T090000Z`. `what` names it in the error. */
export function calendarTime(text: string, what: string): CalendarTime {
  const [, year, month, day, hour, minute = '00', second = '00', utc] =
    /^(\d{4})(\d\d)(\d\d)(?:T(\d\d)(\d\d)(\d\d)(Z)?)?$/.exec(text) ?? []
  const written = `${year}-${month}-${day}T${hour ?? '00'}:${minute}:${second}`
  if (!localTime.safeParse(written).success || Number(year) < 1900)
    throw new Error(
      `${what} ${quote(text)} is not a real date from 1900 on. Write it as in 20270105 or 20270105T090000`,
    )
  return { wall: Date.parse(`${written}Z`), isDate: hour === undefined, isUtc: utc !== undefined }
}

/** Reads a rule in capitals, such as `FREQ=WEEKLY;BYDAY=TU`. Throws an error that names the part at fault. */
export function ruleParts(rule: string): RuleParts {
  const parts: Record<string, unknown> = {}
  for (const part of rule.split(';')) {
    const [, name = part, value = ''] = /^([^=]*)=(.*)$/.exec(part) ?? []
    if (!SUPPORTED.includes(name))
      throw new Error(`the part ${quote(name)} is not supported. Use ${SUPPORTED.join(', ')}`)
    if (name in parts) throw new Error(`it has ${name} twice. Give its values in one list`)
    parts[name] = readValue(name, value)
  }
  if (!parts.FREQ) throw new Error('it needs a FREQ, as in "FREQ=WEEKLY;BYDAY=TU"')
  return checkTogether(parts as unknown as RuleParts)
}

function readValue(name: string, value: string): unknown {
  const refuse = (why: string): never => {
    throw new Error(`${quote(`${name}=${value}`)} ${why}`)
  }
  switch (name) {
    case 'FREQ':
      if (FREQUENCIES.some((frequency) => frequency === value)) return value
      return refuse(`is not supported. Use ${FREQUENCIES.join(', ')}. Within a day, add BYHOUR or use an interval`)
    case 'INTERVAL':
    case 'COUNT':
      return /^\d{1,6}$/.test(value) && Number(value) > 0 ? Number(value) : refuse('needs a number from 1 to 999999')
    case 'UNTIL':
      return calendarTime(value, name)
    case 'WKST':
      return WEEKDAYS.includes(value) ? value : refuse(`needs one of ${WEEKDAYS.join(', ')}`)
    case 'BYDAY':
      return [
        ...new Set(value.split(',').map((day) => weekday(day) ?? refuse('needs weekdays such as MO, 2TU or -1FR'))),
      ]
  }
  const [least, most] = NUMBER_LISTS[name as NumberList]
  const numbers = value.split(',').map((item) => (/^[+-]?\d{1,3}$/.test(item) ? Number(item) : Number.NaN))
  if (!numbers.every((number) => number >= least && number <= most && (number !== 0 || least === 0)))
    refuse(`needs numbers from ${least} to ${most}${least < 0 ? ', other than 0' : ''}`)
  return [...new Set(numbers)].sort((a, b) => a - b)
}

function weekday(text: string): string | undefined {
  const [, nth, day = ''] = /^([+-]?\d{1,2})?(\w\w)$/.exec(text) ?? []
  if (!WEEKDAYS.includes(day) || Number(nth) === 0 || Math.abs(Number(nth)) > 53) return undefined
  return nth ? `${Number(nth)}${day}` : day
}

function checkTogether(parts: RuleParts): RuleParts {
  const { FREQ, BYDAY = [], BYSETPOS = [], BYHOUR = [0], BYMINUTE = [0], BYSECOND = [0] } = parts
  for (const [name, frequencies] of Object.entries(ONLY_WITH))
    if (name in parts && !frequencies.includes(FREQ)) throw new Error(`${name} cannot be used with FREQ=${FREQ}`)
  if (parts.COUNT && parts.UNTIL) throw new Error('it may have COUNT or UNTIL, but not both')
  if (BYDAY.some((day) => day.length > 2) && (FREQ === 'DAILY' || FREQ === 'WEEKLY' || parts.BYWEEKNO))
    throw new Error('a BYDAY with a number needs FREQ=MONTHLY or YEARLY, and no BYWEEKNO')
  if (BYDAY.filter((day) => day.length > 2).length > MAX_NUMBERED_DAYS)
    throw new Error(`BYDAY may have at most ${MAX_NUMBERED_DAYS} weekdays with a number`)
  if (BYSETPOS.length && Object.keys(parts).filter((name) => name.startsWith('BY')).length === 1)
    throw new Error('BYSETPOS needs another BY part to choose from')
  if (BYSETPOS.length > MAX_SET_POSITIONS) throw new Error(`BYSETPOS may have at most ${MAX_SET_POSITIONS} numbers`)
  if (BYHOUR.length * BYMINUTE.length * BYSECOND.length > MAX_TIMES_A_DAY)
    throw new Error(`BYHOUR, BYMINUTE and BYSECOND may give at most ${MAX_TIMES_A_DAY} times a day. Use an interval`)
  return parts
}
