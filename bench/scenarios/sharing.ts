import { startPostgres } from '../../test/support/postgres.ts'
import type { Figure } from '../figures.ts'
import { type Scenario, STORES, type Stage, type StoreKind } from '../stage.ts'

/** Makes an empty store, and returns its path or URL. */
export type NewStore = () => Promise<string>

interface SharingScenario {
  name: string
  title: string
  /** The stores that it runs on. All by default. */
  stores?: readonly StoreKind[]
  run(stage: Stage, newStore: NewStore): Promise<Figure[]>
}

const STORE_TITLES: Record<StoreKind, string> = { sqlite: 'SQLite', postgres: 'PostgreSQL' }

/** Makes a scenario of the group `sharing`, which measures fairness and limits, in one variant for each store. */
export function sharing({ name, title, stores = STORES, run }: SharingScenario): Scenario[] {
  return stores.map((store) => ({
    name,
    title: `${title}, on ${STORE_TITLES[store]}`,
    store,
    group: 'sharing',
    run: (stage) =>
      run(stage, async () => (store === 'sqlite' ? stage.file('heart.db') : stage.keep(await startPostgres()).url)),
  }))
}
