import { quote } from '../../events/contract/errors.ts'
import { MAX_BATCH } from '../../events/contract/limits.ts'
import type { Answer } from '../../events/contract/protocol.ts'
import { type Actor, requireOwnership } from '../access/authority.ts'
import { releaseBudget } from '../access/budgets.ts'
import { remove } from '../heartbeats/cancel.ts'
import { DISMISSED, endRun, saveRun } from '../state/run-state.ts'
import { setNote } from '../transaction/notes.ts'
import type { Step } from '../transaction/operation.ts'
import type { Turn } from '../transaction/turn.ts'
import { OUTBOX_MEMORY } from './outbox-rows.ts'

type Cleared = Answer<'admin.cancelWorkflow'>

// Both run in an exclusive transaction, so that no other Heart adds to a family while it is being cleared.

export function* cancelWorkflow(turn: Turn, actor: Actor, id: string): Step<Cleared> {
  const match = { column: 'workflowId', values: [id] }
  for (const table of ['heartbeats', 'runs'] as const) {
    const [member] = yield* turn.ledger.find(table, { match, order: { column: 'position' }, limit: 1 })
    requireOwnership(turn, actor, member?.userId, `Workflow ${quote(id)}`)
  }
  const rootId = (yield* turn.ledger.get('workflows', id))?.rootId
  if (rootId !== undefined && !actor.run) yield* releaseBudget(turn, rootId)
  return yield* clear(turn, actor, match)
}

export function* removeUser(turn: Turn, actor: Actor, userId: string): Step<Cleared> {
  requireOwnership(turn, actor, userId, `The work of ${quote(userId)}`)
  const match = { column: 'userId', values: [userId] }
  for (const { rootId } of yield* turn.ledger.find('workflows', {
    match,
    order: { column: 'position' },
    lock: 'wait',
  })) {
    if (rootId !== undefined && !actor.run) yield* releaseBudget(turn, rootId)
  }
  return yield* clear(turn, actor, match)
}

function* clear(turn: Turn, { by }: Actor, match: { column: string; values: string[] }): Step<Cleared> {
  const { ledger } = turn
  const heartbeats = yield* ledger.find('heartbeats', { match, order: { column: 'position' }, lock: 'wait' })
  yield* turn.openRuns.load(heartbeats.map(({ id }) => id))
  for (const stored of heartbeats) remove(turn, stored.id, { stored, runs: yield* turn.openRuns.of(stored.id) }, by)

  const [last] = yield* ledger.rows('runs', { match, order: { column: 'position', descending: true }, limit: 1 })
  const cleared = { at: turn.now, lastRun: Number(last?.position) }
  if (last) yield* setNote(ledger, 'cleared', `${match.column}:${match.values[0]}`, cleared, turn.now + OUTBOX_MEMORY)

  const ids = yield* unfinishedRuns(turn, match)
  yield* ledger.load('runs', ids)
  let runs = 0
  for (const id of ids) {
    const run = yield* ledger.get('runs', id)
    if (!run) continue
    if (run.heartbeatId !== undefined && !run.superseded && !(yield* ledger.get('heartbeats', run.heartbeatId))) {
      remove(turn, run.heartbeatId, { stored: undefined, runs: [run] }, by)
    }
    if (run.state === 'pending') runs++
    if (run.state === 'pending') yield* endRun(turn, run, 'cancelled', DISMISSED)
    else saveRun(turn, Object.assign(run, { dismissed: true }))
  }
  return { heartbeats: heartbeats.length, runs }
}

/** Finished runs may be far more, so they are passed a page at a time and not kept. */
function* unfinishedRuns({ ledger }: Turn, match: { column: string; values: string[] }): Step<string[]> {
  const ids: string[] = []
  for (let from = 0; Number.isFinite(from); ) {
    const rows = yield* ledger.rows('runs', { match, order: { column: 'position', from }, limit: MAX_BATCH })
    for (const { id, state } of rows) if (state === 'pending' || state === 'running') ids.push(String(id))
    from = Number(rows.at(-1)?.position) + 1
  }
  return ids
}
