import { clearingOf, spareMark } from '../access/clearings.ts'
import type { StoredHeartbeat, StoredRun } from '../records/stored.ts'
import type { Operation } from '../transaction/operation.ts'
import type { Turn } from '../transaction/turn.ts'
import { countCleared } from './clearing-tally.ts'
import { removeHeartbeat } from './heartbeat-removal.ts'
import { DISMISSED, endRun } from './run-endings.ts'
import { saveRun } from './run-state.ts'

// What a clearing does to one record. Its batches do this to each in turn. A rule that comes to a record first does it
// itself, and so finds what it would have found had the clearing been one transaction. That is a write which is right
// even if the rule then refuses its request.

/** Removes a locked heartbeat if a clearing covers it. Returns whether it did. */
export function* clearHeartbeat(turn: Turn, stored: StoredHeartbeat): Operation<boolean> {
  const clearing = clearingOf(turn, stored)
  if (!clearing) return false
  removeHeartbeat(turn, stored.id, { stored, runs: yield* turn.openRuns.of(stored.id) }, clearing.by, clearing.at)
  countCleared(turn, clearing, 'heartbeats')
  return true
}

/** If a clearing covers a locked run, cancels a pending one and dismisses a running or failed one. Returns whether it did. */
export function* clearRun(turn: Turn, run: StoredRun): Operation<boolean> {
  const clearing = clearingOf(turn, run)
  const { state, heartbeatId } = run
  if (!clearing || state === 'completed' || state === 'cancelled') return false
  // A one-shot that has fired has no record, but counts as a heartbeat until its run ends.
  const mayBeOneShot = state !== 'failed' && heartbeatId !== undefined && !run.superseded
  if (mayBeOneShot && !(yield* turn.records.read('heartbeats', heartbeatId)))
    removeHeartbeat(turn, heartbeatId, { stored: undefined, runs: [run] }, clearing.by)
  if (state === 'pending') {
    yield* endRun(turn, run, 'cancelled', DISMISSED)
    countCleared(turn, clearing, 'runs')
  } else saveRun(turn, Object.assign(run, { dismissed: true, revived: undefined, sparedUpTo: spareMark(turn) }))
  return true
}

/** Locks a heartbeat. One that a clearing covers is removed, and so is absent. */
export function* lockHeartbeat(turn: Turn, id: string): Operation<StoredHeartbeat | undefined> {
  const stored = yield* turn.records.lock('heartbeats', id)
  return stored && (yield* clearHeartbeat(turn, stored)) ? undefined : stored
}

/** Locks a run, and clears it if a clearing covers it. */
export function* lockRun(turn: Turn, id: string): Operation<StoredRun | undefined> {
  const run = yield* turn.records.lock('runs', id)
  if (run) yield* clearRun(turn, run)
  return run
}

/** Locks a heartbeat's open runs. Those that a clearing covers are cancelled, and so are left out. */
export function* lockOpenRuns(turn: Turn, heartbeatId: string): Operation<StoredRun[]> {
  const open: StoredRun[] = []
  for (const run of yield* turn.openRuns.of(heartbeatId)) {
    yield* clearRun(turn, run)
    if (run.state !== 'cancelled') open.push(run)
  }
  return open
}
