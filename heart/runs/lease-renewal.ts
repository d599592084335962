import type { Answer, Checked } from '../../events/contract/protocol.ts'
import type { Credentials } from '../../events/contract/requests.ts'
import { findLeased } from '../access/authority.ts'
import type { StoredLease, StoredRun, StoredWorker } from '../records/stored.ts'
import { endCancelled } from '../state/run-endings.ts'
import { saveRun } from '../state/run-state.ts'
import type { Operation } from '../transaction/operation.ts'
import type { Turn } from '../transaction/turn.ts'
import { askToAbort } from './cancel-run.ts'
import { mayResume, restoreLease } from './lapsed-lease.ts'
import { endAbortedAttempt } from './settle.ts'
import { saveWorker } from './workers.ts'

/** Extends a worker's leases, and replies with the runs whose leases it has lost. */
export function* renew(
  turn: Turn,
  { worker: id, runs, waiting, abandoned }: Checked<'work.renew'>,
): Operation<Answer<'work.renew'>> {
  const worker = yield* turn.records.lock('workers', id)
  if (worker) saveWorker(turn, { ...worker, abandoned })
  const lost: string[] = []
  for (const [index, credentials] of [...runs, ...waiting].entries()) {
    if (!(yield* renewLease(turn, worker, credentials, { isActive: index < runs.length }))) lost.push(credentials.id)
  }
  return { known: worker !== undefined, lost }
}

/** Returns whether the worker still holds the run. */
function* renewLease(
  turn: Turn,
  worker: StoredWorker | undefined,
  credentials: Credentials,
  { isActive }: { isActive: boolean },
): Operation<boolean> {
  const run = yield* findLeased(turn, credentials)
  if (!run) return false
  if (run.lapsed?.token === credentials.lease) {
    // A worker that does not resume gives up the older lease as soon as it gets a newer one.
    const isReplaced = run.lease?.worker === run.lapsed.worker && !worker?.resumes
    if (isReplaced || !(yield* mayResume(turn, run))) {
      if (isActive) run.lapsed = undefined
      saveRun(turn, run)
      return false
    }
    restoreLease(run)
  }
  const { lease } = run
  if (lease && run.cancelled && !(yield* keepsCancelled(turn, worker, run, lease))) return false
  // A lease that only waits for an aborted handler is not extended.
  if (lease && !lease.ending) lease.expiresAt = turn.now + lease.length
  if (lease && isActive) {
    lease.unconfirmed = undefined
    run.lapsed = undefined
  }
  saveRun(turn, run)
  return true
}

/**
 * Whether a worker keeps the lease of a cancelled run. It does if it will learn of the cancel from `work.cancelled`,
 * and then report when the handler has returned. A worker that does not `resume` is too old to ask, and only aborts a
 * run whose lease is lost.
 */
function* keepsCancelled(
  turn: Turn,
  worker: StoredWorker | undefined,
  run: StoredRun,
  lease: StoredLease,
): Operation<boolean> {
  if (lease.ending) return Boolean(worker?.resumes)
  if (worker?.resumes && !lease.unconfirmed) {
    yield* askToAbort(turn, run, lease)
    return true
  }
  // Under an unconfirmed lease the run has not started, and now never will.
  yield* lease.unconfirmed ? endCancelled(turn, run) : endAbortedAttempt(turn, run, { outcome: 'handed-back' })
  return false
}
