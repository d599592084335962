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
  /** Rows in the order of this column, then of `position`, within inclusive bounds. Rows with `null` are left out. */
  order?: { column: string; from?: Value; to?: Value; descending?: boolean }
  limit?: number
  /** Holds the rows until the transaction ends. `'skip'` passes over those that another transaction holds. */
  lock?: 'wait' | 'skip'
}

/**
 * Reads see the transaction's own writes, and all that was committed before they began.
 * A write may return before it is done: its failure then fails a later call, or the commit.
 */
export interface Transaction {
  find(query: Query): Awaitable<Row[]>
  /** How many rows `find` would return. */
  count(query: Query): Awaitable<number>
  /** Adds rows, each with a `position` above that of every row present. A taken id fails the transaction. */
  insert(table: TableName, rows: Row[]): Awaitable<void>
  /** Sets these columns of the rows with these ids. */
  update(table: TableName, columns: string[], rows: Row[]): Awaitable<void>
  remove(table: TableName, ids: Value[]): Awaitable<void>
  /** Asks that other Hearts on this store be woken after the commit. */
  notify(): Awaitable<void>
}

/** `'read'` writes and locks nothing. `'exclusive'` runs while no other transaction writes. */
export type TransactionMode = 'read' | 'write' | 'exclusive'

export interface StoreHost {
  logger: Logger
  /** Tells the Heart that another one may have written. A call too many, or too few, costs only time. */
  wake(): void
}

/** Where a Heart keeps everything. A store holds no rule: it keeps the rows of `tables`, and commits atomically. */
export interface HeartbeatStore {
  /** Whether what is committed outlives the process. */
  readonly durable: boolean
  /** Connects and migrates. A store may be opened again after it was closed. */
  open(host: StoreHost): Promise<void>
  close(): Promise<void>
  /**
   * Runs `work` and resolves once its writes are on disk. If it throws, nothing is written.
   * `work` is synchronous as long as the transaction's methods are, and may be run again after a conflict.
   */
  transact<T>(mode: TransactionMode, work: (transaction: Transaction) => Awaitable<T>): Promise<T>
}
