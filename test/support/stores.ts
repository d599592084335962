import { mkdtempSync, rmSync } from 'node:fs'
import { tmpdir } from 'node:os'
import { join } from 'node:path'
import { inject, onTestFinished } from 'vitest'
import { MemoryStore } from '../../store/memory/store.ts'
import { PostgresStore } from '../../store/postgres/store.ts'
import { SqliteStore } from '../../store/sqlite/store.ts'
import type { HeartbeatStore } from '../../store/store.ts'
import { CustomStore } from '../compatibility/custom-store/store.ts'
import { createDatabase, dropDatabase } from './postgres.ts'
import { onlyInFullSuite, requireFullSuite } from './quick-suite.ts'

export interface StoreKind {
  /** `custom` stands for users' own stores, which know only format 1. */
  name: 'memory' | 'sqlite' | 'postgres' | 'custom'
  /** A new, empty store that is not open yet. It is removed when the test finishes. */
  create(): Promise<HeartbeatStore>
}

export const freshStore: Record<StoreKind['name'], StoreKind['create']> = {
  memory: async () => closedAfterTest(new MemoryStore()),
  sqlite: async () => closedAfterTest(new SqliteStore(freshSqlitePath())),
  postgres: async () => closedAfterTest(new PostgresStore(await freshPostgresUrl())),
  custom: async () => closedAfterTest(new CustomStore()),
}

/** Every store, for `describe.each(storeKinds)('$name', …)`. */
export const storeKinds: StoreKind[] = (['memory', 'sqlite', ...onlyInFullSuite('postgres'), 'custom'] as const).map(
  (name) => ({
    name,
    create: freshStore[name],
  }),
)

/** A path in a folder of its own, which is removed when the test finishes. */
export function freshSqlitePath(): string {
  const folder = mkdtempSync(join(tmpdir(), 'heart-sqlite-'))
  onTestFinished(() => rmSync(folder, { recursive: true, force: true }))
  return join(folder, 'heart.db')
}

/** An empty database on the shared server, which is dropped when the test finishes. */
export async function freshPostgresUrl(): Promise<string> {
  requireFullSuite('postgres')
  const url = await createDatabase(inject('postgresUrl'))
  onTestFinished(() => dropDatabase(url))
  return url
}

export function closedAfterTest<Store extends HeartbeatStore>(store: Store): Store {
  onTestFinished(() => store.close())
  return store
}
