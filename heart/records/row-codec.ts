import { compiled } from '../../events/contract/compiled.ts'
import type { Row } from '../../store/store.ts'
import { tables } from '../../store/tables.ts'
import { type RecordTable, type RunProgress, runProgress, type Stored, stored } from './stored.ts'

type Fields = Record<string, unknown>

/** How the fields of a table's records are spread over its columns. */
interface Layout {
  /** The fields that have columns of their own. */
  columns: string[]
  /** The fields that share the column `progress`, if the table has one. */
  progress: Set<string> | undefined
  /** The fields that are stored outside `data`. All others go into that one JSON column. */
  elsewhere: Set<string>
  /**
   * A row of nulls to copy.
   * Rows made from it share one hidden class in V8, which keeps the code that reads them fast.
   */
  blankRow: Row
}

const layouts = Object.fromEntries(
  Object.entries(tables).map(([table, { columns: types }]): [string, Layout] => {
    const names = Object.keys(types)
    const columns = names.filter((name) => name !== 'data' && name !== 'progress')
    const progress = 'progress' in types ? new Set(Object.keys(runProgress.shape)) : undefined
    const elsewhere = new Set(['position', ...columns, ...(progress ?? [])])
    return [table, { columns, progress, elsewhere, blankRow: Object.fromEntries(names.map((name) => [name, null])) }]
  }),
) as Record<RecordTable, Layout>

/**
 * Encodes a record as a row. `before` is the record's stored row, if it has one.
 * Most runs' `data` never changes, so it is copied from `before` instead of being serialised again.
 */
export function toRow(table: RecordTable, record: Fields, before?: Row): Row {
  const { columns, progress, elsewhere, blankRow } = layouts[table]
  const row = { ...blankRow }
  for (const column of columns) row[column] = (record[column] as Row[string] | undefined) ?? null
  if (progress) row.progress = jsonOf(record, progress, true)
  if (progress && before && !hasChangingData(record)) row.data = before.data ?? null
  else if ('data' in row) row.data = jsonOf(record, elsewhere, false)
  return row
}

function hasChangingData({ result, lastProgress, damaged }: Fields): boolean {
  return (result !== undefined || lastProgress !== undefined) && damaged === undefined
}

/** The JSON of those of a record's fields that are among `fields`, or else of those that are not. */
function jsonOf(record: Fields, fields: Set<string>, areAmong: boolean): string {
  const picked: Fields = {}
  for (const field in record) {
    const value = record[field]
    if (value !== undefined && fields.has(field) === areAmong) picked[field] = value
  }
  return JSON.stringify(picked)
}

/**
 * Decodes a row. It never throws, because one damaged record must not stop the others.
 * A damaged heartbeat, run or workflow gets placeholder fields from `salvage`. Any other damaged row gives `undefined`.
 */
export function fromRow<Table extends RecordTable>(table: Table, row: Row): Stored<Table> | undefined {
  const data = parsed(row.data)
  const progress = parsed(row.progress)
  const record = data && progress && withColumns(table, row, Object.assign(data, progress))
  if (record && compiled(stored[table]).safeParse(record).success) return record as Stored<Table>
  const remains = salvage[table]?.(row, progress)
  return remains && (withColumns(table, row, remains) as Stored<Table>)
}

/** The changing fields of a run's row, for when the rest of the run is not needed. */
export function progressOf(row: Row): RunProgress | undefined {
  return compiled(runProgress).safeParse(parsed(row.progress)).data
}

/** The fields in a JSON column, or `undefined` if it is damaged. */
function parsed(text: Row[string] | undefined): Fields | undefined {
  if (typeof text !== 'string') return {}
  try {
    return text.trimStart().startsWith('{') ? JSON.parse(text) : undefined
  } catch {
    return undefined
  }
}

function withColumns(table: RecordTable, row: Row, record: Fields): Fields {
  for (const column of layouts[table].columns) record[column] = row[column] ?? undefined
  record.position = row.position
  return record
}

/**
 * Placeholder fields for a record whose JSON is damaged. A damaged heartbeat or run is marked `damaged`, so that it
 * never executes. A damaged workflow gets a budget of zero, since its real budget is unknown.
 */
const salvage: Partial<Record<RecordTable, (row: Row, progress: unknown) => Fields>> = {
  heartbeats: ({ data }) => ({ damaged: String(data), scope: {}, plan: {}, nextFor: 0 }),
  runs: (row, progress) => ({
    ...{ scope: {}, createdAt: 0, scheduledFor: 0, damaged: String(row.data) },
    ...(runProgress.safeParse(progress).data ?? { damaged: String(row.progress), dueAt: 0, attempts: 0 }),
  }),
  workflows: () => ({ budget: { runs: 0, cost: 0 }, spent: { runs: 0, cost: 0 } }),
}
