// The parts of better-sqlite3 that Heart's API names, declared here so that users can compile without its types.

/** A better-sqlite3 database. */
export interface SqliteDatabase {
  readonly name: string
  readonly inTransaction: boolean
  exec(sql: string): unknown
  prepare(sql: string): unknown
}

export function isSqlite(value: unknown): value is SqliteDatabase {
  return typeof (value as SqliteDatabase | undefined)?.inTransaction === 'boolean'
}
