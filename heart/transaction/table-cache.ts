import type { Row, Transaction } from '../../store/store.ts'
import { toRow } from '../records/row-codec.ts'
import type { RecordTable, Stored } from '../records/stored.ts'
import { type Operation, perform, resultOf } from './operation.ts'

export interface CachedRecord {
  readonly id: string
  record: Stored<RecordTable> | undefined
  /** The row as the store has it, or `undefined` if it has not been inserted. */
  row: Row | undefined
  locked: boolean
  /** A rule has asked for the record, as opposed to it only having been loaded in advance. */
  isUsed?: boolean
}

export interface TableCache {
  entries: Map<string, CachedRecord>
  changed: Set<CachedRecord>
  /** The writing that is under way, on a store whose writes return promises. */
  writing?: Promise<void> | undefined
}

/**
 * Makes the store hold a table's changes. Of several searches that run together, the first writes the changes, and the
 * others wait for that here. Otherwise they would read the table half written.
 */
export function* writeTable(
  transaction: Transaction,
  table: RecordTable,
  cache: TableCache,
  writtenOnly: boolean,
): Operation {
  while (cache.writing) yield cache.writing
  const result = perform(writeChanged(transaction, table, cache.changed, writtenOnly))
  if (!result) return
  cache.writing = result.finally(() => {
    cache.writing = undefined
  })
  yield cache.writing
}

/**
 * Writes a table's buffered changes. With `writtenOnly`, new records stay in the buffer. An update sets only the
 * columns that changed, because a database may rewrite the index of every column that is set.
 */
function* writeChanged(
  transaction: Transaction,
  table: RecordTable,
  changed: Set<CachedRecord>,
  writtenOnly: boolean,
): Operation {
  const removed: string[] = []
  const inserted: Row[] = []
  const updated = new Map<string, Row[]>()
  for (const entry of changed) {
    const before = entry.row
    if (writtenOnly && !before) continue
    changed.delete(entry)
    const row = entry.record && toRow(table, entry.record, before)
    entry.row = row
    if (!row && before) removed.push(entry.id)
    if (row && !before) inserted.push(row)
    if (!row || !before) continue
    let columns = ''
    for (const column in row) if (row[column] !== before[column]) columns += `${column} `
    if (columns) updated.get(columns)?.push(row) ?? updated.set(columns, [row])
  }
  if (removed.length) yield* resultOf(transaction.remove(table, removed))
  for (const [columns, rows] of updated) yield* resultOf(transaction.update(table, columns.trim().split(' '), rows))
  if (inserted.length) yield* resultOf(transaction.insert(table, inserted))
}
