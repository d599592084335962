import { failureOf } from '../../events/contract/errors.ts'
import type { RunError } from '../../events/contract/records.ts'
import { iso } from '../../events/contract/time.ts'
import type { Refusal } from '../access/door.ts'
import type { JobEventBody } from '../records/event-bodies.ts'
import type { StoredHeartbeat, StoredRun } from '../records/stored.ts'
import type { Operation } from '../transaction/operation.ts'
import type { Turn } from '../transaction/turn.ts'
import { releaseConversationLock } from './conversation-lock.ts'
import { countFailure, saveHeartbeat } from './heartbeat-state.ts'

export const DISMISSED: RunError = { message: 'Cancelled with its workflow, or because its user was removed.' }
export const TOO_LATE: RunError = { message: 'Cancelled as late: no worker took it within maxLateness.' }

/** Saves a run, and derives the indexed columns `readyAt`, `wakeAt`, `keptSince` and `openFor` from its state. */
export function saveRun(turn: Turn, run: StoredRun): void {
  const { state } = run
  const pending = state === 'pending'
  run.readyAt = pending && run.gate === undefined ? run.dueAt : undefined
  run.wakeAt = pending && run.deadline !== undefined ? run.deadline + 1 : run.lease?.expiresAt
  run.keptSince = state === 'completed' || state === 'cancelled' ? (run.keptSince ?? run.endedAt) : undefined
  run.openFor = pending || state === 'running' ? run.heartbeatId : undefined
  turn.wakeBy(run.wakeAt)
  turn.readyBy(run.readyAt)
  turn.records.put('runs', run)
  turn.openRuns.note(run)
}

/** The run that a heartbeat submits for an occurrence. */
export function runOf(turn: Turn, heartbeat: StoredHeartbeat, scheduledFor: number, dueAt: number): StoredRun {
  const { id: heartbeatId, job, userId, workflowId, scope, plan, anchor, fires, failures, declaredBy } = heartbeat
  return {
    id: turn.newId(),
    job,
    userId,
    workflowId,
    heartbeatId,
    state: 'pending',
    scope,
    input: plan.input,
    conversationId: plan.conversationId,
    origin: { plan: { ...plan, input: undefined }, anchor, fires, failures, declaredBy },
    createdAt: turn.now,
    scheduledFor,
    dueAt,
    attempts: 0,
  }
}

/** Saves a run in the state `failed` after the door refused it, so that `retryRun` can submit it later. */
export function saveRefusedRun(turn: Turn, run: StoredRun, refusal: Refusal): void {
  const error = failureOf(refusal)
  saveRun(turn, Object.assign(run, { state: 'failed', refused: true, error, endedAt: turn.now, deadline: undefined }))
  turn.reportJobEvent(run, { type: 'JobFailed', error })
}

/** Clears a run's lease and gate, and releases its conversation's lock, so that the runs waiting for it can start. */
function* release(turn: Turn, run: StoredRun): Operation {
  if (run.gate !== undefined) turn.readyBy(turn.now)
  run.lease = undefined
  run.gate = undefined
  saveRun(turn, run)
  if (run.conversationId === undefined) return
  for (const next of yield* releaseConversationLock(turn, run)) {
    next.gate = undefined
    saveRun(turn, next)
  }
}

type Retrying = Omit<Extract<JobEventBody, { type: 'JobRetrying' }>, 'type' | 'retryAt'>

/** Puts a running run back in the queue. The attempt only counts towards the retry limit if the reason is `error`. */
export function* requeue(turn: Turn, run: StoredRun, dueAt: number, why: Retrying): Operation {
  if (run.dismissed) return yield* endRun(turn, run, 'cancelled', DISMISSED)
  turn.reportJobEvent(run, { type: 'JobRetrying', retryAt: iso(dueAt), ...why })
  if (why.reason === 'error') run.error = why.error
  else run.attempts--
  run.state = 'pending'
  run.dueAt = dueAt
  yield* release(turn, run)
}

/** Ends a run as completed, failed or cancelled. Every run that has been pending or running ends through here. */
export function* endRun(
  turn: Turn,
  run: StoredRun,
  state: 'completed' | 'failed' | 'cancelled',
  error?: RunError,
): Operation {
  const duration = run.lease && run.startedAt !== undefined ? Math.max(0, turn.now - run.startedAt) : undefined
  if (state === 'completed') turn.reportJobEvent(run, { type: 'JobCompleted', duration })
  if (state === 'failed' && error) turn.reportJobEvent(run, { type: 'JobFailed', error, duration })
  run.state = state
  run.error = error
  run.endedAt = turn.now
  run.lapsed = undefined
  yield* release(turn, run)
  if (run.awaited || run.origin?.plan.pauseAfterFailures) yield* updateHeartbeatAfter(turn, run)
}

/** Wakes a heartbeat that was waiting for this run, and updates its count of failures in a row. */
function* updateHeartbeatAfter(turn: Turn, run: StoredRun): Operation {
  const heartbeat = yield* turn.records.lock('heartbeats', run.heartbeatId ?? '')
  if (!heartbeat) return
  heartbeat.waiting = undefined
  if (run.state === 'completed' && !run.superseded) heartbeat.failures = undefined
  saveHeartbeat(turn, heartbeat)
  if (run.state === 'failed' && !run.superseded) countFailure(turn, heartbeat)
}
