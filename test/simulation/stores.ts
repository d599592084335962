import { mkdtemp, rm } from 'node:fs/promises'
import { tmpdir } from 'node:os'
import { join } from 'node:path'
import { type HeartbeatStore, MemoryStore, PostgresStore, SqliteStore } from '../../index.ts'
import { dropDatabase, startPostgres } from '../support/postgres.ts'

/** Where `npm run simulate` gets an empty store for each seed. */
export interface StoreSource {
  /** Calls `use` with a new store, and removes the store's data afterwards. */
  withStore<Result>(use: (store: HeartbeatStore) => Promise<Result>): Promise<Result>
  stop?(): Promise<void>
}

export const storeSources: Record<string, () => Promise<StoreSource>> = {
  memory: async () => ({ withStore: (use) => use(new MemoryStore()) }),

  sqlite: async () => ({
    async withStore(use) {
      const folder = await mkdtemp(join(tmpdir(), 'heart-simulation-'))
      return use(new SqliteStore(join(folder, 'heart.db'))).finally(() => rm(folder, { recursive: true }))
    },
  }),

  async postgres() {
    const server = await startPostgres()
    return {
      async withStore(use) {
        const url = await server.createDatabase()
        return use(new PostgresStore(url)).finally(() => dropDatabase(url))
      },
      stop: () => server.stop(),
    }
  },
}
