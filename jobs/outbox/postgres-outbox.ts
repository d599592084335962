import { randomUUID } from 'node:crypto'
import { HeartError } from '../../events/contract/errors.ts'
import type { Logger } from '../../events/runtime/logger.ts'
import { listen } from '../../store/postgres/listener.ts'
import type { PostgresClient, PostgresPool } from '../../store/postgres/types.ts'
import { isPool, type Tx } from '../definition/transactions.ts'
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
  #listener: ReturnType<typeof listen> | undefined

  constructor(pool: PostgresPool) {
    this.#pool = pool
  }

  async open(onCommit: () => void, logger: Logger): Promise<void> {
    // Check for the table first. CREATE INDEX IF NOT EXISTS would wait for every open transaction that has written a
    // row.
    const { rows } = await this.#pool.query(`SELECT 1 WHERE to_regclass('heart_outbox') IS NOT NULL`)
    const schema = outboxSchema('BIGINT GENERATED ALWAYS AS IDENTITY PRIMARY KEY')
    if (!rows.length) await this.#pool.query(`SELECT pg_advisory_xact_lock(hashtext('heart_outbox')); ${schema}`)
    this.#listener = listen(
      this.#pool,
      CHANNEL,
      (writer) => (writer === '' || writer === this.#writer) && onCommit(),
      logger,
    )
    await this.#listener.ready
  }

  async close(): Promise<void> {
    await this.#listener?.stop()
  }

  write(tx: Tx, { role, heartbeatId, body }: OutboxEntry): Promise<unknown> {
    if (isPool(tx) || typeof (tx as PostgresClient | null)?.query !== 'function') {
      const message =
        '`tx` must be the pg client on which you ran BEGIN. A pool is no transaction: take a client from pool.connect().'
      throw new HeartError('VALIDATION_FAILED', message)
    }
    // The statement returns no rows and states its parameters' types, because an ORM may be the one to send it.
    const sql = `
      INSERT INTO heart_outbox (role, heartbeat_id, body)
      SELECT $1::text, $2::text, $3::text FROM pg_notify('${CHANNEL}', $4::text)`
    return (tx as PostgresClient).query(sql, [role, heartbeatId, body, this.#writer])
  }

  async read(after: number, limit: number): Promise<OutboxRow[]> {
    const { rows } = await this.#pool.query(outboxPage('$1', '$2'), [after, limit])
    return (rows as unknown as OutboxRow[]).map((row) => ({
      ...row,
      position: Number(row.position),
      previous: Number(row.previous) || null,
    }))
  }

  async remove(positions: number[]): Promise<void> {
    await this.#pool.query('DELETE FROM heart_outbox WHERE position = ANY($1)', [positions])
  }

  async setAside(position: number, refusal: string): Promise<void> {
    await this.#pool.query('UPDATE heart_outbox SET refusal = $1 WHERE position = $2', [refusal, position])
  }
}
