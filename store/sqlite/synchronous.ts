import type { Database } from 'better-sqlite3'

/** The value of `PRAGMA synchronous` from which every commit is synced to disk. */
export const FULL = 2

export function synchronousOf(database: Database): number {
  return Number(database.prepare('PRAGMA synchronous').pluck().get())
}

/**
 * Keeps an application's connection as durable as it is. Unless `synchronous` has been set on a connection,
 * better-sqlite3 lowers it from FULL to NORMAL once the file is in WAL mode, which is the mode that a store sets.
 */
export function pinSynchronous(database: Database): void {
  // SQLite refuses this setting inside a transaction.
  if (!database.inTransaction) database.exec(`PRAGMA synchronous = ${synchronousOf(database)}`)
}
