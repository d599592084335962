import type { Query, Row, Transaction } from '../../store/store.ts'
import { fromRow, toRow } from '../records/row-codec.ts'
import { type RecordTable, type Stored, type StoredRun, stored } from '../records/stored.ts'
import type { LeasedRunCache } from './leased-run-cache.ts'
import { NO_OPERATION, type Operation, resultOf } from './operation.ts'

interface CachedRecord {
  readonly id: string
  record: Stored<RecordTable> | undefined
  /** The row as the store has it, or `undefined` if it has not been inserted. */
  row: Row | undefined
  locked: boolean
}

interface TableCache {
  entries: Map<string, CachedRecord>
  changed: Set<CachedRecord>
}

export interface Search extends Omit<Query, 'table'> {
  /**
   * A search normally first inserts the records that this transaction has created. With this option it does not, and so
   * misses them. In return, a new record that changes again is written once, not inserted and then updated.
   */
  writtenOnly?: boolean
}

/**
 * The records of one transaction. Rules read and write records one at a time, and this class turns that into batches:
 * reads come from a cache, and writes are buffered until a search or the commit needs them.
 *
 * There is one object for each record. A rule changes it in place, and then calls `put`.
 */
export class UnitOfWork {
  readonly transaction: Transaction
  readonly #leased: LeasedRunCache
  readonly #tables = new Map<RecordTable, TableCache>()

  constructor(transaction: Transaction, leased: LeasedRunCache) {
    this.transaction = transaction
    this.#leased = leased
  }

  /** Reads a record and locks it until the commit. Use this for a record that the rule may change. */
  lock<Table extends RecordTable>(table: Table, id: string): Operation<Stored<Table> | undefined> {
    return this.#get(table, id, true)
  }

  /** Reads a record without locking it, so that no other Heart has to wait. The rule must not change the record. */
  read<Table extends RecordTable>(table: Table, id: string): Operation<Stored<Table> | undefined> {
    return this.#get(table, id, false)
  }

  /** Loads and locks several records with one query. Later calls of `lock` or `read` for them use the cache. */
  lockAll(table: RecordTable, ids: string[]): Operation {
    return this.#loadMissing(table, ids, true)
  }

  /** Loads several records with one query and no locks. Later calls of `read` for them use the cache. */
  readAll(table: RecordTable, ids: string[]): Operation {
    return this.#loadMissing(table, ids, false)
  }

  /** The records that match a search. This transaction's pending changes to the table are written first. */
  *find<Table extends RecordTable>(table: Table, search: Search): Operation<Stored<Table>[]> {
    const records: Stored<Table>[] = []
    for (const row of yield* this.findRows(table, search)) {
      const record = this.#cacheRow(table, row, search.lock !== undefined)
      if (record) records.push(record as Stored<Table>)
    }
    return records
  }

  /** The records that this transaction has created, but not yet inserted into the store. */
  unwritten<Table extends RecordTable>(table: Table): Stored<Table>[] {
    const records: Stored<Table>[] = []
    for (const { row, record } of this.#cacheOf(table).changed)
      if (record && !row) records.push(record as Stored<Table>)
    return records
  }

  /** Like `find`, but returns raw rows. It parses no JSON and caches nothing, so use it when the columns are enough. */
  *findRows(table: RecordTable, { match, order, limit, lock, writtenOnly }: Search): Operation<Row[]> {
    yield* this.#write(table, writtenOnly)
    return yield* resultOf(this.transaction.find({ table, match, order, limit, lock }))
  }

  *count(table: RecordTable, search: Search): Operation<number> {
    yield* this.#write(table)
    return yield* resultOf(this.transaction.count({ table, ...search }))
  }

  /** Saves a record. If the id has not been loaded in this transaction, the record is inserted, so it must be new. */
  put<Table extends RecordTable>(table: Table, record: Stored<Table>): void {
    this.#change(table, record.id, record)
  }

  /** Removes a record that has been read. */
  remove(table: RecordTable, id: string): void {
    this.#change(table, id, undefined)
  }

  *flush(): Operation {
    for (const table of Object.keys(stored)) yield* this.#write(table as RecordTable)
  }

  /**
   * The earliest due time among the heartbeats and runs that this transaction has locked.
   * Other turns' scans skip locked rows, so the engine uses this to decide whether to scan again.
   */
  soonestDueOfLocked(): number {
    let soonest = Number.POSITIVE_INFINITY
    for (const table of ['heartbeats', 'runs'] as const) {
      for (const { row, locked } of this.#tables.get(table)?.entries.values() ?? [])
        if (locked) soonest = Math.min(soonest, Number(row?.wakeAt ?? soonest), Number(row?.readyAt ?? soonest))
    }
    return soonest
  }

  /** Called after the commit: caches the running runs for the later turn that will settle them. */
  cacheLeasedRuns(): void {
    for (const { record, row } of this.#tables.get('runs')?.entries.values() ?? [])
      if (row?.state === 'running') this.#leased.keep(record as StoredRun, row)
  }

  *#get<Table extends RecordTable>(table: Table, id: string, lock: boolean): Operation<Stored<Table> | undefined> {
    const { entries } = this.#cacheOf(table)
    if (!isCached(entries.get(id), lock)) yield* this.#load(table, [id], lock)
    return entries.get(id)?.record as Stored<Table> | undefined
  }

  #loadMissing(table: RecordTable, ids: string[], lock: boolean): Operation {
    if (!ids.length) return NO_OPERATION
    const { entries } = this.#cacheOf(table)
    const values = [...new Set(ids)].filter((id) => !isCached(entries.get(id), lock))
    return values.length ? this.#load(table, values, lock) : NO_OPERATION
  }

  *#load(table: RecordTable, values: string[], lock: boolean): Operation {
    const { entries } = this.#cacheOf(table)
    const query: Query = { table, match: { column: 'id', values }, lock: lock ? 'wait' : undefined }
    const rows = yield* resultOf(this.transaction.find(query))
    for (const id of values) if (!isCached(entries.get(id), lock)) entries.delete(id)
    for (const row of rows) this.#cacheRow(table, row, lock)
    for (const id of values)
      if (!entries.has(id)) entries.set(id, { id, record: undefined, row: undefined, locked: lock })
  }

  #cacheOf(table: RecordTable): TableCache {
    let cache = this.#tables.get(table)
    if (!cache) {
      cache = { entries: new Map(), changed: new Set() }
      this.#tables.set(table, cache)
    }
    return cache
  }

  #cacheRow(table: RecordTable, row: Row, locked: boolean): CachedRecord['record'] {
    const { entries } = this.#cacheOf(table)
    const id = String(row.id)
    const known = entries.get(id)
    if (known?.locked && known.row) {
      if (known.record) (known.record as { position?: unknown }).position = row.position
      return known.record
    }
    const record = (table === 'runs' && locked && this.#leased.take(row)) || fromRow(table, row)
    entries.set(id, { id, record, row, locked })
    return record
  }

  #change(table: RecordTable, id: string, record: CachedRecord['record']): void {
    const { entries, changed } = this.#cacheOf(table)
    const entry = entries.get(id) ?? { id, record, row: undefined, locked: true }
    entry.record = record
    entry.locked = true
    entries.set(id, entry)
    changed.add(entry)
  }

  #write(table: RecordTable, writtenOnly = false): Operation {
    const changed = this.#tables.get(table)?.changed
    return changed?.size ? this.#writeChanged(table, changed, writtenOnly) : NO_OPERATION
  }

  /**
   * Writes a table's buffered changes. With `writtenOnly`, new records stay in the buffer. An update sets only the
   * columns that changed, because a database may rewrite the index of every column that is set.
   */
  *#writeChanged(table: RecordTable, changed: Set<CachedRecord>, writtenOnly: boolean): Operation {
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
    if (removed.length) yield* resultOf(this.transaction.remove(table, removed))
    for (const [columns, rows] of updated)
      yield* resultOf(this.transaction.update(table, columns.trim().split(' '), rows))
    if (inserted.length) yield* resultOf(this.transaction.insert(table, inserted))
  }
}

function isCached(entry: CachedRecord | undefined, lock: boolean): boolean {
  return entry !== undefined && (entry.locked || !lock)
}
