import { HeartError, validate } from '../../events/contract/errors.ts'
import { cronRecurrence, ruleRecurrence } from '../../events/contract/plan.ts'
import { nextOccurrences } from '../../heart/timing/next-occurrences.ts'
import { recurrenceInWords } from '../../stethoscope/recurrence-in-words.ts'
import { readRule } from '../input/calendar-input.ts'
import { printResult } from '../output/terminal.ts'
import { timesIn } from '../output/times.ts'

export async function next(
  pattern: string,
  flags: { tz: string; start?: string; after?: string; count: number; json?: boolean },
  hasZone: boolean,
): Promise<void> {
  const { tz, start } = flags
  const isRule = /FREQ=|RRULE|^@.*[./]|^@-$/i.test(pattern)
  if (start !== undefined && !isRule)
    throw new HeartError('VALIDATION_FAILED', '--start is the start of a rule. For a cron pattern, use --after.')
  const recurrence = isRule
    ? validate(
        ruleRecurrence,
        { rrule: await readRule(pattern), start, timeZone: hasZone ? tz : undefined },
        'arguments',
      )
    : validate(cronRecurrence, { cron: pattern, timeZone: tz }, 'arguments')
  const times = nextOccurrences(recurrence, flags.after ?? new Date(), flags.count)
  const records = times.map((at) => ({ at }))
  return printResult(flags, records, () => [
    recurrenceInWords(recurrence),
    ...(times.length ? timesIn(recurrence.timeZone, times) : ['It has ended.']),
  ])
}
