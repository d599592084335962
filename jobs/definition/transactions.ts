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

/** What a call gives back. With better-sqlite3's `tx` it does so synchronously, and throws so too. */
export type Sent<Via extends Tx | undefined, Direct, Written = { outcome: 'queued' }> = Via extends SqliteDatabase
  ? Written
  : Via extends Tx
    ? Promise<Written>
    : Promise<Direct>

export interface TxOption<Via extends Tx | undefined> {
  /** Writes the request inside this transaction, so that it exists if and only if that commits. */
  tx?: Via
}

export function isSqlite(value: unknown): value is SqliteDatabase {
  return typeof (value as SqliteDatabase | undefined)?.inTransaction === 'boolean'
}

export function isPool(value: unknown): value is PostgresPool {
  return typeof (value as PostgresPool | undefined)?.totalCount === 'number'
}

/** Makes a call that may throw reject instead, unless it is inside a better-sqlite3 transaction, which needs the throw. */
export function throwOrReject<Result>(tx: unknown, call: () => unknown): Result {
  if (isSqlite(tx)) return call() as Result
  try {
    return Promise.resolve(call()) as Result
  } catch (error) {
    return Promise.reject(error) as Result
  }
}
