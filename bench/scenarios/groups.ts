import { startPostgres } from '../../test/support/postgres.ts'
import type { Figure } from '../figures.ts'
import { type Scenario, STORES, type Stage, type StoreKind } from '../stage.ts'

/** Makes an empty store, and returns its path or URL. */
export type NewStore = () => Promise<string>

interface GroupedScenario {
  name: string
  title: string
  /** The stores that it runs on. All by default. */
  stores?: readonly StoreKind[]
  run(stage: Stage, newStore: NewStore): Promise<Figure[]>
}

const STORE_TITLES: Record<StoreKind, string> = { sqlite: 'SQLite', postgres: 'PostgreSQL' }

function inGroup(group: string, { name, title, stores = STORES, run }: GroupedScenario): Scenario[] {
  return stores.map((store) => ({
    name,
    title: `${title}, on ${STORE_TITLES[store]}`,
    store,
    group,
    run: (stage) =>
      run(stage, async () => (store === 'sqlite' ? stage.file('heart.db') : stage.keep(await startPostgres()).url)),
  }))
}

/** Makes a scenario of the group `sharing`, which measures fairness and limits, in one variant for each store. */
export function sharing(scenario: GroupedScenario): Scenario[] {
  return inGroup('sharing', scenario)
}

/** The same for the group `durable`, which measures steps and waits. */
export function durable(scenario: GroupedScenario): Scenario[] {
  return inGroup('durable', scenario)
}
