import type { Logger } from '../../events/runtime/logger.ts'
import type { Tx } from '../definition/transactions.ts'

/** A request as the outbox keeps it. `body` is a `relay` request, and `role` the rights that sending it takes. */
export interface OutboxEntry {
  role: 'admin' | 'work'
  heartbeatId: string | null
  body: string
}

export interface OutboxRow extends Omit<OutboxEntry, 'heartbeatId'> {
  position: number
  /** The latest earlier row for the same heartbeat, which has to reach the Heart first. */
  previous: number | null
}

/** The table `heart_outbox` in the application's database. */
export interface Outbox {
  /** Whether a transaction is open on the one connection that there is. Its rows cannot then be read or removed. */
  readonly inTransaction: boolean
  /** Creates the table. `onCommit` is called when a transaction that wrote through this outbox may have committed. */
  open(onCommit: () => void, logger: Logger): Promise<void>
  close(): Promise<void>
  /** Returns a promise only if the database is asynchronous. */
  write(tx: Tx, entry: OutboxEntry): Promise<unknown> | undefined
  read(after: number, limit: number): Promise<OutboxRow[]>
  remove(positions: number[]): Promise<void>
  /** Keeps a row that the Heart will never take, with the reason, out of the way of the others. */
  setAside(position: number, refusal: string): Promise<void>
}

export function outboxSchema(positionType: string): string {
  return `
    CREATE TABLE IF NOT EXISTS heart_outbox (
      position ${positionType}, role TEXT NOT NULL, heartbeat_id TEXT, body TEXT NOT NULL, refusal TEXT
    );
    CREATE INDEX IF NOT EXISTS heart_outbox_heartbeat ON heart_outbox (heartbeat_id, position) WHERE heartbeat_id IS NOT NULL`
}

/** `previous` comes from the same snapshot as its row, so that a row that commits between two pages is not overtaken. */
export function outboxPage(after: string, limit: string): string {
  return `
    SELECT position, role, body, (
      SELECT earlier.position FROM heart_outbox earlier
      WHERE earlier.heartbeat_id = entry.heartbeat_id AND earlier.position < entry.position AND earlier.refusal IS NULL
      ORDER BY earlier.position DESC LIMIT 1
    ) AS previous
    FROM heart_outbox entry WHERE position > ${after} AND refusal IS NULL ORDER BY position LIMIT ${limit}`
}
