import { quote } from '../../events/contract/errors.ts'
import type { Answer } from '../../events/contract/protocol.ts'
import { type Actor, requireSameUserAndBudget } from '../access/authority.ts'
import { requireOwnership } from '../access/isolation.ts'
import type { StoredHeartbeat } from '../records/stored.ts'
import { dueTime, heartbeatView } from '../records/views.ts'
import { hoursOf } from '../state/calendars.ts'
import { endIfOver, pause, saveHeartbeat, skipOverdue } from '../state/heartbeat-state.ts'
import { saveRun } from '../state/run-state.ts'
import { occurrenceAfter } from '../timing/fire-decision.ts'
import { place } from '../timing/placement.ts'
import type { Operation } from '../transaction/operation.ts'
import type { Turn } from '../transaction/turn.ts'
import { type CurrentHeartbeat, lockCurrentHeartbeat, noSuchHeartbeat } from './current-heartbeat.ts'

function* requireHeartbeat(
  turn: Turn,
  actor: Actor,
  id: string,
): Operation<CurrentHeartbeat & { current: StoredHeartbeat }> {
  const { current, ...rest } = yield* lockCurrentHeartbeat(turn, actor, id)
  if (!current) throw noSuchHeartbeat(id)
  // `lockCurrentHeartbeat` does not check a run whose schedules and cancels are dropped, but a pause is never dropped.
  requireOwnership(turn, actor, current, `Heartbeat ${quote(id)}`)
  return { current, ...rest }
}

/**
 * Pauses a heartbeat, and marks its unfinished runs as `paused`. A one-shot's record is deleted when it fires, so only
 * that mark remembers the pause: if the run publishes the id again, the new heartbeat starts out paused.
 */
export function* pauseHeartbeat(turn: Turn, actor: Actor, id: string): Operation<Answer<'admin.pause'>> {
  const { stored, runs, current } = yield* requireHeartbeat(turn, actor, id)
  if (current.state !== 'active' || actor.dismissed) return { outcome: 'unchanged', heartbeat: heartbeatView(current) }
  for (const run of runs) saveRun(turn, Object.assign(run, { paused: true }))
  if (stored) pause(turn, stored, actor.by, 'requested')
  else
    turn.logEvents(Object.assign(current, { state: 'paused' }), {
      type: 'HeartbeatPaused',
      by: actor.by,
      reason: 'requested',
    })
  return { outcome: 'paused', heartbeat: heartbeatView(current) }
}

/** Resumes a heartbeat. A recurrence skips what it missed while paused. An overdue one-shot fires. */
export function* resumeHeartbeat(turn: Turn, actor: Actor, id: string): Operation<Answer<'admin.resume'>> {
  const { stored, runs, current } = yield* requireHeartbeat(turn, actor, id)
  yield* requireSameUserAndBudget(turn, actor, current, 'resume heartbeats')
  if (current.state !== 'paused') return { outcome: 'unchanged', heartbeat: heartbeatView(current) }
  const nextFor = occurrenceAfter(current, turn.now)
  const hours = yield* hoursOf(turn, current)
  current.state = 'active'
  // An occurrence from before the pause may not have fired, because `spread` delayed it into the pause. The pause did
  // not log it as skipped, since it was not due yet, so log it now.
  skipOverdue(turn, current, current.pausedAt ?? Number.NEGATIVE_INFINITY)
  if (nextFor !== current.nextFor) current.isRescheduled = undefined
  Object.assign(current, { nextFor, failures: undefined, pausedAt: undefined, opensAt: undefined })
  place(current, hours, turn.now)
  if (dueTime(current) < turn.now) current.activeSince = turn.now
  for (const run of runs) saveRun(turn, Object.assign(run, { paused: undefined }))
  const ending = stored ? endIfOver(stored) : []
  if (stored) saveHeartbeat(turn, stored)
  const heartbeat = turn.logEvents(current, { type: 'HeartbeatResumed', by: actor.by, reason: 'requested' }, ...ending)
  return { outcome: 'resumed', heartbeat }
}
