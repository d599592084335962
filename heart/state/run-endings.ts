import { failureOf, shorten } from '../../events/contract/errors.ts'
import type { RunError } from '../../events/contract/records.ts'
import { iso } from '../../events/contract/time.ts'
import { clearingOf, clearingsOf } from '../access/clearings.ts'
import type { Refusal } from '../access/door.ts'
import type { JobEventBody } from '../records/event-bodies.ts'
import type { StoredRun } from '../records/stored.ts'
import { waitViews } from '../records/views.ts'
import type { Operation } from '../transaction/operation.ts'
import type { Turn } from '../transaction/turn.ts'
import { countFailure, saveHeartbeat } from './heartbeat-state.ts'
import { totalsOf } from './journal.ts'
import { onFailureOf, saveOnFailureRun } from './on-failure.ts'
import { saveRun } from './run-state.ts'
import { endDueWaits, reportToCaller } from './waits.ts'

export const DISMISSED: RunError = { message: 'Cancelled with its workflow, or because its user was removed.' }
export const CANCELLED: RunError = { message: 'Cancelled by request.' }
export const TOO_LATE: RunError = { message: 'Cancelled as late: no worker took it within maxLateness.' }

const FAILED_ATTEMPTS_KEPT = 10
const FAILED_ATTEMPT_MESSAGE_LENGTH = 500
const WAITS_IN_EVENT = 20

/** Saves a run in the state `failed` after the door refused it, so that `retryRun` can submit it later. */
export function saveRefusedRun(turn: Turn, run: StoredRun, refusal: Refusal): void {
  const error = failureOf(refusal)
  // `refused` makes `retryRun` count the run against its budget, which the run of an `onFailure` job never uses.
  const refused = run.failedRunId === undefined || undefined
  saveRun(turn, Object.assign(run, { state: 'failed', refused, error, endedAt: turn.now, deadline: undefined }))
  turn.reportJobEvent(run, { type: 'JobFailed', error })
  // The door has loaded the run's job, but not its `onFailure` job, so checking that one is left to the next scan.
  const job = onFailureOf(run, turn.records.loaded('jobs', run.job))
  if (job !== undefined) saveOnFailureRun(turn, run, { job, error, unadmitted: true })
}

/** Publishes `JobCancelled`. `error` is the run's, and says why it was cancelled. */
export function reportCancelled(turn: Turn, run: StoredRun, error: RunError | undefined, duration?: number): void {
  const reason = error === TOO_LATE ? 'late' : error === DISMISSED ? 'dismissed' : 'requested'
  // One turn may cancel very many runs, and keeps its events until the commit. So they must not hold the inputs.
  turn.reportJobEvent({ ...run, input: undefined }, { type: 'JobCancelled', reason, duration })
}

/** Whether a run gets no further attempt, because its workflow was cancelled or its user removed while it executed. */
function endsDismissed({ dismissed, revived }: StoredRun): boolean {
  return Boolean(dismissed && !revived)
}

/** Ends a run that has been marked as `cancelled` or `dismissed`. */
export function endCancelled(turn: Turn, run: StoredRun): Operation {
  return endRun(turn, run, 'cancelled', endsDismissed(run) ? DISMISSED : CANCELLED)
}

type Retrying = Omit<Extract<JobEventBody, { type: 'JobRetrying' }>, 'type' | 'retryAt'>

/** Puts a running run back in the queue. The attempt only counts towards the retry limit if the reason is `error`. */
export function* requeue(turn: Turn, run: StoredRun, dueAt: number, why: Retrying): Operation {
  if (endsDismissed(run) || run.cancelled) return yield* endCancelled(turn, run)
  turn.reportJobEvent(run, { type: 'JobRetrying', retryAt: iso(dueAt), ...why })
  if (why.reason === 'error') run.error = why.error
  else run.attempts--
  run.postponed = why.reason === 'retry-after' || undefined
  run.state = 'pending'
  run.dueAt = dueAt
  run.lease = undefined
  saveRun(turn, run)
}

/**
 * Takes a running run off its worker until one of its waits ends. That uses no attempt. `seen` is how many entries of
 * the journal the handler knew: if a wait has ended since, the run is due again at once.
 */
export function* suspend(turn: Turn, run: StoredRun, seen: number, duration: number): Operation {
  if (endsDismissed(run) || run.cancelled) return yield* endCancelled(turn, run)
  turn.reportJobEvent(run, { type: 'JobWaiting', waiting: waitViews(run, WAITS_IN_EVENT), duration })
  endDueWaits(turn, run)
  run.suspended = run.waits && seen === totalsOf(run).length ? run.lease?.token : undefined
  // Lost leases count against a run that may be crashing its workers. This one has got further, and may live for months.
  Object.assign(run, { state: 'pending', dueAt: turn.now, lease: undefined, lapsed: undefined, losses: undefined })
  run.postponed = true
  run.attempts--
  saveRun(turn, run)
}

export function noteFailedAttempt({ now }: Turn, run: StoredRun, { message }: RunError): void {
  const failed = { attempt: run.attempts, at: now, message: shorten(message, FAILED_ATTEMPT_MESSAGE_LENGTH) }
  run.failedAttempts = [...(run.failedAttempts ?? []), failed].slice(-FAILED_ATTEMPTS_KEPT)
}

/** Ends a run as completed, failed or cancelled. Every run that has been pending or running ends through here. */
export function* endRun(
  turn: Turn,
  run: StoredRun,
  state: 'completed' | 'failed' | 'cancelled',
  error?: RunError,
): Operation {
  if (run.cancelled && state !== 'cancelled') return yield* endCancelled(turn, run)
  const duration = run.lease && run.startedAt !== undefined ? Math.max(0, turn.now - run.startedAt) : undefined
  if (state === 'completed') turn.reportJobEvent(run, { type: 'JobCompleted', duration })
  if (state === 'failed' && error) turn.reportJobEvent(run, { type: 'JobFailed', error, duration })
  if (state === 'cancelled') reportCancelled(turn, run, error, duration)
  run.state = state
  run.error = error
  run.endedAt = turn.now
  run.lapsed = undefined
  run.lease = undefined
  // A failed run may be retried, so its waits go on.
  if (state !== 'failed') run.waits = undefined
  saveRun(turn, run)
  if (run.isCalled) yield* reportToCaller(turn, run)
  if (run.awaited || run.origin?.plan.pauseAfterFailures) yield* updateHeartbeatAfter(turn, run)
  if (state === 'failed' && error) yield* enqueueOnFailure(turn, run, error)
}

function* enqueueOnFailure(turn: Turn, failed: StoredRun, error: RunError): Operation {
  const job = onFailureOf(failed, yield* turn.records.read('jobs', failed.job))
  if (job === undefined) return
  // The job may have been forgotten or made recurring since it was named. The door then refuses the run, visibly.
  const declared = yield* turn.records.read('jobs', job)
  const unadmitted = Boolean(turn.settings.admit || !declared || declared.recurring)
  saveOnFailureRun(turn, failed, { job, error, unadmitted })
}

/** Wakes a heartbeat that was waiting for this run, and updates its count of failures in a row. */
function* updateHeartbeatAfter(turn: Turn, run: StoredRun): Operation {
  const id = run.heartbeatId ?? ''
  // A batch that is removing the heartbeat has locked it, and waits for this run. So look before locking.
  const seen = clearingsOf(turn).unfinished.length ? yield* turn.records.read('heartbeats', id) : undefined
  const heartbeat = seen && clearingOf(turn, seen) ? undefined : yield* turn.records.lock('heartbeats', id)
  if (!heartbeat) return
  heartbeat.waiting = undefined
  if (run.state === 'completed' && !run.superseded) heartbeat.failures = undefined
  saveHeartbeat(turn, heartbeat)
  if (run.state === 'failed' && !run.superseded) countFailure(turn, heartbeat)
}
