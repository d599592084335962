import { expect, test } from 'vitest'
import { onlyInFullSuite } from '../support/quick-suite.ts'
import { freshStore } from '../support/stores.ts'
import { simulate } from './simulate.ts'

const SEEDS = { sqlite: [201, 202, 203, 204, 205], postgres: [206, 207, 208, 209, 210] }

const rows = (['sqlite', ...onlyInFullSuite('postgres')] as const).flatMap((name) =>
  SEEDS[name].map((seed) => ({ name, seed })),
)

test.each(rows)('the history of seed $seed holds every invariant on $name', async ({ name, seed }) => {
  const { violations, tally } = await simulate(seed, { store: await freshStore[name]() })
  expect(violations, `npm run simulate -- --seed ${seed} --store ${name}`).toEqual([])
  expect(tally.get('run completed')).toBeGreaterThan(0)
})
