import { keyText, type OpenWait, type WaitOutcome } from '../../events/contract/journal.ts'
import { bytesOf } from '../../events/contract/oversized.ts'
import { clearingOf } from '../access/clearings.ts'
import type { StoredRun } from '../records/stored.ts'
import { runView } from '../records/views.ts'
import type { Operation } from '../transaction/operation.ts'
import type { Turn } from '../transaction/turn.ts'
import { appendEntry, hasRoomFor } from './journal.ts'

// A wait ends in the commit that brings its message, ends its child or finds its time up, under the lock of the waiting
// run. Suspending takes the same lock, and looks for waits that have ended. So no run can miss its wake-up.

/** Records how a wait ended. If the run was suspended, it is due from `at` on. */
export function endWait(turn: Turn, run: StoredRun, wait: OpenWait, outcome: WaitOutcome, at = turn.now): void {
  const others = run.waits?.filter((other) => keyText(other) !== keyText(wait))
  run.waits = others?.length ? others : undefined
  unsuspend(run, at)
  appendEntry(turn, run, { type: 'waitEnded', name: wait.name, nth: wait.nth, endedAt: at, ...outcome })
}

export function unsuspend(run: StoredRun, dueAt: number): void {
  if (run.suspended) Object.assign(run, { suspended: undefined, dueAt })
}

/**
 * Ends the sleeps and timeouts that are over, earliest first. Call it before anything else is appended, so that the
 * journal is in the order of time even if no scan has come by.
 */
export function endDueWaits(turn: Turn, run: StoredRun): void {
  if (!run.waits) return
  const due = run.waits.filter(({ until }) => until !== undefined && until <= turn.now)
  for (const wait of due.sort((a, b) => Number(a.until) - Number(b.until))) endWait(turn, run, wait, {}, wait.until)
}

/** If `parent` waits for this child and the child has ended, ends that wait with the child's result or failure. */
export function endWaitForChild(turn: Turn, parent: StoredRun, child: StoredRun): void {
  const wait = parent.waits?.find(({ runId }) => runId === child.id)
  if (!wait || child.state === 'pending' || child.state === 'running') return
  endDueWaits(turn, parent)
  endWait(turn, parent, wait, outcomeOf(parent, child))
}

function outcomeOf(parent: StoredRun, child: StoredRun): WaitOutcome {
  if (child.state === 'completed')
    return hasRoomFor(parent, bytesOf(child.result)) ? { result: child.result } : { overflowed: true }
  const failedRun = runView(child)
  // A failure must reach the parent even if its journal is full.
  return {
    failedRun: hasRoomFor(parent, bytesOf(failedRun))
      ? failedRun
      : { ...failedRun, input: undefined, lastProgress: undefined },
  }
}

/** Tells the run that made this one with `call` that it has ended. */
export function* reportToCaller(turn: Turn, child: StoredRun): Operation {
  const parent = yield* turn.records.lock('runs', child.parentId ?? '')
  // A pending run that a clearing covers is as good as cancelled.
  if (parent && !(parent.state === 'pending' && clearingOf(turn, parent))) endWaitForChild(turn, parent, child)
}
