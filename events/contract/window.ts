import { z } from 'zod'
import { messageOf, quote } from './errors.ts'
import { listOf } from './limits.ts'
import { DAY, HOUR, MINUTE, SECOND } from './time.ts'
import { name } from './values.ts'

const MAX_EXCEPTIONS = 366
const MAX_CALENDAR_DATES = 3660

/** In the order of `Date.getUTCDay`. */
export const DAY_NAMES = ['Sunday', 'Monday', 'Tuesday', 'Wednesday', 'Thursday', 'Friday', 'Saturday']

/** Times of day in ms from midnight. `from` is included and `to` is not. If `to` is the smaller, it passes midnight. */
export interface Hours {
  from: number
  to: number
}

function rangesOf(text: string): string[][] {
  return text.split(',').map((range) => range.split(/[-–]/).map((end) => end.trim()))
}

/** Reads `08:00-22:00`, or several such with commas. */
export function hoursOf(text: string): Hours[] {
  return rangesOf(text).map((ends) => {
    const [from = Number.NaN, to = Number.NaN] = ends.map(timeOfDay)
    if (ends.length !== 2 || !(from < DAY && to <= DAY))
      throw new Error(`${quote(ends.join('-'))} is not a range of hours, such as "08:00-22:00" or "22:00-06:00"`)
    if (from === to) throw new Error(`${quote(ends.join('-'))} never opens. For the whole day, leave \`hours\` out`)
    return { from, to }
  })
}

function timeOfDay(text: string): number {
  const [, hours, minutes = 0, seconds = 0] = /^(\d\d?)(?::([0-5]\d)(?::([0-5]\d))?)?$/.exec(text) ?? []
  return Number(hours) * HOUR + Number(minutes) * MINUTE + Number(seconds) * SECOND
}

/** Reads `mon-fri`, `sat,sun` or `fri-mon`, and gives the days as `Date.getUTCDay` numbers them. */
export function daysOf(text: string): number[] {
  const numberOf = (word: string): number =>
    word.length < 2 ? -1 : DAY_NAMES.findIndex((day) => day.toLowerCase().startsWith(word.toLowerCase()))
  return rangesOf(text).flatMap((ends) => {
    const [from = -1, to = from] = ends.map(numberOf)
    if (ends.length > 2 || from < 0 || to < 0)
      throw new Error(`${quote(ends.join('-'))} is not a day or a range of days, such as "mon-fri" or "sat,sun"`)
    return Array.from({ length: ((to - from + 7) % 7) + 1 }, (_, index) => (from + index) % 7)
  })
}

function readBy(read: (text: string) => unknown): typeof name {
  return name.check((context) => {
    try {
      read(context.value)
    } catch (error) {
      context.issues.push({ code: 'custom', message: messageOf(error), input: context.value })
    }
  })
}

export const localDate = z.iso.date('must be a real date, such as "2027-12-25"')
export const calendarDates = listOf(localDate, MAX_CALENDAR_DATES)

export const window = z.strictObject({
  /** The zone of the other fields. By default the recurrence's, or else UTC. */
  timeZone: name.optional(),
  /** Such as `'08:00-22:00'`, `'22:00-06:00'` or `'09:00-12:00,14:00-18:00'`. The start is included, and the end is not. */
  hours: readBy(hoursOf).optional(),
  /** Such as `'mon-fri'` or `'sat,sun'`. */
  days: readBy(daysOf).optional(),
  /** Dates on which it stays closed, such as `'2027-05-01'`. */
  except: listOf(localDate, MAX_EXCEPTIONS).optional(),
  /** The name of further such dates, which `setCalendar` has stored. */
  calendar: name.optional(),
  /**
   * What a recurrence does with occurrences outside the window: `'skip'` them (the default), or `'defer'` them to one fire
   * at the next opening. A one-shot and a `reschedule` are always deferred.
   */
  outside: z.enum(['skip', 'defer']).optional(),
})

/** When a heartbeat may fire. */
export type Window = z.input<typeof window>
