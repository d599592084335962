import { HeartError, quote } from '../../events/contract/errors.ts'
import type { Answer } from '../../events/contract/protocol.ts'
import { type Actor, requireSameUserAndBudget } from '../access/authority.ts'
import { countRun } from '../access/budgets.ts'
import { type AdmitAnswer, passDoor } from '../access/door.ts'
import { saveRun } from '../state/run-state.ts'
import type { Operation } from '../transaction/operation.ts'
import type { Turn } from '../transaction/turn.ts'

/** An operator's `retryRun`: makes a failed run pending again. Automatic retries are in `settle.ts`. */
export function* retry(
  turn: Turn,
  actor: Actor,
  id: string,
  admitAnswer: AdmitAnswer | undefined,
): Operation<Answer<'admin.retry'>> {
  const run = yield* turn.records.lock('runs', id)
  if (!run) throw new HeartError('NOT_FOUND', `There is no run ${quote(id)}. Look its id up in the list of runs.`)
  yield* requireSameUserAndBudget(turn, actor, run, 'retry runs')
  if (run.state !== 'failed') {
    throw new HeartError('VALIDATION_FAILED', `Run ${quote(id)} is ${run.state}, and only a failed run can be retried.`)
  }
  const workflow = yield* turn.records.lock('workflows', run.workflowId)
  yield* passDoor(turn, run, workflow, admitAnswer)
  if (run.refused) countRun(turn, workflow)
  // Cancelling a heartbeat marks only its unfinished runs as superseded, so a failed run is missed. If this run's
  // recurrence has been cancelled, mark the run now, so that it cannot schedule the recurrence again.
  if (run.origin?.plan.recurrence && !(yield* turn.records.lock('heartbeats', run.heartbeatId ?? '')))
    run.superseded = true
  const fresh = { losses: undefined, refused: undefined, endedAt: undefined, deadline: undefined, paused: undefined }
  saveRun(turn, Object.assign(run, { state: 'pending', dueAt: turn.now, attempts: 0, ...fresh }))
  return {}
}
