import { HeartError, quote } from '../../events/contract/errors.ts'
import type { Checked } from '../../events/contract/protocol.ts'
import { noSuchRun } from '../../events/contract/refusals.ts'
import { type Actor, requireSameUserAndBudget } from '../access/authority.ts'
import type { StoredRun } from '../records/stored.ts'
import { lockRun } from '../state/cleared-records.ts'
import type { Operation } from '../transaction/operation.ts'
import type { Turn } from '../transaction/turn.ts'

const DONE = { retry: 'retried', discard: 'discarded' }

/** Locks the run that a request wants retried or discarded. Refuses unless it has failed and the actor may touch it. */
export function* lockFailedRun(
  turn: Turn,
  actor: Actor,
  { id, failedAt }: Checked<'admin.retry' | 'admin.discard'>,
  action: keyof typeof DONE,
): Operation<StoredRun> {
  const run = yield* lockRun(turn, id)
  if (!run) throw noSuchRun(id)
  yield* requireSameUserAndBudget(turn, actor, run, `${action} runs`)
  if (run.state !== 'failed') {
    const message = `Run ${quote(id)} is ${run.state}, and only a failed run can be ${DONE[action]}.`
    throw new HeartError('VALIDATION_FAILED', message)
  }
  if (failedAt !== undefined && run.endedAt !== Date.parse(failedAt)) {
    const message = `Run ${quote(id)} last failed at another time than \`failedAt\`. Read the run again.`
    throw new HeartError('VALIDATION_FAILED', message)
  }
  return run
}
