import type { Query, Row, Transaction } from '../../store/store.ts'
import { fromRow, toRow } from '../records/row-codec.ts'
import { type RecordTable, type Stored, type StoredRun, stored } from '../records/stored.ts'
import type { LeasedRuns } from './leased-run-cache.ts'
import { NO_STEP, resultOf, type Step } from './operation.ts'

interface Entry {
  readonly id: string
  record: Stored<RecordTable> | undefined
  /** What the store holds. */
  row: Row | undefined
  locked: boolean
}

interface Sheet {
  entries: Map<string, Entry>
  changed: Set<Entry>
}

export interface Search extends Omit<Query, 'table'> {
  /** May leave out `unwritten` records, which then need to be written only once, however they change meanwhile. */
  writtenOnly?: boolean
}

/**
 * One transaction's records. Rules read and write them one at a time, and the store sees only batches:
 * reads are served from what was loaded, and writes are gathered until a search or the commit needs them.
 * There is one object for each record, which a rule changes in place and then hands to `put`.
 */
export class Ledger {
  readonly transaction: Transaction
  readonly #locks: boolean
  readonly #leased: LeasedRuns
  readonly #sheets = new Map<RecordTable, Sheet>()

  constructor(transaction: Transaction, { locks, leased }: { locks: boolean; leased: LeasedRuns }) {
    this.#leased = leased
    this.transaction = transaction
    this.#locks = locks
  }

  /** Reads these records in one go, and locks them unless told not to. */
  load(table: RecordTable, ids: string[], lock = this.#locks): Step {
    if (!ids.length) return NO_STEP
    const { entries } = this.#sheet(table)
    const values = [...new Set(ids)].filter((id) => !isAtHand(entries.get(id), lock))
    return values.length ? this.#load(table, values, lock) : NO_STEP
  }

  /** A record that this transaction may change. */
  *get<Table extends RecordTable>(table: Table, id: string, lock = this.#locks): Step<Stored<Table> | undefined> {
    const { entries } = this.#sheet(table)
    if (!isAtHand(entries.get(id), lock)) yield* this.#load(table, [id], lock)
    return entries.get(id)?.record as Stored<Table> | undefined
  }

  /** A record that this transaction only reads, and so keeps no other Heart waiting for. */
  peek<Table extends RecordTable>(table: Table, id: string): Step<Stored<Table> | undefined> {
    return this.get(table, id, false)
  }

  *find<Table extends RecordTable>(table: Table, search: Search): Step<Stored<Table>[]> {
    const records: Stored<Table>[] = []
    for (const row of yield* this.rows(table, search)) {
      const record = this.#adopt(table, row, search.lock !== undefined)
      if (record) records.push(record as Stored<Table>)
    }
    return records
  }

  /** The records that this transaction has made, and the store has not seen yet. */
  unwritten<Table extends RecordTable>(table: Table): Stored<Table>[] {
    const records: Stored<Table>[] = []
    for (const { row, record } of this.#sheet(table).changed) if (record && !row) records.push(record as Stored<Table>)
    return records
  }

  /** A search whose columns are enough. */
  *rows(table: RecordTable, { match, order, limit, lock, writtenOnly }: Search): Step<Row[]> {
    yield* this.#write(table, writtenOnly)
    return yield* resultOf(this.transaction.find({ table, match, order, limit, lock }))
  }

  *count(table: RecordTable, search: Search): Step<number> {
    yield* this.#write(table)
    return yield* resultOf(this.transaction.count({ table, ...search }))
  }

  /** An id that was never read must be a new one. */
  put<Table extends RecordTable>(table: Table, record: Stored<Table>): void {
    this.#change(table, record.id, record)
  }

  /** Removes a record that has been read. */
  remove(table: RecordTable, id: string): void {
    this.#change(table, id, undefined)
  }

  *flush(): Step {
    for (const table of Object.keys(stored)) yield* this.#write(table as RecordTable)
  }

  /** When the first of the heartbeats and runs that it has locked is due. Other transactions pass over them. */
  soonestLocked(): number {
    let soonest = Number.POSITIVE_INFINITY
    for (const table of ['heartbeats', 'runs'] as const) {
      for (const { row, locked } of this.#sheets.get(table)?.entries.values() ?? [])
        if (locked) soonest = Math.min(soonest, Number(row?.wakeAt ?? soonest), Number(row?.readyAt ?? soonest))
    }
    return soonest
  }

  /** After the commit, leaves the runs that hold a lease to the turn that will end them. */
  handOver(): void {
    for (const { record, row } of this.#sheets.get('runs')?.entries.values() ?? [])
      if (row?.state === 'running') this.#leased.keep(record as StoredRun, row)
  }

  *#load(table: RecordTable, values: string[], lock: boolean): Step {
    const { entries } = this.#sheet(table)
    const query: Query = { table, match: { column: 'id', values }, lock: lock ? 'wait' : undefined }
    const rows = yield* resultOf(this.transaction.find(query))
    for (const id of values) if (!isAtHand(entries.get(id), lock)) entries.delete(id)
    for (const row of rows) this.#adopt(table, row, lock)
    for (const id of values)
      if (!entries.has(id)) entries.set(id, { id, record: undefined, row: undefined, locked: lock })
  }

  #sheet(table: RecordTable): Sheet {
    let sheet = this.#sheets.get(table)
    if (!sheet) {
      sheet = { entries: new Map(), changed: new Set() }
      this.#sheets.set(table, sheet)
    }
    return sheet
  }

  #adopt(table: RecordTable, row: Row, locked: boolean): Entry['record'] {
    const { entries } = this.#sheet(table)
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

  #change(table: RecordTable, id: string, record: Entry['record']): void {
    const { entries, changed } = this.#sheet(table)
    const entry = entries.get(id) ?? { id, record, row: undefined, locked: true }
    entry.record = record
    entry.locked = true
    entries.set(id, entry)
    changed.add(entry)
  }

  #write(table: RecordTable, writtenOnly = false): Step {
    const changed = this.#sheets.get(table)?.changed
    return changed?.size ? this.#writeChanged(table, changed, writtenOnly) : NO_STEP
  }

  /** Only columns that changed are set, since a database rewrites the indexes of any that is named. */
  *#writeChanged(table: RecordTable, changed: Set<Entry>, writtenOnly: boolean): Step {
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

function isAtHand(entry: Entry | undefined, lock: boolean): boolean {
  return entry !== undefined && (entry.locked || !lock)
}
