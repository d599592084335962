import { MAX_BATCH, takeWhileFits } from '../../events/contract/limits.ts'
import type { Answer, Checked } from '../../events/contract/protocol.ts'
import { noSuchRun } from '../../events/contract/refusals.ts'
import type { Credentials } from '../../events/contract/requests.ts'
import { MINUTE } from '../../events/contract/time.ts'
import { digest } from '../../events/runtime/ids.ts'
import { type Actor, requireSameUserAndBudget } from '../access/authority.ts'
import type { StoredLease, StoredRun } from '../records/stored.ts'
import { lockRun } from '../state/cleared-records.ts'
import { endCancelled } from '../state/run-endings.ts'
import { saveRun } from '../state/run-state.ts'
import { noteId, removeNote, setNote } from '../transaction/notes.ts'
import type { Operation } from '../transaction/operation.ts'
import type { Turn } from '../transaction/turn.ts'

/** How long a worker has to ask about a cancelled run. Each renewal of the run's lease starts this time again. */
const ABORT_NOTE_KEPT = MINUTE

export function* cancelRun(turn: Turn, actor: Actor, id: string): Operation<Answer<'admin.cancelRun'>> {
  const run = yield* lockRun(turn, id)
  if (!run) throw noSuchRun(id)
  yield* requireSameUserAndBudget(turn, actor, run, 'cancel runs')
  if (run.state !== 'pending' && run.state !== 'running') return { outcome: 'ended' }
  yield* cancelWithChildren(turn, run)
  return { outcome: 'cancelled' }
}

/**
 * Cancels an open run and the children that it waits for, and theirs in turn. In a large tree, the pending runs beyond
 * the first batch are only marked. They can no longer start, and the next scans go on from them.
 */
export function* cancelWithChildren(turn: Turn, root: StoredRun): Operation {
  const tree = [root]
  for (const [index, run] of tree.entries()) {
    if (run.state === 'pending' && index > 0 && (index > MAX_BATCH || turn.records.isFull)) {
      saveRun(turn, Object.assign(run, { cancelled: true, gate: undefined }))
      continue
    }
    const childIds = run.waits?.flatMap(({ runId }) => runId ?? []) ?? []
    run.waits = undefined
    yield* abortRun(turn, run)
    yield* turn.records.lockAll('runs', childIds)
    for (const id of childIds) {
      const child = yield* lockRun(turn, id)
      if (child?.state === 'pending' || child?.state === 'running') tree.push(child)
    }
  }
}

/**
 * Cancels an open run, and tells each worker that may be executing it to abort: that includes the holder of a lapsed
 * lease. A pending run ends at once. A running one keeps its lease, and so its limits, until its worker settles it.
 */
export function* abortRun(turn: Turn, run: StoredRun): Operation {
  run.cancelled = true
  for (const lease of [run.lease, run.lapsed]) if (lease) yield* askToAbort(turn, run, lease)
  if (run.state === 'pending') yield* endCancelled(turn, run)
  else saveRun(turn, run)
}

function keyOf({ id }: StoredRun, { worker, token }: StoredLease): string {
  return `${digest(worker)}/${digest(id, token)}`
}

/** Leaves a note for the lease's worker, which finds it with `cancelledRuns`. */
export function askToAbort(turn: Turn, run: StoredRun, lease: StoredLease): Operation {
  const note = { id: run.id, lease: lease.token }
  return setNote(turn.records, 'abort', keyOf(run, lease), note, turn.now + ABORT_NOTE_KEPT)
}

/** Removes the note once the worker has reported the attempt's end, so that it does not crowd out later ones. */
export function forgetAbort(turn: Turn, run: StoredRun, lease: StoredLease): Operation {
  return removeNote(turn.records, 'abort', keyOf(run, lease))
}

export function* cancelledRuns(turn: Turn, { worker }: Checked<'work.cancelled'>): Operation<Answer<'work.cancelled'>> {
  const prefix = noteId('abort', digest(worker))
  // `0` is the character after `/`, so this range holds the notes of this worker alone.
  const order = { column: 'id', from: `${prefix}/`, to: `${prefix}0` }
  const notes = yield* turn.records.find('notes', { order, limit: MAX_BATCH })
  const runs = notes.map(({ value }) => value as Credentials)
  return { runs: takeWhileFits(runs, turn.replyRoom) }
}
