import { MINUTE } from '../../events/contract/time.ts'
import { findEntries } from '../log/event-log.ts'
import { saveRun } from '../state/run-state.ts'
import { setNote } from '../transaction/notes.ts'
import { type Operation, resultOf } from '../transaction/operation.ts'
import type { Turn } from '../transaction/turn.ts'
import type { Search } from '../transaction/unit-of-work.ts'

/** The most rows of a table that one turn removes, so that pruning never holds up firing. */
const ROWS_PER_TURN = 500

function upTo(column: string, to: number): Search {
  return { order: { column, to }, limit: ROWS_PER_TURN, lock: 'skip' }
}

/** Removes one batch of the records that are past their retention. Returns whether more are left. */
export function* prune(turn: Turn): Operation<boolean> {
  const { now, settings } = turn
  const counts = [yield* pruneRuns(turn), yield* pruneEvents(turn), yield* pruneWorkflows(turn)]
  const expired = [
    ['heartbeats', upTo('keptSince', now - settings.retention.events)],
    ['workers', upTo('expiresAt', now)],
    ['receipts', upTo('expiresAt', now)],
    ['notes', upTo('expiresAt', now)],
  ] as const
  for (const [table, search] of expired) {
    const found = yield* turn.records.find(table, search)
    for (const { id } of found) turn.records.remove(table, id)
    counts.push(found.length)
  }
  return counts.includes(ROWS_PER_TURN)
}

function* pruneRuns(turn: Turn): Operation<number> {
  const { records, now } = turn
  const { retention } = turn.settings
  const runs = yield* records.find('runs', upTo('keptSince', now - retention.runs))
  yield* records.readAll(
    'runs',
    runs.flatMap(({ parentId }) => parentId ?? []),
  )
  for (const run of runs) {
    const parent = run.parentId === undefined ? undefined : yield* records.read('runs', run.parentId)
    // Keep a run while the run that enqueued it is unfinished or failed, which is when `keptSince` is unset. If that
    // parent executes again, its `enqueue` must find this child, or it would create the child a second time.
    if (parent && parent.keptSince === undefined) {
      saveRun(turn, Object.assign(run, { keptSince: now + MINUTE }))
      continue
    }
    if (run.state === 'cancelled' && run.heartbeatId !== undefined && run.error) {
      yield* setNote(records, 'cancelled', run.id, run.error, now + retention.events)
    }
    records.remove('runs', run.id)
  }
  return runs.length
}

/** Removes events only from the start of the log, so that the remaining `seq` numbers have no holes. */
function* pruneEvents(turn: Turn): Operation<number> {
  const before = turn.now - turn.settings.retention.events
  const [oldest] = yield* findEntries(turn, { order: { column: 'id' }, limit: 1 })
  if (!oldest || Number(oldest.at) > before) return 0
  const rows = yield* findEntries(turn, { order: { column: 'id' }, limit: ROWS_PER_TURN })
  const firstKept = rows.findIndex(({ at }) => Number(at) > before)
  const ids = rows.slice(0, firstKept < 0 ? ROWS_PER_TURN : firstKept).map(({ id }) => Number(id))
  if (ids.length) yield* resultOf(turn.records.transaction.remove('events', ids))
  return ids.length
}

/** Removes old workflows, but keeps each one, and so its budget, while any heartbeat or run still belongs to it. */
function* pruneWorkflows({ records, now, settings }: Turn): Operation<number> {
  const workflows = yield* records.find('workflows', upTo('keptSince', now - settings.retention.events))
  if (!workflows.length) return 0
  const anyOf = {
    match: { column: 'workflowId', values: workflows.map(({ id }) => id) },
    order: { column: 'position' },
    limit: 1,
  }
  // Read heartbeats before runs. If another Heart fires a one-shot between the two reads, its run is still found.
  const members = [...(yield* records.findRows('heartbeats', anyOf)), ...(yield* records.findRows('runs', anyOf))]
  const inUse = new Set(members.map(({ workflowId }) => workflowId))
  for (const workflow of workflows) {
    if (inUse.has(workflow.id)) records.put('workflows', { ...workflow, keptSince: now + MINUTE })
    else records.remove('workflows', workflow.id)
  }
  return workflows.length
}
