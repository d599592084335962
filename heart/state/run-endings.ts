import { failureOf } from '../../events/contract/errors.ts'
import type { RunError } from '../../events/contract/records.ts'
import { iso } from '../../events/contract/time.ts'
import type { Refusal } from '../access/door.ts'
import type { JobEventBody } from '../records/event-bodies.ts'
import type { StoredRun } from '../records/stored.ts'
import type { Operation } from '../transaction/operation.ts'
import type { Turn } from '../transaction/turn.ts'
import { countFailure, saveHeartbeat } from './heartbeat-state.ts'
import { release, saveRun } from './run-state.ts'

export const DISMISSED: RunError = { message: 'Cancelled with its workflow, or because its user was removed.' }
export const CANCELLED: RunError = { message: 'Cancelled by request.' }
export const TOO_LATE: RunError = { message: 'Cancelled as late: no worker took it within maxLateness.' }

/** Saves a run in the state `failed` after the door refused it, so that `retryRun` can submit it later. */
export function saveRefusedRun(turn: Turn, run: StoredRun, refusal: Refusal): void {
  const error = failureOf(refusal)
  saveRun(turn, Object.assign(run, { state: 'failed', refused: true, error, endedAt: turn.now, deadline: undefined }))
  turn.reportJobEvent(run, { type: 'JobFailed', error })
}

type Retrying = Omit<Extract<JobEventBody, { type: 'JobRetrying' }>, 'type' | 'retryAt'>

/** Puts a running run back in the queue. The attempt only counts towards the retry limit if the reason is `error`. */
export function* requeue(turn: Turn, run: StoredRun, dueAt: number, why: Retrying): Operation {
  if (run.dismissed) return yield* endRun(turn, run, 'cancelled', DISMISSED)
  if (run.cancelled) return yield* endRun(turn, run, 'cancelled', CANCELLED)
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
  if (run.cancelled && state !== 'cancelled') return yield* endRun(turn, run, 'cancelled', CANCELLED)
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
