import pg from 'pg'
import { describe, onTestFinished, test } from 'vitest'
import { storeConformance } from '../../store/conformance/suite.ts'
import { PostgresStore } from '../../store/postgres/store.ts'
import { onlyInFullSuite } from '../support/quick-suite.ts'
import { freshPostgresUrl, storeKinds } from '../support/stores.ts'

/** Unlike the store's own pool, it sends one statement at a time. */
async function onApplicationPool() {
  const pool = new pg.Pool({ connectionString: await freshPostgresUrl() }).on('error', () => {})
  onTestFinished(() => pool.end())
  return new PostgresStore(pool)
}

describe.each([...storeKinds, ...onlyInFullSuite({ name: "application's pool", create: onApplicationPool })])(
  'the $name store',
  ({ create }) => {
    for (const { name, run } of storeConformance(create)) test(name, run)
  },
)
