import { HeartError, quote } from '../../events/contract/errors.ts'
import type { Answer } from '../../events/contract/protocol.ts'
import { type Actor, requireSameBounds } from '../access/authority.ts'
import { countRun } from '../access/budgets.ts'
import { pass, type Verdict } from '../access/door.ts'
import { saveRun } from '../state/run-state.ts'
import type { Step } from '../transaction/operation.ts'
import type { Turn } from '../transaction/turn.ts'

export function* retry(
  turn: Turn,
  actor: Actor,
  id: string,
  verdict: Verdict | undefined,
): Step<Answer<'admin.retry'>> {
  const run = yield* turn.ledger.get('runs', id)
  if (!run) throw new HeartError('NOT_FOUND', `There is no run ${quote(id)}. Look its id up in the list of runs.`)
  yield* requireSameBounds(turn, actor, run, 'retry runs')
  if (run.state !== 'failed') {
    throw new HeartError('VALIDATION_FAILED', `Run ${quote(id)} is ${run.state}, and only a failed run can be retried.`)
  }
  const workflow = yield* turn.ledger.get('workflows', run.workflowId)
  yield* pass(turn, run, workflow, verdict)
  if (run.refused) countRun(turn, workflow)
  // A cancel reaches only unfinished runs, and this one must not bring back a recurrence that went while it lay failed.
  if (run.origin?.plan.recurrence && !(yield* turn.ledger.get('heartbeats', run.heartbeatId ?? '')))
    run.superseded = true
  const fresh = { losses: undefined, refused: undefined, endedAt: undefined, deadline: undefined, paused: undefined }
  saveRun(turn, Object.assign(run, { state: 'pending', dueAt: turn.now, attempts: 0, ...fresh }))
  return {}
}
