import { type Plan, policies } from '../../events/contract/plan.ts'
import { DAY, END_OF_TIME, MINUTE, millis } from '../../events/contract/time.ts'
import type { StoredHeartbeat } from '../records/stored.ts'
import { type Outage, outagesDelaying, waitDelaying } from './delay.ts'
import { type Series, type Span, seriesOf } from './series.ts'

/** With `missed: 'skip'`, an occurrence counts as missed once it is overdue by more than this. */
const MISSED_AFTER = MINUTE
/** Counting a cron pattern's occurrences over more than this takes milliseconds the first time, not microseconds. */
const LONG_COUNT = 31 * DAY
const LONG_COUNTS_AT_ONCE = 8
const CHOICES = ['missed', 'overlap'] as const

export interface Skip extends Span {
  reason: 'overlap' | 'missed' | 'late' | 'window'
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

/** No occurrence is later than this. A rule that has reached its COUNT or UNTIL gives one beyond the end of time. */
export function untilOf({ until }: Plan): number {
  return until === undefined ? END_OF_TIME : Date.parse(until)
}

/** The occurrences up to an instant that have been neither fired nor skipped. */
export function occurrencesUpTo({ plan, nextFor }: StoredHeartbeat, series: Series, instant: number): Span | undefined {
  const to = Math.min(instant, untilOf(plan))
  return nextFor <= to ? series.span(nextFor, to) : undefined
}

/** What a due heartbeat has to reckon with. `busy` means that its previous run is unfinished. */
export interface Circumstances {
  now: number
  busy: boolean
  outages: Outage[]
}

/** The occurrences that are due by `dueBy`, and what `overlap` does with them. `go` leaves them to `missed`. */
interface Stretch {
  dueBy: number
  verdict: 'go' | 'wait' | 'overlap' | 'missed'
}

/**
 * The leading stretch of a heartbeat's overdue occurrences that share a fate.
 *
 * `overlap: 'skip'` only skips what fell due while a Heart ran. During an outage no worker can report that a run has
 * ended, so what fell due then is missed, and its catch-up waits for the run. Occurrences that fall due during that
 * wait do overlap. They are skipped after the catch-up, so that events account for occurrences in order.
 */
function leadingStretch(heartbeat: StoredHeartbeat, { now, busy, outages }: Circumstances): Stretch {
  const { plan, nextFor } = heartbeat
  const overlap = overlapOf(plan)
  const wait = waitDelaying(heartbeat, nextFor)
  if (overlap !== 'skip' || !(busy || wait)) return { dueBy: now, verdict: busy && overlap === 'wait' ? 'wait' : 'go' }
  const outage = outagesDelaying(heartbeat, nextFor, outages).at(-1)
  if (!outage) return { dueBy: Math.min(now, wait?.at ?? now), verdict: 'overlap' }
  return { dueBy: Math.min(now, outage.to - 1), verdict: !busy ? 'go' : plan.missed === 'skip' ? 'missed' : 'wait' }
}

/**
 * Decides whether a due heartbeat fires, skips or waits. It only counts the occurrences that it decides, so catching up
 * one at a time takes linear time.
 * The next occurrence is computed from the last one and not from `now`, so a late fire does not shift the schedule.
 */
export function decideFire(heartbeat: StoredHeartbeat, circumstances: Circumstances): FireDecision | 'wait' {
  const { plan, nextFor, offset = 0 } = heartbeat
  for (const policy of CHOICES)
    if (plan[policy] !== undefined && !policies.shape[policy].safeParse(plan[policy]).success)
      throw new Error(`its \`${policy}\` policy is unknown`)
  const { dueBy, verdict } = leadingStretch(heartbeat, circumstances)
  const horizon = circumstances.now - offset
  const lateBefore = horizon - (plan.maxLateness === undefined ? Number.POSITIVE_INFINITY : millis(plan.maxLateness))
  if (!plan.recurrence) {
    if (nextFor < lateBefore) return { skip: { count: 1, last: nextFor, reason: 'late' }, next: undefined }
    return verdict === 'wait' ? 'wait' : { fire: { scheduledFor: nextFor, missed: 0 }, next: undefined }
  }

  const series = seriesOf(plan.recurrence)
  const end = Math.max(nextFor, Math.min(dueBy - offset, untilOf(plan)))
  const skipAll = (reason: Skip['reason']): FireDecision => ({
    skip: { ...series.span(nextFor, end), reason },
    next: series.after(nextFor, end),
  })
  const firstInTime = series.after(nextFor, lateBefore - 1)
  if (firstInTime > end) return skipAll('late')
  if (verdict === 'wait') return 'wait'
  if (verdict !== 'go') return skipAll(verdict)

  /** Fires one occurrence, and skips those before it. */
  const fireOnly = (scheduledFor: number, reason: Skip['reason']): FireDecision => ({
    skip: scheduledFor > nextFor ? { ...series.span(nextFor, scheduledFor - 1), reason } : undefined,
    fire: { scheduledFor, missed: 0 },
    next: series.next(scheduledFor),
  })
  if (plan.missed === 'all') return fireOnly(firstInTime, 'late')
  const { count, last } = series.span(nextFor, end)
  if (plan.missed === 'skip') return horizon - last > MISSED_AFTER ? skipAll('missed') : fireOnly(last, 'missed')
  return { fire: { scheduledFor: last, missed: count - 1 }, next: series.next(last) }
}

/**
 * The due heartbeats to decide in one turn. Of those that are long overdue, it takes only a few different cron
 * patterns and rules, so that counting their occurrences does not hold up everything else.
 */
export function withFewLongCounts(due: StoredHeartbeat[], now: number): StoredHeartbeat[] {
  const taken = new Set<string>()
  return due.filter(({ plan: { recurrence }, nextFor }) => {
    // `Object` lets a damaged recurrence through, for `decideFire` to refuse.
    if (nextFor > now - LONG_COUNT || !('timeZone' in Object(recurrence))) return true
    const key = JSON.stringify(recurrence)
    if (taken.size < LONG_COUNTS_AT_ONCE) taken.add(key)
    return taken.has(key)
  })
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
  return !plan.recurrence || nextFor > instant ? nextFor : seriesOf(plan.recurrence).after(nextFor, instant)
}
