import { compiled } from '../events/compiled.ts'
import type { Row } from '../store/store.ts'
import { tables } from '../store/tables.ts'
import { type RecordTable, runProgress, type Stored, stored } from './stored.ts'

type Fields = Record<string, unknown>
type JsonColumn = 'data' | 'progress'

interface Layout {
  /** The fields that have columns of their own. */
  columns: string[]
  /** The columns that all other fields share. */
  shared: JsonColumn[]
  /** Where each field goes that does not go into `data`. */
  homes: Map<string, 'own' | 'progress'>
  /** Copies of one object all have one shape, which keeps the code that reads them fast. */
  blankRow: Row
}

const layouts = Object.fromEntries(
  Object.entries(tables).map(([table, { columns: types }]): [string, Layout] => {
    const names = Object.keys(types)
    const shared = (['data', 'progress'] as const).filter((name) => name in types)
    const columns = names.filter((name) => !shared.includes(name as JsonColumn))
    const homes: Layout['homes'] = new Map([...columns, 'position'].map((field) => [field, 'own']))
    if ('progress' in types) for (const field in runProgress.shape) homes.set(field, 'progress')
    return [table, { columns, shared, homes, blankRow: Object.fromEntries(names.map((name) => [name, null])) }]
  }),
) as Record<RecordTable, Layout>

/** `before` is the row that the store holds. Where there is `progress`, only that changes, and `data` is kept. */
export function toRow(table: RecordTable, record: Fields, before?: Row): Row {
  const { columns, shared, homes, blankRow } = layouts[table]
  const row = { ...blankRow }
  for (const column of columns) row[column] = (record[column] as Row[string] | undefined) ?? null
  if (!shared.length) return row
  const data: Fields = {}
  const progress: Fields = {}
  for (const field in record) {
    const value = record[field]
    const home = value === undefined ? 'own' : homes.get(field)
    if (home === 'progress') progress[field] = value
    else if (!home) data[field] = value
  }
  const hasProgress = shared.length > 1
  row.data = hasProgress && before ? (before.data ?? null) : JSON.stringify(data)
  if (hasProgress) row.progress = JSON.stringify(progress)
  return row
}

/** Never throws: one unreadable record must not stop the others. */
export function fromRow<Table extends RecordTable>(table: Table, row: Row): Stored<Table> | undefined {
  const data = parsed(row.data)
  const progress = parsed(row.progress)
  const record = data && progress && withColumns(table, row, Object.assign(data, progress))
  if (record && compiled(stored[table]).safeParse(record).success) return record as Stored<Table>
  const remains = salvage[table]?.(row, progress)
  return remains && (withColumns(table, row, remains) as Stored<Table>)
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

/** What stands in for JSON that cannot be read. It is never run, and a lost budget is a spent one. */
const salvage: Partial<Record<RecordTable, (row: Row, progress: unknown) => Fields>> = {
  heartbeats: ({ data }) => ({ damaged: String(data), scope: {}, plan: {}, nextFor: 0 }),
  runs: (row, progress) => ({
    ...{ scope: {}, createdAt: 0, scheduledFor: 0, damaged: String(row.data) },
    ...(runProgress.safeParse(progress).data ?? { damaged: String(row.progress), dueAt: 0, attempts: 0 }),
  }),
  workflows: () => ({ budget: { runs: 0, cost: 0 }, spent: { runs: 0, cost: 0 } }),
}
