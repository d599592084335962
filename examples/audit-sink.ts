// An audit trail in the application's own database. To write one to a file, use the built-in `JsonLinesAudit`.
//
//   await new AuditSink(db).attach(dispatcher, { durable: 'audit' })
//
// With `durable`, the Heart remembers how far the sink has read, so the sink catches up after being down.

import type { Database, Statement } from 'better-sqlite3'
import { type Gap, type HeartbeatEvent, Stethoscope } from 'heart-scheduler'

export class AuditSink extends Stethoscope {
  readonly #insert: Statement

  constructor(db: Database) {
    super()
    db.exec(`CREATE TABLE IF NOT EXISTS audit (
      seq INTEGER, at TEXT, type TEXT, heartbeat_id TEXT, user_id TEXT, message TEXT, UNIQUE (seq, at)
    )`)
    // After a crash the last few events are delivered again, and `OR IGNORE` skips the duplicates. The unique key
    // includes `at` because `seq` starts again from 1 in a new store.
    this.#insert = db.prepare('INSERT OR IGNORE INTO audit VALUES (?, ?, ?, ?, ?, ?)')
  }

  /** If this throws, the same event is delivered again, and later events wait for it. */
  override onEvent({ seq, at, type, heartbeatId, userId, message }: HeartbeatEvent): void {
    this.#insert.run(seq, at.toISOString(), type, heartbeatId, userId, message)
  }

  /** Called when retention deleted events before the sink read them. The audit trail records that they are missing. */
  override onGap({ from, to }: Gap): void {
    const message = `Events ${from} to ${to} were removed before they were read`
    this.#insert.run(from, new Date().toISOString(), 'Gap', null, null, message)
  }
}
