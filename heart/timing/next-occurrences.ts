import { z } from 'zod'
import { validate } from '../../events/contract/errors.ts'
import { pastLimit } from '../../events/contract/limits.ts'
import { type Recurrence, recurrence as recurrenceSchema } from '../../events/contract/plan.ts'
import { END_OF_TIME, type Instant, instant } from '../../events/contract/time.ts'
import { seriesOf } from './series.ts'

const argumentsSchema = z.object({
  recurrence: recurrenceSchema,
  after: instant,
  count: z
    .int()
    .nonnegative()
    .refine((count) => count <= 100_000, pastLimit('must be at most 100,000')),
})

/** The next `count` occurrences of a recurrence, strictly after `after`. An interval is counted from `after`. */
export function nextOccurrences(recurrence: Recurrence, after: Instant, count: number): Date[] {
  const checked = validate(argumentsSchema, { recurrence, after, count }, 'arguments')
  const series = seriesOf(checked.recurrence)
  const instants: Date[] = []
  for (
    let time = series.next(Date.parse(checked.after));
    instants.length < count && time <= END_OF_TIME;
    time = series.next(time)
  ) {
    instants.push(new Date(time))
  }
  return instants
}
