import type { Plan } from '../../events/contract/plan.ts'
import { millis } from '../../events/contract/time.ts'
import type { RunHeaders, Scope } from '../../events/contract/values.ts'
import { fractionOf } from '../../events/runtime/ids.ts'
import type { StoredHeartbeat } from '../records/stored.ts'
import { dueTime } from '../records/views.ts'
import { endReason, occurrenceAfter } from './fire-decision.ts'
import { defers } from './placement.ts'
import { sameRecurrence, seriesOf } from './series.ts'

/** A request to schedule a heartbeat, after its user, scope and workflow have been worked out. */
export interface ScheduleIntent {
  id: string
  job: string
  plan: Plan
  userId: string
  scope: Scope
  headers?: RunHeaders | undefined
  workflowId: string
  declaredBy?: string | undefined
  /**
   * Who schedules: code outside any run, a run fired from this id (through `publish` or `reschedule`), or another run.
   */
  source: 'outside' | 'own-run' | 'reschedule' | 'other-run'
  /** When the request was made. `after` counts from this time. */
  at: number
}

export function startOf({ runAt, after }: Pick<Plan, 'runAt' | 'after'>, at: number): number | undefined {
  if (runAt !== undefined) return Date.parse(runAt)
  return after === undefined ? undefined : at + millis(after)
}

/**
 * Computes the heartbeat to store for a schedule request.
 *
 * `previous` is the heartbeat that had this id until now. The new one may inherit its pause, its counts and its due
 * time. A one-shot that has fired still counts as `previous` until its run ends, although its record is deleted.
 *
 * The result's `keepsTime` is true if the due time was inherited, as when startup code publishes an unchanged
 * recurrence again.
 */
export function decideSchedule(
  intent: ScheduleIntent,
  previous: StoredHeartbeat | undefined,
  now: number,
): { heartbeat: StoredHeartbeat; keepsTime: boolean } {
  const { id, job, plan, userId, scope, workflowId, declaredBy, source, at } = intent
  const start = startOf(plan, at)
  const anchor = source === 'reschedule' ? previous?.anchor : plan.runAt === undefined ? undefined : start
  const unchanged =
    previous !== undefined &&
    source !== 'reschedule' &&
    previous.anchor === anchor &&
    sameRecurrence(previous.plan.recurrence, plan.recurrence)
  // An unchanged recurrence keeps its next due time if it is published from outside a run. It also does if a run
  // publishes it with the same `runAt` (the `anchor`), because restarting from there would repeat past occurrences.
  const keepsTime = unchanged && (source === 'outside' || anchor !== undefined) && Boolean(plan.recurrence)
  const continues = unchanged || source === 'reschedule' || source === 'own-run'

  const first = (): number => (plan.recurrence ? seriesOf(plan.recurrence).first(start, at) : (start ?? at))
  const heartbeat: StoredHeartbeat = {
    id,
    job,
    userId,
    workflowId,
    state: previous?.state === 'paused' ? 'paused' : 'active',
    scope,
    headers: intent.headers,
    plan,
    anchor,
    nextFor: keepsTime ? previous.nextFor : first(),
    offset: plan.spread ? Math.floor(fractionOf(id) * millis(plan.spread)) : undefined,
    fires: continues ? previous?.fires : undefined,
    failures: continues ? previous?.failures : undefined,
    declaredBy,
    pausedAt: keepsTime ? previous.pausedAt : undefined,
    blocked: keepsTime ? previous.blocked : undefined,
    activeSince: keepsTime ? previous.activeSince : undefined,
  }
  if (plan.window) {
    heartbeat.opensAt = keepsTime ? previous.opensAt : undefined
    heartbeat.isHeldUp = keepsTime ? previous.isHeldUp : undefined
    heartbeat.isRescheduled = keepsTime ? previous.isRescheduled : source === 'reschedule' || undefined
  }
  if (keepsTime && (!plan.window || defers(heartbeat))) heartbeat.nextFor = firstNotSkipped(previous, now)
  if (!keepsTime && dueTime(heartbeat) < now) heartbeat.activeSince = now
  if (previous?.state === 'ended' && continues) {
    if (endReason(heartbeat)) heartbeat.state = 'ended'
    else if (keepsTime) heartbeat.nextFor = occurrenceAfter(heartbeat, now)
  }
  return { heartbeat, keepsTime }
}

/** The first occurrence that a heartbeat's window has not skipped by now. Those before it stay skipped without that window. */
function firstNotSkipped(heartbeat: StoredHeartbeat, now: number): number {
  const { state, nextFor, opensAt, isHeldUp, offset = 0 } = heartbeat
  if (state !== 'active' || opensAt === undefined || isHeldUp || defers(heartbeat)) return nextFor
  return occurrenceAfter(heartbeat, Math.min(now, opensAt - 1 + offset))
}
