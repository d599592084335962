import type { Answer, Checked } from '../../events/contract/protocol.ts'
import { findLeased } from '../access/authority.ts'
import { saveRun } from '../state/run-state.ts'
import type { Operation } from '../transaction/operation.ts'
import type { Turn } from '../transaction/turn.ts'
import { saveWorker } from './workers.ts'

/** Extends a worker's leases, and replies with the runs whose leases it has lost. */
export function* renew(
  turn: Turn,
  { worker: id, runs, waiting }: Checked<'work.renew'>,
): Operation<Answer<'work.renew'>> {
  const worker = yield* turn.records.lock('workers', id)
  if (worker) saveWorker(turn, worker)
  const lost: string[] = []
  for (const [index, credentials] of [...runs, ...waiting].entries()) {
    const run = yield* findLeased(turn, credentials)
    if (!run) {
      lost.push(credentials.id)
      continue
    }
    run.lease.expiresAt = turn.now + run.lease.length
    if (index < runs.length) run.lease.unconfirmed = undefined
    saveRun(turn, run)
  }
  return { known: worker !== undefined, lost }
}
