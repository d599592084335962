import type BetterSqlite3 from 'better-sqlite3'
import { HeartError } from '../../events/contract/errors.ts'
import { isSqlite, type SqliteDatabase, type Tx } from '../definition/transactions.ts'
import { type Outbox, type OutboxEntry, type OutboxRow, outboxPage, outboxSchema } from './outbox.ts'

export class SqliteOutbox implements Outbox {
  readonly #database: BetterSqlite3.Database
  readonly #statements = new Map<string, BetterSqlite3.Statement>()
  #onCommit = (): void => {}

  constructor(database: SqliteDatabase) {
    this.#database = database as BetterSqlite3.Database
  }

  get inTransaction(): boolean {
    return this.#database.inTransaction
  }

  /**
   * Creates the table. Relays delete rows by position, and AUTOINCREMENT never reuses one. So a relay that deletes a
   * row which another relay has already deleted cannot hit a newer row instead.
   */
  async open(onCommit: () => void): Promise<void> {
    this.#onCommit = onCommit
    this.#database.exec(outboxSchema('INTEGER PRIMARY KEY AUTOINCREMENT'))
  }

  async close(): Promise<void> {}

  write(tx: Tx, entry: OutboxEntry): undefined {
    const isOwn = tx === this.#database
    if (!isSqlite(tx) || (!isOwn && (tx.name !== this.#database.name || this.#database.memory))) {
      throw new HeartError(
        'VALIDATION_FAILED',
        "`tx` must be the better-sqlite3 database that is the dispatcher's `database`.",
      )
    }
    const sql = 'INSERT INTO heart_outbox (role, heartbeat_id, body) VALUES (:role, :heartbeatId, :body)'
    const insert = isOwn ? this.#prepared(sql) : (tx as BetterSqlite3.Database).prepare(sql)
    insert.run(entry)
    this.#onCommit()
    return undefined
  }

  async read(after: number, limit: number): Promise<OutboxRow[]> {
    return this.#prepared(outboxPage('?', '?')).all(after, limit) as OutboxRow[]
  }

  async remove(positions: number[]): Promise<void> {
    this.#prepared('DELETE FROM heart_outbox WHERE position IN (SELECT value FROM json_each(?))').run(
      JSON.stringify(positions),
    )
  }

  async setAside(position: number, refusal: string): Promise<void> {
    this.#prepared('UPDATE heart_outbox SET refusal = ? WHERE position = ?').run(refusal, position)
  }

  #prepared(sql: string): BetterSqlite3.Statement {
    const statement = this.#statements.get(sql) ?? this.#database.prepare(sql).safeIntegers(false)
    this.#statements.set(sql, statement)
    return statement
  }
}
