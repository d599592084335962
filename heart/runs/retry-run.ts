import type { Answer, Checked } from '../../events/contract/protocol.ts'
import type { Actor } from '../access/authority.ts'
import { countRun } from '../access/budgets.ts'
import { type AdmitAnswer, passDoor } from '../access/door.ts'
import { saveRun } from '../state/run-state.ts'
import type { Operation } from '../transaction/operation.ts'
import type { Turn } from '../transaction/turn.ts'
import { lockFailedRun } from './failed-run.ts'

/** An operator's `retryRun`: makes a failed run pending again. Automatic retries are in `settle.ts`. */
export function* retry(
  turn: Turn,
  actor: Actor,
  request: Checked<'admin.retry'>,
  admitAnswer: AdmitAnswer | undefined,
): Operation<Answer<'admin.retry'>> {
  const run = yield* lockFailedRun(turn, actor, request, 'retry')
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
