import { type Failure, failureOf, messageOf } from '../../events/contract/errors.ts'
import type { Delay } from '../../events/contract/events.ts'
import { iso } from '../../events/contract/time.ts'
import type { Refusal } from '../access/door.ts'
import type { EventBody } from '../records/event-bodies.ts'
import type { StoredHeartbeat, StoredRun } from '../records/stored.ts'
import { countFailure, moveOn, pause, saveHeartbeat } from '../state/heartbeat-state.ts'
import { saveRefusedRun } from '../state/run-endings.ts'
import type { OpeningHours } from '../timing/opening-hours.ts'
import { jitterShare, retryDelay } from '../timing/retry-delay.ts'
import type { Operation } from '../transaction/operation.ts'
import { BY_SYSTEM, type Turn } from '../transaction/turn.ts'

/** The fields that `HeartbeatFired` and `HeartbeatFireFailed` share. */
export type FireFields = Delay & { scheduledFor: string; missed: number; lateness?: number }

interface RefusedFire {
  next: number | undefined
  events: EventBody[]
  fired: FireFields
  run: StoredRun
  refusal: Refusal
  hours: OpeningHours | undefined
}

/**
 * Handles a fire that the door refused. A recurrence moves on to its next occurrence.
 * A one-shot is tried again later if `admit` gave no answer, and is otherwise kept as a failed run.
 */
export function* refuse(
  turn: Turn,
  heartbeat: StoredHeartbeat,
  { next, events, fired, run, refusal, hours }: RefusedFire,
): Operation {
  const failed = fireFailed(turn, heartbeat, fired, failureOf(refusal))
  if (next !== undefined) {
    moveOn(turn, heartbeat, next, [...events, failed], hours)
    if (refusal.code !== 'BUDGET_EXHAUSTED') countFailure(turn, heartbeat)
    else if (heartbeat.state === 'active') pause(turn, heartbeat, BY_SYSTEM, 'budget')
    return
  }
  const silences = (heartbeat.silences ?? 0) + 1
  const policy = (yield* turn.records.read('jobs', heartbeat.job))?.retry
  const share = jitterShare(heartbeat.id, silences)
  const delay = refusal.unanswered ? retryDelay(policy, silences, false, share) : undefined
  if (delay === undefined) {
    saveRefusedRun(turn, run, refusal)
    moveOn(turn, heartbeat, undefined, [{ ...failed, jobId: run.id }], hours)
  } else {
    saveHeartbeat(turn, Object.assign(heartbeat, { silences, heldUntil: turn.now + delay }))
    turn.logEvents(heartbeat, { ...failed, willRetry: true })
  }
}

/** Pauses a heartbeat whose stored data or recurrence cannot be read, so that it does not block the others. */
export function pauseUnreadable(turn: Turn, heartbeat: StoredHeartbeat, error: unknown): void {
  const message = `The stored heartbeat cannot be read (${messageOf(error)}). Publish it again, then resume it.`
  const fired = { scheduledFor: iso(heartbeat.nextFor), missed: 0 }
  turn.logEvents(heartbeat, fireFailed(turn, heartbeat, fired, { code: 'VALIDATION_FAILED', message }))
  pause(turn, heartbeat, BY_SYSTEM, 'unreadable')
}

function fireFailed(
  turn: Turn,
  { id: heartbeatId, job }: StoredHeartbeat,
  fired: FireFields,
  failure: Failure,
): Extract<EventBody, { type: 'HeartbeatFireFailed' }> {
  turn.afterCommit.push(() => turn.settings.logger.warn({ heartbeatId, job, failure }, 'A heartbeat could not fire'))
  return { type: 'HeartbeatFireFailed', ...fired, failure, willRetry: false }
}
