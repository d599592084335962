import type { Chance } from './chance.ts'

/** The options that all the workers of one seed share. Times are in ms. */
export interface Settings {
  lease: number
  jobs: Record<'leaf' | 'scarce' | 'brief' | 'fan' | 'agent', { timeout: number; concurrency?: number }>
}

export function chooseSettings(chance: Chance): Settings {
  // Most leases are short, so that many expire in one history. The long ones outlast a stall of the store or a retry.
  const short = chance.between(900, 3000)
  const lease = chance.pick([short, short, short, short, short, chance.between(6000, 15_000), 12_000, 30_000])
  const never = 100 * lease
  return {
    lease,
    jobs: {
      leaf: { timeout: 2 * lease },
      scarce: { timeout: never, concurrency: chance.between(1, 2) },
      brief: { timeout: chance.between(100, 600), concurrency: chance.between(1, 2) },
      fan: { timeout: never },
      agent: { timeout: never },
    },
  }
}
