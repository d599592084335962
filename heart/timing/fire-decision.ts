import { type Plan, policies } from '../../events/contract/plan.ts'
import { MINUTE, millis } from '../../events/contract/time.ts'
import type { StoredHeartbeat } from '../records/stored.ts'
import { type Series, type Span, seriesOf } from './series.ts'

/** With `missed: 'skip'`, an occurrence counts as missed once it is overdue by more than this. */
const MISSED_AFTER = MINUTE
const CHOICES = ['missed', 'overlap'] as const

export interface Skip extends Span {
  reason: 'overlap' | 'missed' | 'late'
}

/**
 * What a due heartbeat does now. `next` is the occurrence that it moves on to, which a one-shot does not have.
 * Every due occurrence before `next` is counted in either `skip` or `fire`.
 */
export interface FireDecision {
  skip?: Skip
  fire?: { scheduledFor: number; missed: number }
  next: number | undefined
}

export function overlapOf({ overlap, missed, recurrence }: Plan): NonNullable<Plan['overlap']> {
  if (!recurrence) return overlap === 'wait' ? 'wait' : 'allow'
  return overlap ?? (missed === 'all' ? 'wait' : 'skip')
}

export function untilOf({ until }: Plan): number {
  return until === undefined ? Number.POSITIVE_INFINITY : Date.parse(until)
}

/** The occurrences up to an instant that have been neither fired nor skipped. */
export function occurrencesUpTo({ plan, nextFor }: StoredHeartbeat, series: Series, instant: number): Span | undefined {
  const to = Math.min(instant, untilOf(plan))
  return nextFor <= to ? series.span(nextFor, to) : undefined
}

/**
 * Decides whether a due heartbeat fires, skips or waits. `busy` means that its previous run is unfinished.
 * The next occurrence is computed from the last one and not from `now`, so a late fire does not shift the schedule.
 */
export function decideFire(heartbeat: StoredHeartbeat, busy: boolean, now: number): FireDecision | 'wait' {
  const { plan, nextFor, offset = 0 } = heartbeat
  for (const policy of CHOICES)
    if (plan[policy] !== undefined && !policies.shape[policy].safeParse(plan[policy]).success)
      throw new Error(`its \`${policy}\` policy is unknown`)
  const series = plan.recurrence && seriesOf(plan.recurrence)
  const horizon = now - offset
  const due = (series && occurrencesUpTo(heartbeat, series, horizon)) ?? { count: 1, last: nextFor }
  const next = series?.next(due.last)
  const lateBefore = horizon - (plan.maxLateness === undefined ? Number.POSITIVE_INFINITY : millis(plan.maxLateness))
  const overlap = busy ? overlapOf(plan) : 'allow'

  if (due.last < lateBefore) return { skip: { ...due, reason: 'late' }, next }
  if (overlap === 'wait') return 'wait'
  if (overlap === 'skip') return { skip: { ...due, reason: 'overlap' }, next }
  if (!series || (plan.missed ?? 'once') === 'once')
    return { fire: { scheduledFor: due.last, missed: due.count - 1 }, next }

  if (plan.missed === 'skip') {
    if (horizon - due.last > MISSED_AFTER) return { skip: { ...due, reason: 'missed' }, next }
    const earlier = occurrencesUpTo(heartbeat, series, due.last - 1)
    return { skip: earlier && { ...earlier, reason: 'missed' }, fire: { scheduledFor: due.last, missed: 0 }, next }
  }

  const late = occurrencesUpTo(heartbeat, series, lateBefore - 1)
  const scheduledFor = late ? series.next(late.last) : nextFor
  return {
    skip: late && { ...late, reason: 'late' },
    fire: { scheduledFor, missed: 0 },
    next: series.next(scheduledFor),
  }
}

export function endReason({ plan, nextFor, fires = 0 }: StoredHeartbeat): 'until' | 'maxFires' | undefined {
  if (fires >= (plan.maxFires ?? Number.POSITIVE_INFINITY)) return 'maxFires'
  return nextFor > untilOf(plan) ? 'until' : undefined
}

/**
 * A recurrence's first occurrence that is not yet due. For a one-shot, its only occurrence, even if that is overdue.
 */
export function occurrenceAfter({ plan, nextFor, offset = 0 }: StoredHeartbeat, now: number): number {
  const instant = now - offset
  if (!plan.recurrence || nextFor > instant) return nextFor
  const series = seriesOf(plan.recurrence)
  return series.next(series.span(nextFor, instant).last)
}

/**
 * Up to `most` of a heartbeat's next due times.
 * The list stops at `until` or `maxFires`, or if the recurrence is unreadable.
 */
export function comingTimes(heartbeat: StoredHeartbeat, most: number): number[] {
  const { plan, offset = 0 } = heartbeat
  const times: number[] = []
  try {
    for (
      let { nextFor, fires = 0 } = heartbeat;
      times.length < most && !endReason({ ...heartbeat, nextFor, fires });
      fires++
    ) {
      times.push(nextFor + offset)
      if (!plan.recurrence) break
      nextFor = seriesOf(plan.recurrence).next(nextFor)
    }
  } catch {}
  return times
}
