import type { PostgresClient, PostgresPool } from '../../store/postgres/types.ts'

/** A better-sqlite3 database. */
export interface SqliteDatabase {
  readonly name: string
  readonly inTransaction: boolean
  exec(sql: string): unknown
  prepare(sql: string): unknown
}

/** The application's own database, which holds the outbox. */
export type Database = SqliteDatabase | PostgresPool

/** The application's open transaction: a `pg` client, or the better-sqlite3 database. */
export type Tx = SqliteDatabase | PostgresClient

/**
 * What a call such as `enqueue` returns, given `Via`, the type of its `tx` option. Without `tx`, it gives `Direct`, the
 * Heart's answer. With `tx`, the request is only written to the outbox, and the call gives `Written`.
 * With better-sqlite3, whose transactions cannot await, the call returns or throws synchronously.
 */
export type Sent<Via extends Tx | undefined, Direct, Written = { outcome: 'queued' }> = Via extends SqliteDatabase
  ? Written
  : Via extends Tx
    ? Promise<Written>
    : Promise<Direct>

export interface TxOption<Via extends Tx | undefined> {
  /**
   * Writes the request to the outbox inside this transaction, so that it takes effect only if the transaction commits.
   */
  tx?: Via
}

export function isSqlite(value: unknown): value is SqliteDatabase {
  return typeof (value as SqliteDatabase | undefined)?.inTransaction === 'boolean'
}

export function isPool(value: unknown): value is PostgresPool {
  return typeof (value as PostgresPool | undefined)?.totalCount === 'number'
}

/**
 * Runs `call`, and reports its error in the way that the caller expects. That is a rejected promise, unless `tx` is a
 * better-sqlite3 database, whose transaction only rolls back on a synchronous throw.
 */
export function throwOrReject<Result>(tx: unknown, call: () => unknown): Result {
  if (isSqlite(tx)) return call() as Result
  try {
    return Promise.resolve(call()) as Result
  } catch (error) {
    return Promise.reject(error) as Result
  }
}
