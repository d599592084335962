import { Recurrence } from '../../events/contract/plan.ts'
import { nextOccurrences } from '../../heart/timing/next-occurrences.ts'
import { recurrenceInWords } from '../../stethoscope/recurrence-in-words.ts'
import { printResult } from '../output/terminal.ts'
import { timesIn } from '../output/times.ts'

export function next(
  pattern: string,
  flags: { tz: string; after?: string; count: number; json?: boolean },
): Promise<void> {
  const recurrence = Recurrence.Cron(pattern, flags.tz)
  const times = nextOccurrences(recurrence, flags.after ?? new Date(), flags.count)
  const records = times.map((at) => ({ at }))
  return printResult(flags, records, () => [recurrenceInWords(recurrence), ...timesIn(flags.tz, times)])
}
