import { z } from 'zod'

const DATE = /(?<year>\d{4})-?(?<month>\d\d)-?(?<day>\d\d)/
/** Digits past the ninth are dropped, because V8 misreads a longer fraction that starts with a zero. */
const TIME = /(?<hour>\d\d):?(?<minute>\d\d)(?::?(?<second>\d\d)(?:[.,](?<fraction>\d{1,9})\d*)?)?/
const OFFSET = /(?:[Zz]|UTC|GMT|(?<offsetHours>[+-]\d\d)(?::?(?<offsetMinutes>\d\d))?)/
/** Java adds `[Europe/Paris]` after the offset, and Go adds `CET`. The offset alone decides the instant. */
const ZONE_NAME = /(?:\[[\w/+:-]+\]|(?<=\d) [A-Z]{3,5})?/
const WRITTEN = new RegExp(`^${DATE.source}[Tt ]${TIME.source} ?${OFFSET.source}${ZONE_NAME.source}$`)

const toTheSecond = z.iso.datetime({ offset: true })
const toTheMinute = z.iso.datetime({ offset: true, precision: -1 })

/** What `toISOString` gives. Nearly all text has this form, and needs no rewriting. */
const FROM_A_DATE = /^[\d-]{10}T[\d:]{8}\.\d{3}Z$/

/**
 * Rewrites a date, time and offset in the one form that `Date.parse` reads the same way on every host. Text that is
 * already in that form does not change. Returns `undefined` if there is no offset, or no such date or time.
 */
export function standardInstantText(text: string): string | undefined {
  if (FROM_A_DATE.test(text)) return toTheSecond.safeParse(text).data
  const fields = WRITTEN.exec(text.trim())?.groups
  if (!fields) return undefined
  const { year, month, day, hour, minute, second, fraction, offsetHours, offsetMinutes = '00' } = fields
  const seconds = (second ? `:${second}` : '') + (fraction ? `.${fraction}` : '')
  const offset = offsetHours ? `${offsetHours}:${offsetMinutes}` : 'Z'
  const standard = `${year}-${month}-${day}T${hour}:${minute}${seconds}${offset}`
  return (second ? toTheSecond : toTheMinute).safeParse(standard).data
}
