import { quote } from '../../events/contract/errors.ts'
import { MAX_BATCH } from '../../events/contract/limits.ts'
import type { Answer } from '../../events/contract/protocol.ts'
import type { Actor } from '../access/authority.ts'
import { releaseBudget } from '../access/budgets.ts'
import { beyondBounds, requireOwnership } from '../access/isolation.ts'
import { remove } from '../heartbeats/cancel.ts'
import { DISMISSED, endRun, saveRun } from '../state/run-state.ts'
import { setNote } from '../transaction/notes.ts'
import type { Operation } from '../transaction/operation.ts'
import type { Turn } from '../transaction/turn.ts'
import { OUTBOX_RECEIPT_KEPT } from './outbox-rows.ts'

type Cleared = Answer<'admin.cancelWorkflow'>

// `cancelWorkflow` and `removeUser` run in an exclusive transaction, so that no other Heart can add a heartbeat or a
// run to the workflow or user while it is being cleared.

export function* cancelWorkflow(turn: Turn, actor: Actor, id: string): Operation<Cleared> {
  const match = { column: 'workflowId', values: [id] }
  if (actor.run && turn.settings.isolateUsers) yield* requireOwnWorkflow(turn, actor, id)
  const rootId = (yield* turn.records.lock('workflows', id))?.rootId
  if (rootId !== undefined && !actor.run) yield* releaseBudget(turn, rootId)
  return yield* clear(turn, actor, match)
}

export function* removeUser(turn: Turn, actor: Actor, userId: string): Operation<Cleared> {
  requireOwnership(turn, actor, { userId, scope: {} }, `The work of ${quote(userId)}`)
  const hasScope = Object.keys(actor.run?.scope ?? {}).length > 0
  if (hasScope && turn.settings.isolateUsers === 'strict') throw beyondBounds("remove its user's work in every scope")
  const match = { column: 'userId', values: [userId] }
  for (const { rootId } of yield* turn.records.find('workflows', {
    match,
    order: { column: 'position' },
    lock: 'wait',
  })) {
    if (rootId !== undefined && !actor.run) yield* releaseBudget(turn, rootId)
  }
  return yield* clear(turn, actor, match)
}

/** A workflow has one user, but its members may have different scopes. So each of them is checked. */
function* requireOwnWorkflow(turn: Turn, actor: Actor, id: string): Operation {
  const match = { column: 'workflowId', values: [id] }
  for (const table of ['heartbeats', 'runs'] as const) {
    for (const member of yield* turn.records.find(table, { match, order: { column: 'position' } }))
      requireOwnership(turn, actor, member, `Workflow ${quote(id)}`)
  }
}

function* clear(turn: Turn, { by }: Actor, match: { column: string; values: string[] }): Operation<Cleared> {
  const { records } = turn
  const heartbeats = yield* records.find('heartbeats', { match, order: { column: 'position' }, lock: 'wait' })
  yield* turn.openRuns.load(heartbeats.map(({ id }) => id))
  for (const stored of heartbeats) remove(turn, stored.id, { stored, runs: yield* turn.openRuns.of(stored.id) }, by)

  const [last] = yield* records.findRows('runs', { match, order: { column: 'position', descending: true }, limit: 1 })
  const cleared = { at: turn.now, lastRun: Number(last?.position) }
  if (last)
    yield* setNote(records, 'cleared', `${match.column}:${match.values[0]}`, cleared, turn.now + OUTBOX_RECEIPT_KEPT)

  const ids = yield* unfinishedRuns(turn, match)
  yield* records.lockAll('runs', ids)
  let runs = 0
  for (const id of ids) {
    const run = yield* records.lock('runs', id)
    if (!run) continue
    if (run.heartbeatId !== undefined && !run.superseded && !(yield* records.lock('heartbeats', run.heartbeatId))) {
      remove(turn, run.heartbeatId, { stored: undefined, runs: [run] }, by)
    }
    if (run.state === 'pending') runs++
    if (run.state === 'pending') yield* endRun(turn, run, 'cancelled', DISMISSED)
    else saveRun(turn, Object.assign(run, { dismissed: true }))
  }
  return { heartbeats: heartbeats.length, runs }
}

/**
 * The ids of the pending and running runs that match. The search also returns finished runs, which may be far more
 * numerous, so it reads raw rows a page at a time and caches none.
 */
function* unfinishedRuns({ records }: Turn, match: { column: string; values: string[] }): Operation<string[]> {
  const ids: string[] = []
  for (let from = 0; Number.isFinite(from); ) {
    const rows = yield* records.findRows('runs', { match, order: { column: 'position', from }, limit: MAX_BATCH })
    for (const { id, state } of rows) if (state === 'pending' || state === 'running') ids.push(String(id))
    from = Number(rows.at(-1)?.position) + 1
  }
  return ids
}
