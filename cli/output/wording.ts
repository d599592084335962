import { toString as describeCron } from 'cronstrue'
import { shorten } from '../../events/contract/errors.ts'
import type { Heartbeat, RunError } from '../../events/contract/records.ts'
import { millis } from '../../events/contract/time.ts'
import { exactly } from './times.ts'

/** `format` writes the number, for a count that may have stopped at a cap. */
export function counted(count: number, noun: string, format = (value: number) => value.toLocaleString('en')): string {
  return `${format(count)} ${noun}${count === 1 ? '' : 's'}`
}

export function recurrenceInWords(recurrence: Heartbeat['recurrence']): string {
  if (!recurrence) return 'Once'
  if ('every' in recurrence) return `Every ${exactly(millis(recurrence.every)).replace(/^1 /, '')}`
  return `${cronInWords(recurrence.cron)} (${recurrence.timeZone})`
}

/** The Heart takes some patterns that cronstrue does not, and they stand for themselves. */
function cronInWords(pattern: string): string {
  // "At 08:00" needs its "every day", while "Every 5 minutes" is the worse for it.
  const verbose = /^\s*(\d+\s+\d|@daily|@midnight)/.test(pattern)
  try {
    return describeCron(pattern, { use24HourTimeFormat: true, verbose })
  } catch {
    return pattern
  }
}

export function errorInWords({ code, message }: RunError): string {
  return code ? `${code}: ${message}` : message
}

/** For a table. `show` has all of it. */
export function briefError(error: RunError | undefined): string | undefined {
  return error && shorten(errorInWords(error).replace(/\s+/g, ' '), 100)
}
