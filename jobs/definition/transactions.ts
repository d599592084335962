import { HeartError } from '../../events/contract/errors.ts'
import type { PostgresClient, PostgresPool } from '../../store/postgres/types.ts'
import { isSqlite, type SqliteDatabase } from '../../store/sqlite/types.ts'
import { hasMethod, isSynchronousDrizzle, ormOf } from './orm-adapters.ts'

export { isSqlite }

/** The application's own database, which holds the outbox. */
export type Database = SqliteDatabase | PostgresPool

/** The application's open transaction: a `pg` client, the better-sqlite3 database, or what an ORM's adapter gives. */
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

export function isPool(value: unknown): value is PostgresPool {
  return typeof (value as PostgresPool | undefined)?.totalCount === 'number'
}

/** Throws unless `tx` is absent, or of a kind that an outbox can write through. */
function checkTx(tx: unknown): void {
  const refuse = (message: string): never => {
    throw new HeartError('VALIDATION_FAILED', message)
  }
  if (tx === undefined || isSqlite(tx)) return
  const orm = ormOf(tx)
  if (orm) refuse(`A ${orm} transaction needs its adapter: pass \`{ tx: from${orm}(tx) }\`.`)
  if (isPool(tx)) refuse('A pool is no transaction. Take a client from pool.connect(), run BEGIN, and pass it as `tx`.')
  if (hasMethod(tx, 'query')) return
  refuse(
    '`tx` must be the pg client on which you ran BEGIN, a better-sqlite3 database, or what fromDrizzle, fromKysely ' +
      'or fromPrisma returned.',
  )
}

/**
 * Checks `tx`, runs `call`, and reports an error in the way that the caller expects. That is a rejected promise, unless
 * `tx` belongs to a synchronous SQLite driver, whose transaction only rolls back on a synchronous throw.
 */
export function throwOrReject<Result>(tx: unknown, call: () => unknown): Result {
  try {
    checkTx(tx)
    return (isSqlite(tx) ? call() : Promise.resolve(call())) as Result
  } catch (error) {
    if (hasMethod(tx, 'prepare') || isSynchronousDrizzle(tx)) throw error
    return Promise.reject(error) as Result
  }
}
