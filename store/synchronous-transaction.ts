import type { HeartError } from '../events/contract/errors.ts'
import { storeFailed, transactionEnded, writeInRead } from './failures.ts'
import type { Awaitable, Query, Row, Transaction, TransactionMode, Value } from './store.ts'
import type { TableName } from './tables.ts'

/** The reads and writes of a synchronous store, such as the memory and SQLite stores. */
export interface SynchronousRows {
  find(query: Query): Row[]
  count(query: Query): number
  insert(table: TableName, rows: Row[]): void
  update(table: TableName, columns: string[], rows: Row[]): void
  remove(table: TableName, ids: Value[]): void
}

/**
 * A transaction on a synchronous store. It remembers its first failure, and rethrows it from every later read or write
 * and before the commit. So the caller's code cannot catch the error and then commit half a batch.
 */
export class SynchronousTransaction implements Transaction {
  readonly #rows: SynchronousRows
  readonly #mode: TransactionMode
  readonly #toFailure: (error: unknown) => HeartError
  #ended = false
  failure: HeartError | undefined
  notified = false

  constructor(rows: SynchronousRows, mode: TransactionMode, toFailure: (error: unknown) => HeartError) {
    this.#rows = rows
    this.#mode = mode
    this.#toFailure = toFailure
  }

  /** Runs `work`. The caller must commit if this returns, and roll back if it throws. */
  run<T>(work: (transaction: Transaction) => Awaitable<T>): T {
    try {
      const result = work(this)
      if (result instanceof Promise) {
        // The promise will reject when `work` next uses the ended transaction. Avoid an unhandled rejection.
        result.catch(() => {})
        throw storeFailed(
          'A transaction returned a promise on a synchronous store, so it was rolled back. ' +
            'Do not use async or await in the function given to transact on this store.',
        )
      }
      if (this.failure) throw this.failure
      return result
    } finally {
      this.#ended = true
    }
  }

  find(query: Query): Row[] {
    return this.#guard(false, () => this.#rows.find(query))
  }

  count(query: Query): number {
    return this.#guard(false, () => this.#rows.count(query))
  }

  insert(table: TableName, rows: Row[]): void {
    this.#guard(true, () => this.#rows.insert(table, rows))
  }

  update(table: TableName, columns: string[], rows: Row[]): void {
    this.#guard(true, () => this.#rows.update(table, columns, rows))
  }

  remove(table: TableName, ids: Value[]): void {
    this.#guard(true, () => this.#rows.remove(table, ids))
  }

  notify(): void {
    this.notified = true
  }

  #guard<T>(writes: boolean, operation: () => T): T {
    if (this.#ended) throw transactionEnded()
    if (writes && this.#mode === 'read') this.failure ??= writeInRead()
    if (this.failure) throw this.failure
    try {
      return operation()
    } catch (error) {
      this.failure = this.#toFailure(error)
      throw this.failure
    }
  }
}
