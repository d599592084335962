import { HeartError } from '../../events/contract/errors.ts'
import type { HeartbeatStore } from '../../store/store.ts'

export function storeKind(location: string): 'memory' | 'postgres' | 'sqlite' {
  if (location === 'memory') return 'memory'
  if (/^postgres(ql)?:\/\//.test(location)) return 'postgres'
  if (!location.includes('://')) return 'sqlite'
  throw new HeartError('VALIDATION_FAILED', '--store takes the path of a SQLite file, a postgres:// URL, or memory.')
}

/** Builds the store that `--store` names, without opening it. */
export async function storeAt(location: string): Promise<HeartbeatStore> {
  switch (storeKind(location)) {
    case 'memory':
      return new (await import('../../store/memory/store.ts')).MemoryStore()
    case 'postgres':
      return new (await import('../../store/postgres/store.ts')).PostgresStore(location)
    case 'sqlite':
      return new (await import('../../store/sqlite/store.ts')).SqliteStore(location)
  }
}
