import { HeartError } from '../../events/contract/errors.ts'
import type { Answer, Checked } from '../../events/contract/protocol.ts'
import { budgetFromRun } from '../../events/contract/refusals.ts'
import { keyedId } from '../../events/runtime/ids.ts'
import { type Actor, requireOrchestrator, scopeFor } from '../access/authority.ts'
import { countRun, newWorkflow, saveWorkflow } from '../access/budgets.ts'
import { type AdmitAnswer, checkDoor } from '../access/door.ts'
import type { StoredRun } from '../records/stored.ts'
import { DISMISSED, saveRefusedRun, saveRun } from '../state/run-state.ts'
import { startOf } from '../timing/schedule-decision.ts'
import type { Operation } from '../transaction/operation.ts'
import type { Turn } from '../transaction/turn.ts'

/** The run's id, if the request fixes one through `idempotencyKey` or `id`. */
export function namedRunId({ id, job, idempotencyKey }: Checked<'admin.enqueue'>, userId: string): string | undefined {
  return idempotencyKey === undefined ? id : keyedId(userId, job, idempotencyKey)
}

/**
 * Creates a run, if the door admits it. A refusal is normally thrown. With `keep`, the refused run is stored as failed
 * instead: that is for requests from the outbox, whose sender is no longer there to be told.
 */
export function* enqueue(
  turn: Turn,
  actor: Actor,
  request: Checked<'admin.enqueue'>,
  { admitAnswer, keep }: { admitAnswer: AdmitAnswer | undefined; keep?: boolean },
): Operation<Answer<'admin.enqueue'>> {
  const { run: parent, userId } = actor
  const { job, input, conversationId, budget } = request
  if (parent) yield* requireOrchestrator(turn, actor, 'enqueue jobs')
  if (parent && budget) throw budgetFromRun()
  const scope = scopeFor(actor, request.scope)
  const named = namedRunId(request, userId)
  if (named !== undefined && (yield* turn.records.lock('runs', named))) return { jobId: named }

  const id = named ?? turn.newId()
  const workflowId = parent?.workflowId ?? turn.newId()
  const dueAt = startOf(request, actor.at) ?? actor.at
  const run: StoredRun = {
    ...{ id, job, userId, workflowId, state: 'pending', scope, input, conversationId, parentId: parent?.id },
    ...{ createdAt: turn.now, scheduledFor: dueAt, dueAt, attempts: 0 },
  }
  if (actor.dismissed) {
    saveRun(turn, { ...run, state: 'cancelled', error: DISMISSED, endedAt: turn.now })
    return { jobId: id }
  }
  const workflow = parent
    ? yield* turn.records.lock('workflows', workflowId)
    : budget && newWorkflow(workflowId, userId, budget)
  const refusal = yield* checkDoor(turn, run, workflow, admitAnswer)
  if (!refusal) {
    countRun(turn, workflow)
    saveRun(turn, run)
  } else if (keep) {
    if (workflow) saveWorkflow(turn, workflow)
    saveRefusedRun(turn, run, refusal)
  } else {
    throw new HeartError(refusal.code, refusal.message)
  }
  return { jobId: id }
}
