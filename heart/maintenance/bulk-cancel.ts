import { quote } from '../../events/contract/errors.ts'
import type { By } from '../../events/contract/events.ts'
import { MAX_BATCH } from '../../events/contract/limits.ts'
import type { Answer } from '../../events/contract/protocol.ts'
import type { Query, Row } from '../../store/store.ts'
import type { Actor } from '../access/authority.ts'
import { releaseBudget } from '../access/budgets.ts'
import { beyondBounds, requireOwnership } from '../access/isolation.ts'
import { remove } from '../heartbeats/cancel.ts'
import { makeRoom } from '../queues/queues.ts'
import { DISMISSED, endRun } from '../state/run-endings.ts'
import { saveRun } from '../state/run-state.ts'
import { setNote } from '../transaction/notes.ts'
import { type Operation, together } from '../transaction/operation.ts'
import type { Turn } from '../transaction/turn.ts'
import { OUTBOX_RECEIPT_KEPT } from './outbox-rows.ts'

type Match = NonNullable<Query['match']>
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
  for (const table of ['heartbeats', 'runs'] as const) {
    for (const ids of yield* idsInPages(turn, table, { column: 'workflowId', values: [id] })) {
      yield* turn.records.readAll(table, ids)
      for (const member of ids) {
        requireOwnership(turn, actor, yield* turn.records.read(table, member), `Workflow ${quote(id)}`)
        yield* makeRoom(turn)
      }
    }
  }
}

function* clear(turn: Turn, { by }: Actor, match: Match): Operation<Cleared> {
  const heartbeats = yield* removeHeartbeats(turn, match, by)
  const newest = { match, order: { column: 'position', descending: true }, limit: 1 }
  const [last] = yield* turn.records.findRows('runs', newest)
  if (last) {
    const cleared = { at: turn.now, lastRun: Number(last.position) }
    yield* setNote(
      turn.records,
      'cleared',
      `${match.column}:${match.values[0]}`,
      cleared,
      turn.now + OUTBOX_RECEIPT_KEPT,
    )
  }
  return { heartbeats, runs: yield* dismissRuns(turn, match, by) }
}

/** Returns how many heartbeats it removed. */
function* removeHeartbeats(turn: Turn, match: Match, by: By): Operation<number> {
  const pages = yield* idsInPages(turn, 'heartbeats', match)
  for (const ids of pages) {
    yield* together(turn.records.lockAll('heartbeats', ids), turn.openRuns.load(ids))
    for (const id of ids) {
      remove(turn, id, { stored: yield* turn.records.lock('heartbeats', id), runs: yield* turn.openRuns.of(id) }, by)
      yield* makeRoom(turn)
    }
  }
  return pages.flat().length
}

/** Cancels the pending runs, and marks the running ones as dismissed. Returns how many it cancelled. */
function* dismissRuns(turn: Turn, match: Match, by: By): Operation<number> {
  const { records } = turn
  let cancelled = 0
  for (const ids of yield* idsInPages(turn, 'runs', match, ({ state }) => state === 'pending' || state === 'running')) {
    yield* records.lockAll('runs', ids)
    for (const id of ids) {
      const run = yield* records.lock('runs', id)
      if (!run) continue
      if (run.heartbeatId !== undefined && !run.superseded && !(yield* records.lock('heartbeats', run.heartbeatId))) {
        remove(turn, run.heartbeatId, { stored: undefined, runs: [run] }, by)
      }
      if (run.state === 'pending') cancelled++
      if (run.state === 'pending') yield* endRun(turn, run, 'cancelled', DISMISSED)
      else saveRun(turn, Object.assign(run, { dismissed: true }))
      yield* makeRoom(turn)
    }
  }
  return cancelled
}

/** The ids of the records that match and are wanted. There may be very many, so their inputs are not read. */
function* idsInPages(
  { records }: Turn,
  table: 'heartbeats' | 'runs',
  match: Match,
  isWanted: (row: Row) => boolean = () => true,
): Operation<string[][]> {
  const pages: string[][] = []
  for (let from = 0; Number.isFinite(from); ) {
    const rows = yield* records.findRows(table, { match, order: { column: 'position', from }, limit: MAX_BATCH })
    pages.push(rows.filter(isWanted).map(({ id }) => String(id)))
    from = rows.length < MAX_BATCH ? Number.NaN : Number(rows.at(-1)?.position) + 1
  }
  return pages
}
