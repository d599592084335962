import type { Logger } from '../../events/runtime/logger.ts'
import type { Tx } from '../definition/transactions.ts'

/** A page of the outbox ends with the row that brings its bodies to this size. */
export const PAGE_BYTES = 4 * 1024 * 1024

/** A request as the outbox stores it. `body` is a `relay` request, and `role` is the NATS role needed to send it. */
export interface OutboxEntry {
  role: 'admin' | 'work'
  /** The heartbeat or run that the request concerns. Rows with the same id are applied in order. */
  heartbeatId: string | null
  body: string
}

export interface OutboxRow extends Omit<OutboxEntry, 'heartbeatId'> {
  position: number
  /** The position of the previous row for the same heartbeat. That row has to reach the Heart first. */
  previous: number | null
}

/** The table `heart_outbox` in the application's database. */
export interface Outbox {
  /**
   * Whether the application has a transaction open on the connection that the outbox shares with it (SQLite only).
   * The relay must wait meanwhile, or it would read rows that are not committed.
   */
  readonly inTransaction: boolean
  /** Creates the table. `onCommit` is called when a transaction that wrote through this outbox may have committed. */
  open(onCommit: () => void, logger: Logger): Promise<void>
  close(): Promise<void>
  /** Returns a promise only if the database is asynchronous. */
  write(tx: Tx, entry: OutboxEntry): Promise<unknown> | undefined
  read(after: number, limit: number): Promise<OutboxRow[]>
  remove(positions: number[]): Promise<void>
  /** Marks a row as refused for good, with the reason. It stays in the table for an operator, and `read` skips it. */
  setAside(position: number, refusal: string): Promise<void>
}

export function outboxSchema(positionType: string): string {
  return `
    CREATE TABLE IF NOT EXISTS heart_outbox (
      position ${positionType}, role TEXT NOT NULL, heartbeat_id TEXT, body TEXT NOT NULL, refusal TEXT
    );
    CREATE INDEX IF NOT EXISTS heart_outbox_heartbeat ON heart_outbox (heartbeat_id, position) WHERE heartbeat_id IS NOT NULL`
}

/**
 * The SQL for one page of rows, each with `previous`: the position of the preceding row for the same heartbeat.
 * One statement reads both, from one snapshot. So even if that preceding row committed too late for an earlier page,
 * the relay learns of it, and does not send the later row first.
 */
export function outboxPage(after: string, limit: string): string {
  const waiting = `position > ${after} AND refusal IS NULL`
  const sizes = `SELECT position, octet_length(body) AS size FROM heart_outbox WHERE ${waiting} ORDER BY position LIMIT ${limit}`
  const totals = `SELECT position, sum(size) OVER (ORDER BY position) - size AS size_before FROM (${sizes}) sizes`
  const last = `SELECT max(position) FROM (${totals}) totals WHERE size_before < ${PAGE_BYTES}`
  return `
    SELECT position, role, body, (
      SELECT earlier.position FROM heart_outbox earlier
      WHERE earlier.heartbeat_id = entry.heartbeat_id AND earlier.position < entry.position AND earlier.refusal IS NULL
      ORDER BY earlier.position DESC LIMIT 1
    ) AS previous
    FROM heart_outbox entry WHERE ${waiting} AND position <= (${last}) ORDER BY position`
}
