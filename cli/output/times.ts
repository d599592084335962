import { roundToUnit } from '../../events/contract/duration-in-words.ts'

const relativeFormat = new Intl.RelativeTimeFormat('en')

/** Formats a time relative to now, such as "in 5 minutes" or "3 days ago". */
export function relative(time: Date, now: Date = new Date()): string {
  const [value, unit] = roundToUnit(time.getTime() - now.getTime())
  return value === 0 ? 'now' : relativeFormat.format(value, unit)
}

/** Formats a time in UTC, as "2027-01-04 08:00:00". */
export function utc(time: Date): string {
  return time.toISOString().replace('T', ' ').slice(0, -'.000Z'.length)
}

/** Formats each time in the given zone, as "Mon 2027-01-04 08:00:00 +01:00 (in 9 days)". */
export function timesIn(timeZone: string, times: Date[]): string[] {
  // The Swedish locale is used because it formats dates as ISO 8601 does.
  const clock = new Intl.DateTimeFormat('sv', { timeZone, dateStyle: 'short', timeStyle: 'medium' })
  const names = new Intl.DateTimeFormat('en', { timeZone, weekday: 'short', timeZoneName: 'longOffset' })
  return times.map((time) => {
    const { weekday, timeZoneName = '' } = Object.fromEntries(
      names.formatToParts(time).map(({ type, value }) => [type, value]),
    )
    const offset = timeZone === 'UTC' ? 'UTC' : timeZoneName.slice('GMT'.length) || '+00:00'
    return `${weekday} ${clock.format(time)} ${offset} (${relative(time)})`
  })
}

/** Formats a time in UTC, as "Mon 2027-01-04 07:00:00 UTC (in 9 days)". */
export function fullTime(time: Date | undefined): string | undefined {
  return time && timesIn('UTC', [time])[0]
}
