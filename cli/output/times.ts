import { DAY, HOUR, MINUTE, SECOND } from '../../events/contract/time.ts'

const UNITS = [
  ['year', 365 * DAY],
  ['day', DAY],
  ['hour', HOUR],
  ['minute', MINUTE],
  ['second', SECOND],
] as const

const relativeFormat = new Intl.RelativeTimeFormat('en')

/** A unit is used from two of it on, so that 90 minutes do not read as 2 hours. */
function rounded(length: number): [number, Intl.RelativeTimeFormatUnit] {
  const [unit, size] = UNITS.find(([, size]) => Math.abs(length) >= 2 * size) ?? ['second', SECOND]
  return [Math.round(length / size), unit]
}

function amount(value: number, unit: string): string {
  return value.toLocaleString('en', { style: 'unit', unit, unitDisplay: 'long' })
}

/** "in 5 minutes", "3 days ago". */
export function relative(time: Date, now: Date = new Date()): string {
  const [value, unit] = rounded(time.getTime() - now.getTime())
  return value === 0 ? 'now' : relativeFormat.format(value, unit)
}

export function roughly(length: number): string {
  return length < SECOND ? `${Math.round(length)} ms` : amount(...rounded(length))
}

/** "2027-01-04 08:00:00", in UTC. */
export function utc(time: Date): string {
  return time.toISOString().replace('T', ' ').slice(0, -'.000Z'.length)
}

/** "Mon 2027-01-04 08:00:00 +01:00 (in 9 days)", on the clocks of a zone. */
export function timesIn(timeZone: string, times: Date[]): string[] {
  // Swedish writes dates as ISO 8601 does.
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

export function moment(time: Date | undefined): string | undefined {
  return time && timesIn('UTC', [time])[0]
}
