import type { By, Delay } from '../../events/contract/events.ts'
import { iso } from '../../events/contract/time.ts'
import type { EventBody } from '../records/event-bodies.ts'
import type { StoredHeartbeat, StoredRun } from '../records/stored.ts'
import { dueTime } from '../records/views.ts'
import { delayOf, waitDelaying } from '../timing/delay.ts'
import { endReason, occurrencesUpTo, type Skip } from '../timing/fire-decision.ts'
import type { OpeningHours } from '../timing/opening-hours.ts'
import { place } from '../timing/placement.ts'
import { seriesOf } from '../timing/series.ts'
import { BY_SYSTEM, type Turn } from '../transaction/turn.ts'

type PauseReason = Extract<EventBody, { type: 'HeartbeatPaused' }>['reason']

/** Saves a heartbeat, and derives the indexed columns `wakeAt` and `keptSince` from its state. */
export function saveHeartbeat(turn: Turn, heartbeat: StoredHeartbeat): void {
  const { state, waiting, heldUntil, blocked } = heartbeat
  const wakeAt = waiting ? blocked?.recheckAt : (heldUntil ?? dueTime(heartbeat))
  heartbeat.wakeAt = state === 'active' ? wakeAt : undefined
  heartbeat.keptSince = state === 'ended' ? (heartbeat.keptSince ?? turn.now) : undefined
  turn.wakeBy(heartbeat.wakeAt)
  turn.records.put('heartbeats', heartbeat)
}

/**
 * Rebuilds the heartbeat that fired a run, as it was at that fire, from the copy in `run.origin`.
 * A run needs this when the stored heartbeat is gone, as a one-shot's is once it has fired.
 */
export function originOf(run: StoredRun): StoredHeartbeat | undefined {
  const { heartbeatId: id, origin, job, userId, workflowId, scope, headers, input, scheduledFor: nextFor } = run
  if (id === undefined || !origin) return undefined
  const state = run.paused ? 'paused' : 'active'
  return { ...origin, plan: { ...origin.plan, input }, id, job, userId, workflowId, scope, headers, state, nextFor }
}

/** Ends a heartbeat that has reached its `until` or `maxFires`, and returns the event that says so. */
export function endIfOver(heartbeat: StoredHeartbeat): EventBody[] {
  const reason = heartbeat.state === 'ended' ? undefined : endReason(heartbeat)
  if (!reason) return []
  heartbeat.state = 'ended'
  return [{ type: 'HeartbeatEnded', by: BY_SYSTEM, reason }]
}

/**
 * Advances a recurrence to `next`, and logs `events`.
 * A one-shot is removed, unless it reached `until` or `maxFires`: then it is kept in the state `ended`.
 */
export function moveOn(
  turn: Turn,
  heartbeat: StoredHeartbeat,
  next: number | undefined,
  events: EventBody[],
  hours: OpeningHours | undefined,
): void {
  heartbeat.nextFor = next ?? heartbeat.nextFor
  heartbeat.heldUntil = undefined
  heartbeat.waiting = undefined
  heartbeat.isRescheduled = undefined
  heartbeat.blocked = waitDelaying(heartbeat, heartbeat.nextFor)
  const ending = endIfOver(heartbeat)
  if (next !== undefined && !ending.length) place(heartbeat, hours, turn.now)
  turn.logEvents(heartbeat, ...events, ...ending)
  if (next === undefined && !ending.length) turn.records.remove('heartbeats', heartbeat.id)
  else saveHeartbeat(turn, heartbeat)
}

export function skipped({ last, count, reason }: Skip, delay: Delay): EventBody {
  return { type: 'HeartbeatSkipped', scheduledFor: iso(last), count, reason, ...delay }
}

export function pause(turn: Turn, heartbeat: StoredHeartbeat, by: By, reason: PauseReason): void {
  skipOverdue(turn, heartbeat)
  Object.assign(heartbeat, {
    state: 'paused',
    pausedAt: turn.now,
    waiting: undefined,
    blocked: undefined,
    heldUntil: undefined,
  })
  saveHeartbeat(turn, heartbeat)
  turn.logEvents(heartbeat, { type: 'HeartbeatPaused', by, reason })
}

/**
 * Records a recurrence's overdue occurrences as skipped.
 * It is called before a pause, a cancel or a change of time, which would otherwise drop them with no event.
 */
export function skipOverdue(turn: Turn, heartbeat: StoredHeartbeat, upTo = Number.POSITIVE_INFINITY): void {
  const { plan, state, opensAt = 0, offset = 0 } = heartbeat
  if (state !== 'active' || !plan.recurrence) return
  const end = Math.min(upTo, turn.now - offset)
  try {
    const series = seriesOf(plan.recurrence)
    for (const [reason, to] of [
      ['window', Math.min(end, opensAt - 1)],
      ['missed', end],
    ] as const) {
      const overdue = occurrencesUpTo(heartbeat, series, to)
      if (!overdue) continue
      const delay = delayOf(heartbeat, heartbeat.nextFor, overdue.last, [])
      heartbeat.nextFor = series.next(overdue.last)
      heartbeat.isRescheduled = undefined
      turn.logEvents(heartbeat, skipped({ ...overdue, reason }, delay))
    }
  } catch {
    // An unreadable recurrence has no occurrences to record, and pausing or cancelling it must still work.
  }
}

/** Counts a failed run or a refused fire towards `pauseAfterFailures`. */
export function countFailure(turn: Turn, heartbeat: StoredHeartbeat): void {
  const limit = heartbeat.plan.pauseAfterFailures
  if (limit === undefined || heartbeat.state !== 'active') return
  heartbeat.failures = (heartbeat.failures ?? 0) + 1
  if (heartbeat.failures >= limit) pause(turn, heartbeat, BY_SYSTEM, 'failures')
  else saveHeartbeat(turn, heartbeat)
}
