import type { Answer, Checked } from '../../events/contract/protocol.ts'
import { leaseLost } from '../../events/contract/refusals.ts'
import { optionalIso } from '../../events/contract/time.ts'
import type { Row } from '../../store/store.ts'
import { actingAs, requireOrchestrator } from '../access/authority.ts'
import { restrictedReader, visibilityFor } from '../access/isolation.ts'
import { fromRow, progressOf } from '../records/row-codec.ts'
import type { Operation } from '../transaction/operation.ts'
import { readRows } from '../transaction/pages.ts'
import type { Turn } from '../transaction/turn.ts'
import { filtersOf, foreignCursor, isInPeriod } from './lists.ts'

type Request = Checked<'admin.listFailed'>

/** The most rows examined for one page. It also bounds how many commands the client then sends at once. */
const ROWS_PER_PAGE = 250

/**
 * One page of the failed runs that match a filter, for `retryRuns` and `discardRuns`.
 *
 * The cursor is `<next position>-<last position>`. A retried run keeps its position, so it is listed once even if it
 * fails again. The first page fixes the last position, so the listing ends however fast new runs fail.
 */
export function* listFailed(turn: Turn, request: Request): Operation<Answer<'admin.listFailed'>> {
  const filters = filtersOf('runs', { ...request, ...(yield* boundsOfCaller(turn, request)), state: 'failed' })
  const given = filters.filter((filter): filter is [string, string] => filter[1] !== undefined)
  const [column, value] = given[0] ?? ['state', 'failed']
  const { from, to } = yield* positionsLeft(turn, request.cursor)
  const reader = yield* restrictedReader(turn, request.readerRunId)
  const { items: rows, hasMore } = yield* readRows(turn.records.transaction, {
    table: 'runs',
    match: { column, values: [value] },
    order: { column: 'position', from, to },
    limit: ROWS_PER_PAGE,
    // Inputs may be large, and are stored with the scope, which only a restricted reader needs.
    withoutData: !reader,
  })
  const isVisible = (row: Row): boolean => {
    const run = reader && fromRow('runs', row)
    return !run || visibilityFor(reader)(run)
  }
  const runs = rows
    .filter((row) => given.every(([name, wanted]) => row[name] === wanted) && isVisible(row))
    .flatMap((row) => {
      const progress = progressOf(row) ?? { dueAt: 0, attempts: 0 }
      return isInPeriod(progress, request) ? { id: String(row.id), failedAt: optionalIso(progress.endedAt) } : []
    })
  return { runs, cursor: hasMore ? `${Number(rows.at(-1)?.position) + 1}-${to}` : undefined }
}

function* positionsLeft({ records }: Turn, cursor: string | undefined): Operation<{ from: number; to: number }> {
  if (cursor === undefined) {
    const [newest] = yield* records.findRows('runs', {
      match: { column: 'state', values: ['failed'] },
      order: { column: 'position', descending: true },
      limit: 1,
    })
    return { from: 0, to: Number(newest?.position ?? 0) }
  }
  const [, from, to] = /^(\d{1,15})-(\d{1,15})$/.exec(cursor) ?? []
  if (!from || !to) throw foreignCursor()
  return { from: Number(from), to: Number(to) }
}

/**
 * Narrows a request from inside a run to that run's user and, under a budget, to its workflow. The commands check this
 * too, but would log a refusal for every failed run of everyone else.
 */
function* boundsOfCaller(turn: Turn, { readerRunId, userId, workflowId }: Request): Operation<Request> {
  if (readerRunId === undefined) return {}
  const run = yield* turn.records.read('runs', readerRunId)
  if (!run) throw leaseLost(readerRunId)
  yield* requireOrchestrator(turn, actingAs(run, userId, turn.now), 'retry or discard runs')
  const hasBudget = (yield* turn.records.read('workflows', run.workflowId))?.budget
  return { userId: run.userId, workflowId: workflowId ?? (hasBudget ? run.workflowId : undefined) }
}
