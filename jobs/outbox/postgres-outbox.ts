import { randomUUID } from 'node:crypto'
import { HeartError } from '../../events/contract/errors.ts'
import { systemClock } from '../../events/runtime/clock.ts'
import type { Logger } from '../../events/runtime/logger.ts'
import { storeFailed } from '../../store/failures.ts'
import { explain } from '../../store/postgres/failures.ts'
import { type Listener, listen } from '../../store/postgres/listener.ts'
import { outboxSchemaName, useSchemaSql } from '../../store/postgres/schema.ts'
import { inspectServer, REFUSE_STANDBY } from '../../store/postgres/server.ts'
import { type PostgresSession, withSession } from '../../store/postgres/session.ts'
import { BEGIN } from '../../store/postgres/transaction.ts'
import type { PostgresPool } from '../../store/postgres/types.ts'
import { isSqlite, type Tx } from '../definition/transactions.ts'
import { CommitPoller } from './commit-poller.ts'
import { type Outbox, type OutboxEntry, type OutboxRow, outboxPage, outboxSchema } from './outbox.ts'

const CHANNEL = 'heart_outbox'

export class PostgresOutbox implements Outbox {
  readonly inTransaction = false
  readonly #pool: PostgresPool
  /**
   * This server's id, sent in the NOTIFY for each row that it writes. A server wakes its relay only for its own id, so
   * that the servers sharing the table do not all send the same row.
   */
  readonly #writer = randomUUID()
  /** `open` adds the schema that it finds the table in, so that a later change of the search_path has no effect. */
  #table = 'heart_outbox'
  #listener: Listener | undefined
  /** Takes the listener's place behind a pooler. */
  #poller: CommitPoller | undefined

  constructor(pool: PostgresPool) {
    this.#pool = pool
  }

  async open(onCommit: () => void, logger: Logger): Promise<void> {
    const { isPooled } = await withSession(this.#pool, async (session) => {
      const server = await inspectServer(session)
      this.#table = `${await setUpTable(session, logger)}.heart_outbox`
      return server
    }).catch(throwExplained)
    if (isPooled) {
      this.#poller = new CommitPoller(systemClock, onCommit)
    } else {
      const onNotify = (writer: string): unknown => (writer === '' || writer === this.#writer) && onCommit()
      this.#listener = listen(this.#pool, CHANNEL, onNotify, logger)
      await this.#listener.ready
    }
  }

  async close(): Promise<void> {
    this.#poller?.stop()
    this.#poller = undefined
    await this.#listener?.stop()
  }

  write(tx: Tx, { role, heartbeatId, body }: OutboxEntry): Promise<unknown> {
    if (isSqlite(tx)) {
      const message = "`tx` is a SQLite database, but the dispatcher's `database` is PostgreSQL."
      throw new HeartError('VALIDATION_FAILED', message)
    }
    this.#poller?.expectCommit()
    // The statement returns no rows and states its parameters' types, because an ORM may be the one to send it.
    const sql = `
      INSERT INTO ${this.#table} (role, heartbeat_id, body)
      SELECT $1::text, $2::text, $3::text FROM pg_notify('${CHANNEL}', $4::text)`
    return tx.query(sql, [role, heartbeatId, body, this.#writer])
  }

  async read(after: number, limit: number): Promise<OutboxRow[]> {
    // The WITH clause only gives the table its plain name. With the check for a standby inside it, PostgreSQL would
    // copy the whole table first.
    const sql = `
      WITH heart_outbox AS NOT MATERIALIZED (TABLE ${this.#table})
      SELECT * FROM (${outboxPage('$1', '$2')}) page WHERE (${REFUSE_STANDBY}) IS NULL ORDER BY position`
    const rows = (await this.#query(sql, [after, limit])) as unknown as OutboxRow[]
    return rows.map((row) => ({ ...row, position: Number(row.position), previous: Number(row.previous) || null }))
  }

  async remove(positions: number[]): Promise<void> {
    await this.#query(`DELETE FROM ${this.#table} WHERE position = ANY($1)`, [positions])
  }

  async setAside(position: number, refusal: string): Promise<void> {
    await this.#query(`UPDATE ${this.#table} SET refusal = $1 WHERE position = $2`, [refusal, position])
  }

  /** The pool closes a connection on which a statement fails, and so gets rid of one that leads to a standby. */
  async #query(sql: string, values: unknown[]): Promise<Record<string, unknown>[]> {
    return (await this.#pool.query(sql, values).catch(throwExplained)).rows
  }
}

/** The driver's error is not passed on, because it can hold the password. */
function throwExplained(error: unknown): never {
  throw storeFailed(explain(error))
}

/** Creates the table unless it exists, and resolves to its schema. */
async function setUpTable(session: PostgresSession, logger: Logger): Promise<string> {
  await session.query(BEGIN)
  const schema = await outboxSchemaName(session, logger)
  // Check for the table first. CREATE INDEX IF NOT EXISTS would wait for every open transaction that has written a row.
  const [exists] = await session.query(`${useSchemaSql(schema)} SELECT 1 WHERE to_regclass('heart_outbox') IS NOT NULL`)
  const create = `SELECT pg_advisory_xact_lock(hashtext('heart_outbox'));
    ${outboxSchema('BIGINT GENERATED ALWAYS AS IDENTITY PRIMARY KEY')}`
  await session.query(exists ? 'COMMIT' : `${create}; COMMIT`)
  return schema
}
