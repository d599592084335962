import type { HeartError } from '../../events/contract/errors.ts'
import { transactionEnded, writeInRead } from '../failures.ts'
import type { Awaitable, Query, Row, Transaction, TransactionMode, Value } from '../store.ts'
import type { TableName } from '../tables.ts'
import { isConflict, postgresFailure } from './failures.ts'
import { ANSWER_TIMEOUT, type PostgresSession } from './session.ts'
import { insertStatement, readStatement, removeStatement, type Statement, updateStatement } from './statements.ts'

/** "Hear" in ASCII, as the first half of an advisory lock's key. */
export const LOCK_SPACE = 0x48_65_61_72

/** All local, since the connection may be the application's. */
const SETTINGS = Object.entries({
  idle_in_transaction_session_timeout: 5000,
  statement_timeout: ANSWER_TIMEOUT,
  // A queue's statistics are always out of date. These leave each statement one plan, on its index.
  plan_cache_mode: 'force_generic_plan',
  enable_seqscan: 'off',
  enable_bitmapscan: 'off',
  enable_sort: 'off',
  enable_incremental_sort: 'off',
  max_parallel_workers_per_gather: 0,
  jit: 'off',
})
  .map(([name, value]) => `SET LOCAL ${name} = ${value};`)
  .join(' ')

/** Any other value already waits for the disk, and a stricter one must stay. */
const SYNCED = `SELECT set_config('synchronous_commit', 'on', true) WHERE current_setting('synchronous_commit') = 'off';`

const BEGIN = 'BEGIN ISOLATION LEVEL READ COMMITTED'

/** In ms. The first is short, since it is what ends a deadlock: PostgreSQL looks for one only after a second. */
const FIRST_LOCK_WAIT = 200
const LONGEST_LOCK_WAIT = 2000

export function beginSql(mode: TransactionMode, attempt = 1): string {
  const lockWait = Math.min(FIRST_LOCK_WAIT * 2 ** (attempt - 1), LONGEST_LOCK_WAIT)
  const settings = `${SETTINGS} SET LOCAL lock_timeout = ${lockWait};`
  if (mode === 'read') return `${BEGIN} READ ONLY; ${settings}`
  const lock = mode === 'write' ? 'pg_advisory_xact_lock_shared' : 'pg_advisory_xact_lock'
  return `${BEGIN}; ${settings} ${SYNCED} SELECT ${lock}(${LOCK_SPACE}, 1);`
}

/**
 * One attempt at a transaction. Only the commit waits for the answers to writes, so the Heart and the database work at
 * the same time. The first failure is kept, and fails every later call.
 */
export class PostgresTransaction implements Transaction {
  readonly #session: PostgresSession
  readonly #mode: TransactionMode
  readonly #writes: Promise<unknown>[] = []
  #failure: HeartError | undefined
  #ended = false
  notified = false
  /** Whether it failed in a way that a new attempt may not. */
  repeatable = false

  constructor(session: PostgresSession, mode: TransactionMode) {
    this.#session = session
    this.#mode = mode
  }

  /** Commits or rolls back. `notification` is the statement that tells other Hearts. */
  async run<T>(work: (transaction: Transaction) => Awaitable<T>, begin: string, notification: string): Promise<T> {
    try {
      // The pool may have held a connection that died while it was idle.
      await this.#send(begin, () => !this.#session.silent)
      const result = await work(this)
      // The driver may fail a write by itself, and PostgreSQL would then commit without it.
      await Promise.all(this.#writes)
      const committed = this.#send(this.notified ? `${notification}; COMMIT` : 'COMMIT')
      this.#ended = true
      await committed
      return result
    } catch (error) {
      this.#ended = true
      await this.#session.rollBack()
      throw error
    }
  }

  find(query: Query): Promise<Row[]> {
    return this.#read(query, 'rows')
  }

  async count(query: Query): Promise<number> {
    const [row] = await this.#read(query, 'count')
    return Number(row?.count ?? 0)
  }

  insert(table: TableName, rows: Row[]): void {
    this.#write(rows.length, () => insertStatement(table, rows))
  }

  update(table: TableName, columns: string[], rows: Row[]): void {
    this.#write(columns.length * rows.length, () => updateStatement(table, columns, rows))
  }

  remove(table: TableName, ids: Value[]): void {
    this.#write(ids.length, () => removeStatement(table, ids))
  }

  notify(): void {
    this.notified = true
  }

  async #read(query: Query, result: 'rows' | 'count'): Promise<Row[]> {
    if (query.match?.values.length === 0) return []
    const asked = this.#mode === 'read' ? { ...query, lock: undefined } : query
    return this.#send(this.#built(() => readStatement(asked, result)))
  }

  #write(size: number, build: () => Statement): void {
    if (this.#mode === 'read') this.#failure ??= writeInRead()
    this.#requireAlive()
    if (size > 0) this.#writes.push(this.#send(this.#built(build)).catch(() => {}))
  }

  #built(build: () => Statement): Statement {
    try {
      return build()
    } catch (error) {
      this.#failure ??= postgresFailure(error)
      throw this.#failure
    }
  }

  #requireAlive(): void {
    if (this.#ended) throw transactionEnded()
    if (this.#failure) throw this.#failure
  }

  async #send(statement: Statement | string, mayPass: (error: unknown) => boolean = isConflict): Promise<Row[]> {
    this.#requireAlive()
    const rows = await this.#session.query(statement).catch((error: unknown) => {
      if (!this.#failure) this.repeatable = mayPass(error)
      this.#failure ??= postgresFailure(error)
      return []
    })
    if (this.#failure) throw this.#failure
    return rows
  }
}
