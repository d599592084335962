import { type ErrorCode, failureOf, HeartError, hasCode, quote } from '../../events/contract/errors.ts'
import type { By } from '../../events/contract/events.ts'
import { actingForAnother, notOrchestrator } from '../../events/contract/refusals.ts'
import type { Credentials } from '../../events/contract/requests.ts'
import { narrowScope, type Scope, SYSTEM_USER } from '../../events/contract/values.ts'
import type { StoredRun } from '../records/stored.ts'
import type { Operation } from '../transaction/operation.ts'
import type { Turn } from '../transaction/turn.ts'

/** Who asks. A run's user, scope and workflow come from its stored record, never from its request. */
export interface Actor {
  userId: string
  run?: StoredRun
  by: By
  /** When it asked, which `after` counts from. */
  at: number
  /** All that it asks for is dropped. */
  dismissed?: boolean
}

export interface Requester {
  userId?: string | undefined
  run?: Credentials | undefined
}

/** A run that holds its lease. Only this can be settled or renewed. */
export type Leased = StoredRun & { lease: NonNullable<StoredRun['lease']> }

export function* findLeased(turn: Turn, { id, lease }: Credentials): Operation<Leased | undefined> {
  const run = yield* turn.records.lock('runs', id)
  return run?.lease?.token === lease ? (run as Leased) : undefined
}

export function* requireLeased(turn: Turn, credentials: Credentials): Operation<Leased> {
  const run = yield* findLeased(turn, credentials)
  if (run) return run
  throw new HeartError(
    'LEASE_LOST',
    `Run ${quote(credentials.id)} no longer holds its lease, so it can write nothing. Stop when \`signal\` aborts, and await all requests before returning.`,
  )
}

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

/** A run may start other work only for its own user, and never outside its own budget. */
export function* requireSameUserAndBudget(
  turn: Turn,
  actor: Actor,
  target: { userId: string; workflowId: string },
  action: string,
): Operation {
  const { run } = actor
  if (!run) return
  yield* requireOrchestrator(turn, actor, action)
  const escapes =
    target.workflowId !== run.workflowId && (yield* turn.records.read('workflows', run.workflowId))?.budget
  if (target.userId === run.userId && !escapes && !actor.dismissed) return
  throw new HeartError(
    'FORBIDDEN',
    `A run may not ${action} of another user, outside its own budget, or once its workflow is cancelled.`,
  )
}

/** With `isolateUsers`, a run touches only what its own user owns. */
export function requireOwnership(turn: Turn, actor: Actor, owner: string | undefined, what: string): void {
  if (!turn.settings.isolateUsers || !actor.run || owner === undefined || owner === actor.userId) return
  throw new HeartError(
    'FORBIDDEN',
    `${what} is not of user ${quote(actor.userId)}, and this Heart isolates users. Use an id of your own.`,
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

export interface Attempt {
  verb: string
  heartbeatId: string | undefined
  userId: string | undefined
  runId: string | undefined
}

/** Logs a request that was refused for lack of authority or budget, under the heartbeat that it concerned. */
export function* recordRefusal(turn: Turn, error: unknown, { verb, heartbeatId, userId, runId }: Attempt): Operation {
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
