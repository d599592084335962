import { MAX_BATCH } from '../../events/contract/limits.ts'
import type { Row } from '../../store/store.ts'
import { lockBudget } from '../access/budgets.ts'
import { covers } from '../access/clearings.ts'
import { makeRoom } from '../queues/queues.ts'
import type { Clearing, ClearingProgress } from '../records/clearing-state.ts'
import { progressOf } from '../records/row-codec.ts'
import { abortRun, askToAbort } from '../runs/cancel-run.ts'
import { clearRun, lockHeartbeat } from '../state/cleared-records.ts'
import { noteId } from '../transaction/notes.ts'
import { type Operation, together } from '../transaction/operation.ts'
import type { Turn } from '../transaction/turn.ts'

/** The most rows that one batch visits, so that a clearing never holds up due work. */
export const ROWS_PER_BATCH = 250

const rowsVisited = new WeakMap<Turn, number>()

/** Whether a turn has visited a batch's worth of rows, so that further clearing should wait for the next turn. */
export function hasClearedEnough(turn: Turn): boolean {
  return (rowsVisited.get(turn) ?? 0) >= ROWS_PER_BATCH
}

/** How a clearing goes through one table. */
interface Visitor {
  /** Loads what `visit` needs for these ids in bulk. */
  load(turn: Turn, ids: string[]): Operation
  visit(turn: Turn, id: string, clearing: Clearing): Operation<unknown>
}

const visitors: Record<ClearingProgress['tables'][number], Visitor> = {
  workflows: { load: loadWorkflows, visit: visitWorkflow },
  heartbeats: {
    load: (turn, ids) => together(turn.records.lockAll('heartbeats', ids), turn.openRuns.load(ids)),
    visit: lockHeartbeat,
  },
  runs: { load: loadRuns, visit: visitRun },
}

function* loadWorkflows({ records }: Turn, ids: string[]): Operation {
  yield* records.readAll('workflows', ids)
  const rootOf = (id: string): string | undefined => records.loaded('workflows', id)?.rootId
  const budgeted = ids.filter((id) => rootOf(id) !== undefined)
  const notes = budgeted.map((id) => noteId('budget', rootOf(id) ?? ''))
  // A publish locks them in this order too.
  yield* together(records.lockAll('notes', notes), records.lockAll('workflows', budgeted))
}

/** Releases the workflow's budget, which `lockBudget` does for one that is covered. */
function* visitWorkflow(turn: Turn, id: string): Operation {
  const rootId = (yield* turn.records.read('workflows', id))?.rootId
  if (rootId !== undefined) yield* lockBudget(turn, rootId)
}

/** Judges a run by its columns, so that a batch neither reads the input of a run that it leaves alone, nor waits for it. */
function needsVisit(row: Row, { number }: Clearing): boolean {
  return row.state !== 'completed' && row.state !== 'cancelled' && (progressOf(row)?.sparedUpTo ?? 0) < number
}

function* loadRuns({ records }: Turn, ids: string[]): Operation {
  yield* records.lockAll('runs', ids)
  const heartbeatIds = ids.flatMap((id) => records.loaded('runs', id)?.openFor ?? [])
  yield* records.readAll('heartbeats', heartbeatIds)
}

function* visitRun(turn: Turn, id: string, clearing: Clearing): Operation {
  const run = yield* turn.records.lock('runs', id)
  if (!run || !covers(clearing, run)) return
  if (clearing.abort && run.state === 'pending' && run.lapsed) yield* askToAbort(turn, run, run.lapsed)
  yield* clearRun(turn, run)
  if (clearing.abort && run.state === 'running') yield* abortRun(turn, run)
}

/** Visits the next rows of a clearing, until it has done a batch or the turn is full. It moves `progress` past them. */
export function* visitBatch(turn: Turn, clearing: Clearing, progress: ClearingProgress): Operation {
  const { records } = turn
  const match = { column: clearing.column, values: [clearing.value] }
  for (let limit = ROWS_PER_BATCH; limit > 0; ) {
    const [table, ...later] = progress.tables
    if (!table) return
    const order = { column: 'position', from: progress.from, to: progress.to }
    const rows = yield* records.findRows(table, { match, order, limit })
    rowsVisited.set(turn, (rowsVisited.get(turn) ?? 0) + rows.length)
    const wanted = table === 'runs' ? rows.filter((row) => needsVisit(row, clearing)) : rows
    const ids = wanted.map(({ id }) => String(id))
    yield* visitors[table].load(turn, ids)
    for (const { id, position } of wanted) {
      yield* visitors[table].visit(turn, String(id), clearing)
      progress.from = Number(position) + 1
      if (records.isFull) return
    }
    if (rows.length < limit) Object.assign(progress, { tables: later, from: 0, to: undefined })
    else {
      progress.from = Number(rows.at(-1)?.position) + 1
      const newest = { match, order: { column: 'position', descending: true }, limit: 1 }
      progress.to ??= Number((yield* records.findRows(table, newest))[0]?.position ?? 0)
    }
    limit -= rows.length
  }
}

/**
 * Visits all the running runs that a clearing covers, ahead of its batches. There are no more running runs than workers
 * have slots. Afterwards, no covered run executes without being marked, since none is leased.
 */
export function* visitRunningRuns(turn: Turn, clearing: Clearing): Operation {
  const match = { column: 'state', values: ['running'] }
  for (let from: number | undefined = 0; from !== undefined; ) {
    const order: { column: string; from: number } = { column: 'position', from }
    const rows = yield* turn.records.findRows('runs', { match, order, limit: MAX_BATCH })
    const ids = rows.filter((row) => row[clearing.column] === clearing.value).map(({ id }) => String(id))
    yield* loadRuns(turn, ids)
    for (const id of ids) {
      yield* makeRoom(turn)
      yield* visitRun(turn, id, clearing)
    }
    from = rows.length < MAX_BATCH ? undefined : Number(rows.at(-1)?.position) + 1
  }
}
