import { expect, test } from 'vitest'
import { FAULTS } from './faults.ts'
import { simulate } from './simulate.ts'

const SEEDS = 150
const SEEDS_PER_TEST = 50

/** What each group of histories must have met, or its passing would show little. */
const EXPECTED = [
  ...FAULTS,
  ...['Fired', 'Skipped', 'FireFailed', 'Rebound', 'Paused', 'Resumed', 'Ended'].map((type) => `Heartbeat${type}`),
  ...['run completed', 'run failed', 'run cancelled', 'lease expired', 'lease restored'],
  ...['run discarded', 'run pruned', 'alert', 'alert for admit', 'hold: key', 'hold: job', 'hold: none', 'long queue'],
  ...['signal: timeout', 'signal: lease lost', 'signal: cancelled', 'abort'],
  ...['cancelRun', 'cancelWorkflow', 'pauseJob', 'resumeJob', 'retry', 'retryRuns', 'discardRuns'].map(
    (verb) => `${verb} acknowledged`,
  ),
  ...['window: skipped', 'window: deferred', 'setCalendar acknowledged'],
  ...['run suspended', 'send acknowledged', 'saga finished', 'step cut short', 'went on after its drop'],
  ...['race: nap', 'race: step', 'receive: message', 'receive: timeout', 'call: result', 'call: failure'],
  ...['enqueue LEASE_LOST', 'enqueue BUDGET_EXHAUSTED', 'schedule HEART_UNAVAILABLE', 'forge FORBIDDEN'],
]

const groups = Array.from({ length: SEEDS / SEEDS_PER_TEST }, (_, index) => ({
  first: index * SEEDS_PER_TEST + 1,
  last: (index + 1) * SEEDS_PER_TEST,
}))

test.each(groups)('the histories of seeds $first to $last hold every invariant', async ({ first, last }) => {
  const met = new Set()
  for (let seed = first; seed <= last; seed++) {
    const { violations, tally } = await simulate(seed)
    expect(violations, `npm run simulate -- --seed ${seed}`).toEqual([])
    for (const what of tally.keys()) met.add(what)
  }
  expect(EXPECTED.filter((what) => !met.has(what))).toEqual([])
})

test.each([1, 2, 3])('seed %i replays exactly, traced or not', async (seed) => {
  const first = await simulate(seed, { trace: true })
  const other = await simulate(seed + 1, { trace: true })
  expect(other.trace).not.toEqual(first.trace)
  expect((await simulate(seed, { trace: true })).trace).toEqual(first.trace)
  expect((await simulate(seed)).calls).toEqual(first.calls)
})
