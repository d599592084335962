import { storeFailed } from '../failures.ts'
import { sql as postgres1 } from './migrations/001-postgres.ts'
import { sql as sqlite1 } from './migrations/001-sqlite.ts'

/** A released migration never changes: stores in the field have already run it. */
export interface Migration {
  sqlite: string
  postgres: string
}

/** The nth brings a store to version n. */
export const migrations: Migration[] = [{ sqlite: sqlite1, postgres: postgres1 }]

/** The script that brings a store from this version to the newest, or `''` if it is there. */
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
