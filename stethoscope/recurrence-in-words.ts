import { toString as describeCron } from 'cronstrue'
import type { Heartbeat } from '../events/contract/records.ts'
import { DAY, HOUR, MINUTE, millis, SECOND } from '../events/contract/time.ts'

const UNITS = [
  ['day', DAY],
  ['hour', HOUR],
  ['minute', MINUTE],
  ['second', SECOND],
] as const

/** A schedule as the CLI and the dashboard show it: "Once", "Every 90 seconds", "At 08:00, every day (UTC)". */
export function recurrenceInWords(recurrence: Heartbeat['recurrence']): string {
  if (!recurrence) return 'Once'
  if ('every' in recurrence) return `Every ${intervalInWords(millis(recurrence.every))}`
  return `${cronInWords(recurrence.cron)} (${recurrence.timeZone})`
}

/** Uses the largest unit that divides the interval, so nothing is rounded: "hour", "90 minutes". */
function intervalInWords(length: number): string {
  const [unit, size] = UNITS.find(([, size]) => length % size === 0) ?? ['millisecond', 1]
  return (length / size).toLocaleString('en', { style: 'unit', unit, unitDisplay: 'long' }).replace(/^1 /, '')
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
