import { exactDuration } from '../events/contract/duration-in-words.ts'
import type { Heartbeat } from '../events/contract/records.ts'
import { millis } from '../events/contract/time.ts'
import { timeZoneOf } from '../heart/timing/opening-hours.ts'
import { cronInWords } from './cron-in-words.ts'
import { ruleInWords } from './rule-in-words.ts'

/** A longer list of a window's closed dates is given as a count. */
const MAX_DATES = 3

/** A schedule as the CLI and the dashboard show it: "Once", "Every 90 seconds", "At 08:00, every day (UTC)". */
export function recurrenceInWords(recurrence: Heartbeat['recurrence']): string {
  if (!recurrence) return 'Once'
  if ('every' in recurrence) return `Every ${exactDuration(millis(recurrence.every)).replace(/^1 /, '')}`
  return `${'cron' in recurrence ? cronInWords(recurrence.cron) : ruleInWords(recurrence)} (${recurrence.timeZone})`
}

/** A heartbeat's window, as in "Only 08:00-22:00, on mon-fri (Europe/Paris); other times are skipped". */
export function windowInWords(heartbeat: Pick<Heartbeat, 'window' | 'recurrence'>): string | undefined {
  if (!heartbeat.window) return undefined
  const { hours, days, except, calendar, outside } = heartbeat.window
  const dates = Array.isArray(except) ? except : []
  const limits = [
    hours,
    days && `on ${days}`,
    dates.length && `not on ${dates.length > MAX_DATES ? `${dates.length} given dates` : dates.join(' or ')}`,
    calendar && `not on the dates of calendar ${JSON.stringify(calendar)}`,
  ].filter(Boolean)
  if (!limits.length) return undefined
  const others = outside === 'defer' || !heartbeat.recurrence ? 'wait for the next opening' : 'are skipped'
  const words = limits
    .join(', ')
    .replace(/^not /, 'Not ')
    .replace(/^(?!Not )/, 'Only ')
  return `${words} (${timeZoneOf(heartbeat)}); other times ${others}`
}
