import { HeartError, quote } from '../../events/contract/errors.ts'
import type { Answer, Checked } from '../../events/contract/protocol.ts'
import { iso } from '../../events/contract/time.ts'
import { keyedId } from '../../events/runtime/ids.ts'
import { type Actor, budgetFromRun, requireOrchestrator, requireSameBounds, scopeFor } from '../access/authority.ts'
import { countRun, newWorkflow, saveWorkflow } from '../access/budgets.ts'
import { checkDoor, type Verdict } from '../access/door.ts'
import { noSuchHeartbeat } from '../heartbeats/pause.ts'
import type { StoredRun, StoredWorkflow } from '../records/stored.ts'
import { DISMISSED, keepRefused, runOf, saveRun } from '../state/run-state.ts'
import { startOf } from '../timing/schedule-decision.ts'
import type { Step } from '../transaction/operation.ts'
import type { Turn } from '../transaction/turn.ts'

type Submitted = Answer<'admin.enqueue'>

/** The id that an enqueue names, if it does. */
export function namedRunId({ id, job, idempotencyKey }: Checked<'admin.enqueue'>, userId: string): string | undefined {
  return idempotencyKey === undefined ? id : keyedId(userId, job, idempotencyKey)
}

function* pass(turn: Turn, run: StoredRun, workflow: StoredWorkflow | undefined, verdict: Verdict | undefined): Step {
  const refusal = yield* checkDoor(turn, run, workflow, verdict)
  if (refusal) throw new HeartError(refusal.code, refusal.message)
}

/** With `keep`, the asker is gone and cannot be told of a refusal, so the run is kept as failed. */
export function* enqueue(
  turn: Turn,
  actor: Actor,
  request: Checked<'admin.enqueue'>,
  { verdict, keep }: { verdict: Verdict | undefined; keep?: boolean },
): Step<Submitted> {
  const { run: parent, userId } = actor
  const { job, input, conversationId, budget } = request
  if (parent) yield* requireOrchestrator(turn, actor, 'enqueue jobs')
  if (parent && budget) throw budgetFromRun()
  const scope = scopeFor(actor, request.scope)
  const named = namedRunId(request, userId)
  if (named !== undefined && (yield* turn.ledger.get('runs', named))) return { jobId: named }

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
    ? yield* turn.ledger.get('workflows', workflowId)
    : budget && newWorkflow(workflowId, userId, budget)
  const refusal = yield* checkDoor(turn, run, workflow, verdict)
  if (!refusal) {
    countRun(turn, workflow)
    saveRun(turn, run)
  } else if (keep) {
    if (workflow) saveWorkflow(turn, workflow)
    keepRefused(turn, run, refusal)
  } else {
    throw new HeartError(refusal.code, refusal.message)
  }
  return { jobId: id }
}

/** One extra run now. The schedule does not move. */
export function* trigger(turn: Turn, actor: Actor, id: string, verdict: Verdict | undefined): Step<Submitted> {
  const heartbeat = yield* turn.ledger.get('heartbeats', id)
  if (!heartbeat) throw noSuchHeartbeat(id)
  yield* requireSameBounds(turn, actor, heartbeat, 'trigger heartbeats')
  const run = { ...runOf(turn, heartbeat, turn.now, turn.now), damaged: heartbeat.damaged }
  const workflow = yield* turn.ledger.get('workflows', heartbeat.workflowId)
  yield* pass(turn, run, workflow, verdict)
  countRun(turn, workflow)
  saveRun(turn, run)
  turn.record(heartbeat, {
    type: 'HeartbeatFired',
    jobId: run.id,
    scheduledFor: iso(turn.now),
    missed: 0,
    triggeredBy: actor.by,
  })
  return { jobId: run.id }
}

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
