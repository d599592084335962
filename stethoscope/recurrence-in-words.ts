import { exactDuration } from '../events/contract/duration-in-words.ts'
import type { Heartbeat } from '../events/contract/records.ts'
import { millis } from '../events/contract/time.ts'
import { cronInWords } from './cron-in-words.ts'

/** A schedule as the CLI and the dashboard show it: "Once", "Every 90 seconds", "At 08:00, every day (UTC)". */
export function recurrenceInWords(recurrence: Heartbeat['recurrence']): string {
  if (!recurrence) return 'Once'
  if ('every' in recurrence) return `Every ${exactDuration(millis(recurrence.every)).replace(/^1 /, '')}`
  return `${cronInWords(recurrence.cron)} (${recurrence.timeZone})`
}
