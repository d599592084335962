import { Queues } from '../queues/queues.ts'
import type { StoredRun } from '../records/stored.ts'
import type { Operation } from '../transaction/operation.ts'
import type { Turn } from '../transaction/turn.ts'

// When a lease expires, its worker may only have been blocked or cut off. So the run goes back in the queue, but keeps
// the lease as `lapsed` until another worker confirms that it is starting the run. Until then the first worker can
// still finish the run, or take it back, and the run need not execute twice.

/** Makes a run's lapsed lease its current one again, in place of any lease under which it has not started. */
export function restoreLease(run: StoredRun): void {
  if (!run.lapsed) return
  const { startedAt, ...lease } = run.lapsed
  if (run.state === 'pending') run.attempts++
  const losses = (run.losses ?? 1) - 1 || undefined
  Object.assign(run, { state: 'running', lease, lapsed: undefined, startedAt, losses })
}

/** Whether a run with a lapsed lease may go on executing: no other run has taken its conversation, or its slot under a limit. */
export function* mayResume(turn: Turn, run: StoredRun): Operation<boolean> {
  if (run.state === 'running') return true
  const queues = new Queues(turn)
  yield* queues.update([run.job])
  const { job, key, conversation } = yield* queues.of(run)
  const isFree = job.allowance.hasFreeSlot && key.allowance.hasFreeSlot && !conversation?.isTaken
  yield* queues.update()
  queues.save()
  return isFree
}
