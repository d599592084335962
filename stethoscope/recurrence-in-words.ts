import { toString as describeCron } from 'cronstrue'
import type { Heartbeat } from '../events/contract/records.ts'
import { millis } from '../events/contract/time.ts'
import { exactDuration } from './duration-in-words.ts'

/** A schedule as the CLI and the dashboard show it: "Once", "Every 90 seconds", "At 08:00, every day (UTC)". */
export function recurrenceInWords(recurrence: Heartbeat['recurrence']): string {
  if (!recurrence) return 'Once'
  if ('every' in recurrence) return `Every ${exactDuration(millis(recurrence.every)).replace(/^1 /, '')}`
  return `${cronInWords(recurrence.cron)} (${recurrence.timeZone})`
}

/** The Heart accepts some patterns that cronstrue cannot describe. Those are shown as they were written. */
function cronInWords(pattern: string): string {
  // Verbose mode adds "every day", which "At 08:00" needs and "Every 5 minutes" does not.
  const verbose = /^\s*(\d+\s+\d|@daily|@midnight)/.test(pattern)
  try {
    return describeCron(pattern, { use24HourTimeFormat: true, verbose })
  } catch {
    return pattern
  }
}
