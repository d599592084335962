import { HeartError } from '../../events/contract/errors.ts'
import type { HeartbeatStore } from '../../store/store.ts'

export interface StoreFlags {
  store?: string
  pooler?: boolean
}

export function storeKind(location: string): 'memory' | 'postgres' | 'sqlite' {
  if (location === 'memory') return 'memory'
  if (/^postgres(ql)?:\/\//.test(location)) return 'postgres'
  if (!location.includes('://')) return 'sqlite'
  throw new HeartError('VALIDATION_FAILED', '--store takes the path of a SQLite file, a postgres:// URL, or memory.')
}

/** Builds the store that `--store` names, without opening it. Without that flag, gives the one from `--config`. */
export async function storeOf(
  { store: location, pooler }: StoreFlags,
  configured: HeartbeatStore | undefined,
): Promise<HeartbeatStore | undefined> {
  if (pooler && (location === undefined ? configured : storeKind(location) !== 'postgres')) {
    throw new HeartError(
      'VALIDATION_FAILED',
      '--pooler (HEART_POOLER) is only for a postgres:// URL in --store. Leave it out; a PostgresStore in --config takes `{ pooler: true }`.',
    )
  }
  if (location === undefined) return configured
  switch (storeKind(location)) {
    case 'memory':
      return new (await import('../../store/memory/store.ts')).MemoryStore()
    case 'postgres':
      return new (await import('../../store/postgres/store.ts')).PostgresStore(location, { pooler })
    case 'sqlite':
      return new (await import('../../store/sqlite/store.ts')).SqliteStore(location)
  }
}
