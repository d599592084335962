import { storeFailed } from '../failures.ts'
import { sql as postgres1 } from './migrations/001-postgres.ts'
import { sql as sqlite1 } from './migrations/001-sqlite.ts'

/** One schema change, in each SQL dialect. Never edit a released migration: existing stores have already run it. */
export interface Migration {
  sqlite: string
  postgres: string
}

/** In order: the first migration brings a store to schema version 1, the second to version 2, and so on. */
export const migrations: Migration[] = [
  { sqlite: sqlite1, postgres: postgres1 },
  // No table changes. Records have fields, run ids and cron patterns that a Heart of version 1 would erase or misread,
  // so it has to refuse the store.
  { sqlite: '', postgres: '' },
]

/** The SQL that upgrades a store from `version` to the newest schema, or `''` if the store is up to date. */
export function upgradeSql(dialect: keyof Migration, version: number, storeName: string): string {
  if (version > migrations.length) {
    throw storeFailed(
      `${storeName} was written by a newer Heart: its schema is version ${version}, and this one knows up to ` +
        `${migrations.length}. Upgrade heart-scheduler. The store was left untouched.`,
    )
  }
  return migrations
    .map((migration, at) => `${migration[dialect]}\nINSERT INTO heart_migrations (version) VALUES (${at + 1});`)
    .slice(version)
    .join('\n')
}
