import { validate } from '../../events/contract/errors.ts'
import { cronRecurrence } from '../../events/contract/plan.ts'
import { nextOccurrences } from '../../heart/timing/next-occurrences.ts'
import { recurrenceInWords } from '../../stethoscope/recurrence-in-words.ts'
import { printResult } from '../output/terminal.ts'
import { timesIn } from '../output/times.ts'

export function next(
  pattern: string,
  flags: { tz: string; after?: string; count: number; json?: boolean },
): Promise<void> {
  const recurrence = validate(cronRecurrence, { cron: pattern, timeZone: flags.tz }, 'arguments')
  const times = nextOccurrences(recurrence, flags.after ?? new Date(), flags.count)
  const records = times.map((at) => ({ at }))
  return printResult(flags, records, () => [recurrenceInWords(recurrence), ...timesIn(recurrence.timeZone, times)])
}
