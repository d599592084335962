import type { Logger } from '../events/runtime/logger.ts'
import type { TableName } from './tables.ts'

export type Value = string | number
/** One record: a value or `null` for each of its table's columns. Rows that are read also have their `position`. */
export type Row = Record<string, Value | null>
export type Awaitable<T> = T | Promise<T>

/** A read by index. */
export interface Query {
  table: TableName
  /** Only rows whose column holds one of these distinct values. `order` and `limit` apply to each value by itself. */
  match?: { column: string; values: Value[] }
  /**
   * Sorts by this column, then by `position`. `from` and `to` are inclusive. Rows with `null` in the column are left
   * out.
   */
  order?: { column: string; from?: Value; to?: Value; descending?: boolean }
  limit?: number
  /**
   * The store should stop after the row that brings the total size of `data` (or `reply`) to this many bytes in
   * UTF-8. It must not stop earlier. A store that ignores this works, but large records can exhaust the Heart's memory.
   */
  bytes?: number
  /** `data` and `reply` are not needed, so the store should give `null` for them. It may ignore this. */
  withoutData?: boolean
  /**
   * Locks the rows until the transaction ends. If another transaction has locked a row, `'wait'` waits for it and
   * `'skip'` leaves it out.
   */
  lock?: 'wait' | 'skip'
}

/**
 * The reads and writes of one transaction. A read sees the transaction's own writes, and everything that was committed
 * before the read began. A write may return before the database has applied it; if the write then fails, a later call
 * or the commit reports the failure.
 */
export interface Transaction {
  find(query: Query): Awaitable<Row[]>
  /** How many rows `find` would return. */
  count(query: Query): Awaitable<number>
  /** Adds rows, each with a `position` above that of every existing row. A duplicate id fails the transaction. */
  insert(table: TableName, rows: Row[]): Awaitable<void>
  /** For each of `rows`, copies `columns` to the stored row with the same id. Ids that are not stored are ignored. */
  update(table: TableName, columns: string[], rows: Row[]): Awaitable<void>
  remove(table: TableName, ids: Value[]): Awaitable<void>
  /** Asks that other Hearts on this store be woken after the commit. */
  notify(): Awaitable<void>
}

/** A `'read'` transaction neither writes nor locks. An `'exclusive'` one runs while no other transaction writes. */
export type TransactionMode = 'read' | 'write' | 'exclusive'

/** What a Heart gives to the store that it opens. */
export interface StoreHost {
  logger: Logger
  /**
   * Tells the Heart that another Heart may have written. An extra call is harmless, and a missed call only delays work,
   * because the Heart also polls.
   */
  wake(): void
}

/**
 * Where a Heart keeps all its state. A store has no scheduling logic: it keeps the rows that `tables` describes, and
 * commits atomically.
 */
export interface HeartbeatStore {
  /** Whether committed data survives a restart of the process. */
  readonly durable: boolean
  /** Connects and migrates. A store may be opened again after it was closed. */
  open(host: StoreHost): Promise<void>
  close(): Promise<void>
  /**
   * Runs `work` in a transaction, and resolves once its writes are on disk. If `work` throws, nothing is written. If
   * the transaction's methods return no promises, `work` must not return one either. The store may run `work` again
   * after a conflict with another transaction.
   */
  transact<T>(mode: TransactionMode, work: (transaction: Transaction) => Awaitable<T>): Promise<T>
}
