import type { StoredRun } from '../records/stored.ts'
import { acquireConversationLock } from '../state/conversation-lock.ts'
import type { Operation } from '../transaction/operation.ts'
import type { Turn } from '../transaction/turn.ts'
import { gateOf, roomUnderLimit } from './ready-runs.ts'

// When a lease expires, its worker may only have been blocked or cut off. So the run goes back in the queue, but keeps
// the lease as `lapsed` until another worker confirms that it is starting the run. Until then the first worker can
// still finish the run, or take it back, and the run need not execute twice.

/** Makes a run's lapsed lease its current one again, in place of any lease under which it has not started. */
export function* restoreLease(turn: Turn, run: StoredRun): Operation {
  if (!run.lapsed) return
  const { startedAt, ...lease } = run.lapsed
  if (run.state === 'pending') {
    yield* acquireConversationLock(turn, run)
    run.gate = gateOf(yield* turn.records.read('jobs', run.job))
    run.attempts++
  }
  const losses = (run.losses ?? 1) - 1 || undefined
  Object.assign(run, { state: 'running', lease, lapsed: undefined, startedAt, losses })
}

/** Whether a run with a lapsed lease may go on executing: no other run has taken its conversation or its job's room. */
export function* mayResume(turn: Turn, run: StoredRun): Operation<boolean> {
  if (run.state === 'running') return true
  if ((yield* roomUnderLimit(turn, run.job)) <= 0) return false
  run.gate = yield* acquireConversationLock(turn, run)
  return run.gate === undefined
}
