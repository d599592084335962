import { onTestFinished } from 'vitest'
import { type AnyJob, Heart, type HeartOptions, PostgresStore, SqliteStore } from '../../../index.ts'
import { silent, startDispatcher } from '../../jobs/outbox/application.ts'
import { startNats } from '../../support/nats.ts'
import { onlyInFullSuite } from '../../support/quick-suite.ts'
import { freshPostgresUrl, freshSqlitePath } from '../../support/stores.ts'

export const clusters = [...onlyInFullSuite('postgres'), 'sqlite'].flatMap((store) =>
  ['embedded', ...onlyInFullSuite('nats')].map((bus) => ({ store, bus })),
)

/** Three Hearts that start together on one database, each on its own connections, and three servers that use them. */
export async function startCluster({ store, bus }: (typeof clusters)[0], jobs: AnyJob[], options: HeartOptions = {}) {
  const location = store === 'postgres' ? await freshPostgresUrl() : freshSqlitePath()
  const Store = store === 'postgres' ? PostgresStore : SqliteStore
  const hearts = [1, 2, 3].map(() => ({ ...options, store: new Store(location), logger: silent }))
  if (bus === 'embedded') return Promise.all(hearts.map((heart) => startDispatcher({ jobs, heart })))

  const nats = await startNats()
  onTestFinished(nats.stop)
  return Promise.all(
    hearts.map(async (settings) => {
      const heart = new Heart({ ...settings, nats: nats.url })
      onTestFinished(() => heart.stop())
      await heart.start()
      return startDispatcher({ jobs, app: 'default', nats: nats.url })
    }),
  )
}
