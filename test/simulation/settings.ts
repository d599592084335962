import type { StoredJob } from '../../heart/records/stored.ts'
import type { Chance } from './chance.ts'

export const JOBS = ['leaf', 'scarce', 'brief', 'metered', 'fan', 'agent', 'saga', 'alert'] as const
export type JobName = (typeof JOBS)[number]

export const LONGEST_RATE_PERIOD = 2000

/** The options of each job that a deploy may change. */
export type Release = Record<JobName, Pick<StoredJob, 'priority' | 'concurrency' | 'rate' | 'per'>>

/** The options that all the processes of one seed share. Times are in ms. */
export interface Settings {
  lease: number
  jobs: Record<JobName, { timeout: number; onFailure?: JobName }>
  hasAdmitHook: boolean
  /** `retention.failed`. */
  failedKeptFor: number | undefined
}

export function chooseSettings(chance: Chance): Settings {
  // Most leases are short, so that many expire in one history. The long ones outlast a stall of the store or a retry.
  const short = chance.between(900, 3000)
  const lease = chance.pick([short, short, short, short, short, chance.between(6000, 15_000), 12_000, 30_000])
  const never = 100 * lease
  const timeouts = { leaf: 2 * lease, brief: chance.between(100, 600) }
  const optionsOf = (job: JobName) => ({ timeout: timeouts[job] ?? never, onFailure: chance.maybe(0.7, 'alert') })
  return {
    lease,
    jobs: Object.fromEntries(JOBS.map((job) => [job, optionsOf(job)])) as Settings['jobs'],
    hasAdmitHook: chance.happens(0.35),
    failedKeptFor: chance.maybe(0.4, chance.between(1000, 15_000)),
  }
}

/** The first release, or one that keeps about half of the jobs of `previous` as they are. */
export function chooseRelease(chance: Chance, previous?: Release): Release {
  const rate = () => ({ limit: chance.between(2, 5), every: chance.between(300, LONGEST_RATE_PERIOD) })
  // Every run has a `tenant`. Few have a `part`, so the others share one key.
  const per = (limited: number) => ({
    key: chance.pick(['user', 'user', { scope: 'tenant' }, { scope: 'tenant' }, { scope: 'part' }] as const),
    concurrency: chance.maybe(limited, chance.between(1, 2)),
    rate: chance.maybe(limited, rate()),
  })
  const limits: Release = {
    leaf: { per: chance.maybe(0.3, per(0.4)) },
    scarce: { concurrency: chance.between(1, 2), per: chance.maybe(0.4, per(0.5)) },
    brief: { concurrency: chance.between(1, 2), rate: chance.maybe(0.2, rate()) },
    metered: { concurrency: chance.maybe(0.3, chance.between(2, 4)), rate: chance.maybe(0.6, rate()), per: per(0.7) },
    fan: {},
    agent: {},
    saga: { concurrency: chance.maybe(0.4, chance.between(1, 2)), per: chance.maybe(0.2, per(0.5)) },
    alert: { rate: chance.maybe(0.2, rate()) },
  }
  const optionsOf = (job: JobName) =>
    chance.maybe(0.5, previous?.[job]) ?? { ...limits[job], priority: chance.pick([undefined, undefined, -5, 0, 10]) }
  return Object.fromEntries(JOBS.map((job) => [job, optionsOf(job)])) as Release
}
