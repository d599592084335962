import ms from 'ms'
import { z } from 'zod'
import { pastLimit } from './limits.ts'

export const SECOND = 1000
export const MINUTE = 60 * SECOND
export const HOUR = 60 * MINUTE
export const DAY = 24 * HOUR

/** The last instant that Heart handles. Later ones have no four-digit year. */
export const END_OF_TIME = Date.UTC(9999, 11, 31)
const LONGEST_DURATION = ms('100y')

type Word = 'millisecond' | 'msec' | 'second' | 'sec' | 'minute' | 'min' | 'hour' | 'hr' | 'day' | 'week' | 'year'
type Unit = 'ms' | 's' | 'm' | 'h' | 'd' | 'w' | 'y' | Word | `${Word}s`

/** Milliseconds, or text such as `'90s'`, `'10m'`, `'2 hours'` or `'7d'`. */
export type Duration = number | `${number}${Unit}` | `${number} ${Unit}`

/** A `Date`, or ISO 8601 text with an offset. */
export type Instant = Date | string

export function millis(duration: Duration): number {
  return Math.ceil(typeof duration === 'number' ? duration : ms(duration))
}

/** The last result of `iso`. Formatting a date is slow, and the heartbeats of a burst often share one time. */
let written = { time: 0, text: new Date(0).toISOString() }

export function iso(time: number): string {
  if (time !== written.time) written = { time, text: new Date(time).toISOString() }
  return written.text
}

export function optionalIso(time: number | undefined): string | undefined {
  return time === undefined ? undefined : iso(time)
}

/** Text must have a unit, in lower case, because "5" could be meant as seconds and "1M" as a month. */
function isDuration(value: unknown): value is Duration {
  const spelled = typeof value === 'number' || (typeof value === 'string' && /^[\d.]+ ?[a-z]+$/.test(value))
  return spelled && millis(value as Duration) >= 0
}

export const duration = z
  .custom<Duration>(
    isDuration,
    'must be milliseconds, or a number and one unit such as "90s", "10m", "2 hours" or "7d"',
  )
  .refine((value) => millis(value) <= LONGEST_DURATION, pastLimit('must be at most 100 years'))

export const positiveDuration = duration.refine((value) => millis(value) > 0, 'must be longer than zero')

const offsetText = z.iso.datetime({ offset: true })
const offsetTextToTheMinute = z.iso.datetime({ offset: true, precision: -1 })

function isInstant(value: unknown): value is Instant {
  if (value instanceof Date) return !Number.isNaN(value.getTime())
  return offsetText.safeParse(value).success || offsetTextToTheMinute.safeParse(value).success
}

/** An instant in a request. It accepts a `Date` or text, and parses to text. */
export const instant = z
  .custom<Instant>(
    isInstant,
    'must be a valid Date, or ISO 8601 text with an offset such as "2027-01-04T08:00:00+01:00"',
  )
  .refine((value) => {
    const time = new Date(value).getTime()
    return time >= 0 && time <= END_OF_TIME
  }, 'must lie between the years 1970 and 9999')
  .transform((value) => (typeof value === 'string' ? value : value.toISOString()))

/** An instant in a reply or an event: text on the wire, a `Date` for the reader. */
export const date = z.string().transform((text) => new Date(text))
