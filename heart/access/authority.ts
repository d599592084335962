import { type ErrorCode, failureOf, HeartError, hasCode, quote } from '../../events/contract/errors.ts'
import type { By } from '../../events/contract/events.ts'
import { actingForAnother, leaseLost, notOrchestrator, runCancelled } from '../../events/contract/refusals.ts'
import type { Credentials } from '../../events/contract/requests.ts'
import { narrowScope, type Scope, SYSTEM_USER } from '../../events/contract/values.ts'
import type { StoredRun } from '../records/stored.ts'
import type { Operation } from '../transaction/operation.ts'
import type { Turn } from '../transaction/turn.ts'
import { clearingOf } from './clearings.ts'
import { type Owned, requireOwnership } from './isolation.ts'

/** Who makes a request. For a run, the user, scope and workflow come from its stored record, never from the request. */
export interface Actor {
  userId: string
  run?: StoredRun
  by: By
  /** When the request was made. An `after` in the request counts from this time. */
  at: number
  /** The run or its workflow was cancelled, or its user removed, so the work that it requests is dropped. */
  dismissed?: boolean
}

/** The fields in which a request says who sends it. */
export interface Requester {
  userId?: string | undefined
  run?: Credentials | undefined
}

/** The run, if these credentials are of its lease, or of one that expired while no worker has started the run since. */
export function* findLeased(turn: Turn, credentials: Credentials): Operation<StoredRun | undefined> {
  const run = yield* turn.records.lock('runs', credentials.id)
  // A clearing marks its running runs at once. So this one is pending, and as good as cancelled.
  if (run && clearingOf(turn, run)) return undefined
  return run && holdsLease(run, credentials) ? run : undefined
}

export function holdsLease({ lease, lapsed }: StoredRun, credentials: Credentials): boolean {
  return lease?.token === credentials.lease || lapsed?.token === credentials.lease
}

/** The run that makes a request. It must hold its lease, and must not have been cancelled. */
export function* requireLeased(turn: Turn, credentials: Credentials): Operation<StoredRun> {
  const run = yield* findLeased(turn, credentials)
  if (!run) throw leaseLost(credentials.id)
  if (run.cancelled) throw runCancelled(run.id)
  return run
}

/** The actor for a request from code outside any run. */
export function outsideActor(userId: string | undefined, at: number): Actor {
  const by = { userId: userId ?? SYSTEM_USER }
  return { userId: by.userId, by, at }
}

export function actingAs(run: StoredRun, claimedUser: string | undefined, at: number): Actor {
  const { id: runId, userId, dismissed } = run
  if (claimedUser === undefined || claimedUser === userId) return { userId, run, by: { userId, runId }, at, dismissed }
  throw actingForAnother(userId, claimedUser)
}

export function* actorOf(turn: Turn, { userId, run }: Requester): Operation<Actor> {
  return run ? actingAs(yield* requireLeased(turn, run), userId, turn.now) : outsideActor(userId, turn.now)
}

export function* requireOrchestrator(turn: Turn, { run }: Actor, action: string): Operation {
  if (run && !(yield* turn.records.read('jobs', run.job))?.orchestrator) throw notOrchestrator(run.job, action)
}

/**
 * Checks that the actor may resume, trigger, retry or send to `target`. A run may do so only for its own user's work.
 * If the run's workflow has a budget, `target` must also be in that workflow, or the run could start work that its
 * budget does not count.
 */
export function* requireSameUserAndBudget(
  turn: Turn,
  actor: Actor,
  target: Owned & { id: string; workflowId: string },
  action: string,
): Operation {
  const { run } = actor
  if (!run) return
  yield* requireOrchestrator(turn, actor, action)
  const escapes =
    target.workflowId !== run.workflowId && (yield* turn.records.read('workflows', run.workflowId))?.budget
  if (target.userId === run.userId && !escapes && !actor.dismissed)
    return requireOwnership(turn, actor, target, quote(target.id))
  throw new HeartError(
    'FORBIDDEN',
    `A run may not ${action} of another user, or of a workflow outside its own budget, or after its own workflow was cancelled. Make this request from outside a run.`,
  )
}

export function scopeFor({ run }: Actor, claim: Scope | undefined): Scope {
  return run ? narrowScope(run.scope, claim) : (claim ?? {})
}

const RECORDED: ErrorCode[] = [
  'NOT_ORCHESTRATOR',
  'SCOPE_MISMATCH',
  'FORBIDDEN',
  'LEASE_LOST',
  'LIMIT_EXCEEDED',
  'BUDGET_EXHAUSTED',
]

export interface RefusedRequest {
  verb: string
  heartbeatId: string | undefined
  userId: string | undefined
  runId: string | undefined
}

/** Logs a `HeartbeatRefused` event if `error` is a refusal for lack of authority, quota or budget. */
export function* recordRefusal(
  turn: Turn,
  error: unknown,
  { verb, heartbeatId, userId, runId }: RefusedRequest,
): Operation {
  if (!hasCode(error, ...RECORDED)) return
  const run = runId === undefined ? undefined : yield* turn.records.read('runs', runId)
  if (runId !== undefined && !run) return
  const by = { userId: run?.userId ?? userId ?? SYSTEM_USER, runId }
  turn.logEntries.push({
    heartbeatId: heartbeatId ?? run?.heartbeatId,
    userId: by.userId,
    events: [{ type: 'HeartbeatRefused', by, request: verb, reason: error.code, failure: failureOf(error) }],
  })
}

/** Throws if a run asks for something that affects every user. */
export function requireOperator({ run }: Actor, action: string): void {
  if (!run) return
  const message = `A run may not ${action}, since that affects every user. Make this request from outside a run.`
  throw new HeartError('FORBIDDEN', message)
}
