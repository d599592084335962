import { quote } from '../../events/contract/errors.ts'
import { MAX_BATCH } from '../../events/contract/limits.ts'
import type { Answer, Checked } from '../../events/contract/protocol.ts'
import type { Actor } from '../access/authority.ts'
import { releaseBudget } from '../access/budgets.ts'
import { beyondBounds, requireOwnership } from '../access/isolation.ts'
import { makeRoom } from '../queues/queues.ts'
import type { Owner } from '../records/clearing-state.ts'
import type { Operation } from '../transaction/operation.ts'
import type { Turn } from '../transaction/turn.ts'
import { beginClearing } from './clearing.ts'

type Request = Checked<'admin.cancelWorkflow'>
type Cleared = Answer<'admin.cancelWorkflow'>

// `cancelWorkflow` and `removeUser` run in an exclusive transaction, so that every other turn, in any Heart, has either
// committed before the clearing begins, or knows of it.

export function* cancelWorkflow(turn: Turn, actor: Actor, request: Request): Operation<Cleared> {
  const { id } = request
  if (actor.run && turn.settings.isolateUsers) yield* requireOwnWorkflow(turn, actor, id)
  const rootId = (yield* turn.records.lock('workflows', id))?.rootId
  if (rootId !== undefined && !actor.run) yield* releaseBudget(turn, rootId)
  return yield* clear(turn, actor, { column: 'workflowId', value: id }, request)
}

export function* removeUser(turn: Turn, actor: Actor, request: Request): Operation<Cleared> {
  const { id: userId } = request
  requireOwnership(turn, actor, { userId, scope: {} }, `The work of ${quote(userId)}`)
  if (isBoundByScope(turn, actor)) throw beyondBounds("remove its user's work in every scope")
  return yield* clear(turn, actor, { column: 'userId', value: userId }, request)
}

function* clear(
  turn: Turn,
  { run, by }: Actor,
  owner: Owner,
  { abort = false, inBatches = false }: Request,
): Operation<Cleared> {
  // Such a run was cleared long ago, and would now remove the work that its user has created since.
  if (run?.revived) return { heartbeats: 0, runs: 0 }
  return yield* beginClearing(turn, { ...owner, by, abort }, { inBatches })
}

function isBoundByScope({ settings }: Turn, { run }: Actor): boolean {
  return settings.isolateUsers === 'strict' && Object.keys(run?.scope ?? {}).length > 0
}

/** A workflow has one user, so one member tells whose it is. Its members' scopes may differ, so those take all of them. */
function* requireOwnWorkflow(turn: Turn, actor: Actor, id: string): Operation {
  const { records } = turn
  const checksAll = isBoundByScope(turn, actor)
  const search = { match: { column: 'workflowId', values: [id] }, limit: checksAll ? MAX_BATCH : 1 }
  for (const table of ['heartbeats', 'runs'] as const) {
    for (let from = 0, hasMore = true; hasMore; ) {
      const page = yield* records.findPage(table, { ...search, order: { column: 'position', from } })
      for (const member of page.items) requireOwnership(turn, actor, member, `Workflow ${quote(id)}`)
      from = Number(page.items.at(-1)?.position) + 1
      hasMore = checksAll && page.hasMore
      yield* makeRoom(turn)
    }
  }
}
