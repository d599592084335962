import type { Database, Statement } from 'better-sqlite3'
import { HeartError } from '../../events/contract/errors.ts'
import type { Logger } from '../../events/runtime/logger.ts'
import { isBusy } from '../../store/sqlite/failures.ts'
import { LOCK_TIMEOUT, sleepBeforeLockRetry } from '../../store/sqlite/file.ts'
import { addConnection, isSameFile } from '../../store/sqlite/open-files.ts'
import { FULL, pinSynchronous, synchronousOf } from '../../store/sqlite/synchronous.ts'
import { isSqlite, type SqliteDatabase } from '../../store/sqlite/types.ts'
import { type AdaptedTransaction, isAdapted } from '../definition/orm-adapters.ts'
import type { Tx } from '../definition/transactions.ts'
import { type Outbox, type OutboxEntry, type OutboxRow, outboxPage, outboxSchema } from './outbox.ts'

const INSERT = 'INSERT INTO heart_outbox (role, heartbeat_id, body) VALUES (?, ?, ?)'
const TAKE_WRITE_LOCK = 'DELETE FROM heart_outbox WHERE false'

export class SqliteOutbox implements Outbox {
  readonly #database: Database
  readonly #statements = new Map<string, Statement>()
  /** The other connections that have been given as `tx`, and are safe to write through. */
  readonly #checked = new WeakSet<Database>()
  #onCommit = (): void => {}
  #logger: Logger | undefined
  #hasWarned = false
  #isAwaitingCommit = false

  constructor(database: SqliteDatabase) {
    this.#database = database as Database
  }

  get inTransaction(): boolean {
    return this.#database.inTransaction
  }

  /**
   * Creates the table. Relays delete rows by position, and AUTOINCREMENT never reuses one. So a relay that deletes a
   * row which another relay has already deleted cannot hit a newer row instead.
   */
  async open(onCommit: () => void, logger: Logger): Promise<void> {
    this.#onCommit = onCommit
    this.#logger = logger
    addConnection(this.#database)
    const create = (): unknown => this.#database.exec(outboxSchema('INTEGER PRIMARY KEY AUTOINCREMENT'))
    // An application that starts the dispatcher inside its transaction may be waiting for the start before it commits.
    await (this.inTransaction ? create() : this.#whenFree(create))
    pinSynchronous(this.#database)
    this.#warnIfUnsynced(synchronousOf(this.#database))
  }

  async close(): Promise<void> {}

  write(tx: Tx, { role, heartbeatId, body }: OutboxEntry): Promise<void> | undefined {
    const values = [role, heartbeatId, body]
    if (isAdapted(tx)) return this.#writeThroughOrm(tx, values)
    const connection = this.#connectionOf(tx)
    const insert = connection === this.#database ? this.#prepared(INSERT) : connection.prepare(INSERT)
    insert.run(values)
    this.#warnIfUnsynced(synchronousOf(connection))
    this.#expectCommit()
    return undefined
  }

  read(after: number, limit: number): Promise<OutboxRow[]> {
    const sql = outboxPage(':after', ':limit')
    return this.#whenFree(() => this.#prepared(sql).all({ after, limit }) as OutboxRow[])
  }

  async remove(positions: number[]): Promise<void> {
    const sql = 'DELETE FROM heart_outbox WHERE position IN (SELECT value FROM json_each(?))'
    await this.#whenFree(() => this.#prepared(sql).run(JSON.stringify(positions)))
  }

  async setAside(position: number, refusal: string): Promise<void> {
    const sql = 'UPDATE heart_outbox SET refusal = ? WHERE position = ?'
    await this.#whenFree(() => this.#prepared(sql).run(refusal, position))
  }

  #connectionOf(tx: Tx): Database {
    const connection = tx as Database
    if (connection === this.#database || this.#checked.has(connection)) return connection
    if (!isSqlite(tx) || !isSameFile(connection, this.#database)) {
      const message = "`tx` must be the dispatcher's `database`, or another better-sqlite3 connection to its file."
      throw new HeartError('VALIDATION_FAILED', message)
    }
    addConnection(connection)
    this.#checked.add(connection)
    return connection
  }

  /**
   * Kysely and Prisma hide their connection, so it is checked by its effect. Once it has taken the write lock,
   * `database` finds that lock taken only if both use the same file and the same copy of SQLite.
   */
  async #writeThroughOrm(tx: AdaptedTransaction, values: unknown[]): Promise<void> {
    await tx.query(TAKE_WRITE_LOCK)
    if (!this.inTransaction && this.#tryNow(() => this.#prepared(TAKE_WRITE_LOCK).run())) {
      throw new HeartError(
        'VALIDATION_FAILED',
        `The dispatcher's \`database\` cannot see the lock of this ${tx.orm} transaction. Either they use different ` +
          'files, or two copies of SQLite, which loses data. Use one file, and install a single version of ' +
          'better-sqlite3 (`npm ls better-sqlite3` lists them).',
      )
    }
    if (!this.#hasWarned) this.#warnIfUnsynced(Number((await tx.query('PRAGMA synchronous')).rows[0]?.synchronous))
    await tx.query(INSERT, values)
    this.#expectCommit()
  }

  #warnIfUnsynced(synchronous: number): void {
    if (this.#hasWarned || synchronous >= FULL) return
    this.#hasWarned = true
    this.#logger?.warn(
      "The application's SQLite connection does not sync each commit, so a power cut can lose a committed request. " +
        'Run `PRAGMA synchronous = FULL` on it after opening it',
    )
  }

  /** The relay watches a transaction on `database` by itself. One on another connection ends when its lock is free. */
  #expectCommit(): void {
    if (this.inTransaction) this.#onCommit()
    else if (!this.#isAwaitingCommit) {
      this.#isAwaitingCommit = true
      const wake = (): void => {
        this.#isAwaitingCommit = false
        this.#onCommit()
      }
      this.#whenFree(() => this.#prepared(TAKE_WRITE_LOCK).run()).then(wake, wake)
    }
  }

  /** Runs a statement of the relay once it would neither join the application's transaction nor wait for a lock. */
  async #whenFree<T>(statement: () => T): Promise<T> {
    for (let waited = 0; waited < LOCK_TIMEOUT; waited += await sleepBeforeLockRetry()) {
      const done = !this.inTransaction && this.#tryNow(statement)
      if (done) return done.result
    }
    throw new HeartError('STORE_FAILED', 'The SQLite database stayed locked. Keep transactions on its file short.')
  }

  /**
   * Runs a statement, or returns `undefined` if another connection holds the lock. The application's busy timeout is
   * off meanwhile: it would block the event loop, and with it a lock holder in this process.
   */
  #tryNow<T>(statement: () => T): { result: T } | undefined {
    const busyTimeout = (setting = ''): unknown => this.#database.prepare(`PRAGMA busy_timeout${setting}`).pluck().get()
    const before = busyTimeout()
    busyTimeout(' = 0')
    try {
      return { result: statement() }
    } catch (error) {
      if (isBusy(error)) return undefined
      throw error
    } finally {
      busyTimeout(` = ${before}`)
    }
  }

  #prepared(sql: string): Statement {
    const statement = this.#statements.get(sql) ?? this.#database.prepare(sql).safeIntegers(false)
    this.#statements.set(sql, statement)
    return statement
  }
}
