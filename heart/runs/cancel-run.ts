import { HeartError, quote } from '../../events/contract/errors.ts'
import { MAX_BATCH } from '../../events/contract/limits.ts'
import type { Answer, Checked } from '../../events/contract/protocol.ts'
import { MINUTE } from '../../events/contract/time.ts'
import { digest } from '../../events/runtime/ids.ts'
import { type Actor, requireSameUserAndBudget } from '../access/authority.ts'
import type { StoredRun } from '../records/stored.ts'
import { CANCELLED, endRun } from '../state/run-endings.ts'
import { saveRun } from '../state/run-state.ts'
import { listNotes, setNote } from '../transaction/notes.ts'
import type { Operation } from '../transaction/operation.ts'
import type { Turn } from '../transaction/turn.ts'

/** A worker that has not asked for this long learns of the cancel when it renews the lease. */
const ABORT_NOTE_KEPT = MINUTE

export function* cancelRun(turn: Turn, actor: Actor, id: string): Operation<Answer<'admin.cancelRun'>> {
  const run = yield* turn.records.lock('runs', id)
  if (!run) throw new HeartError('NOT_FOUND', `There is no run ${quote(id)}. Look its id up in the list of runs.`)
  yield* requireSameUserAndBudget(turn, actor, run, 'cancel runs')
  if (run.state === 'pending') yield* endRun(turn, run, 'cancelled', CANCELLED)
  else if (run.state === 'running') yield* abortRun(turn, run)
  else return { outcome: 'ended' }
  return { outcome: 'cancelled' }
}

/** Tells a running run's worker to abort it. The run keeps its lease, and so its limits, until the worker settles it. */
export function* abortRun(turn: Turn, run: StoredRun): Operation {
  saveRun(turn, Object.assign(run, { cancelled: true }))
  if (!run.lease) return
  const note = { id: run.id, lease: run.lease.token }
  yield* setNote(turn.records, 'abort', `${digest(run.lease.worker)}/${run.id}`, note, turn.now + ABORT_NOTE_KEPT)
}

export function* cancelledRuns(turn: Turn, { worker }: Checked<'work.cancelled'>): Operation<Answer<'work.cancelled'>> {
  const prefix = `${digest(worker)}/`
  const notes = yield* listNotes(turn.records, 'abort', MAX_BATCH, prefix)
  return { runs: notes.filter(([key]) => key.startsWith(prefix)).map(([, run]) => run) }
}
