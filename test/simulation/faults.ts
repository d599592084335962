import type { Chance } from './chance.ts'

/** The faults that aim at leases and handlers, each with the highest probability that a seed may give it. */
const LEASE_FAULTS = {
  /** Per renewal of a run's lease: the worker is cut off until about an edge of the lease. */
  cutOffAtRenewal: 0.8,
  /** Per second: the store answers no Heart for a stretch. */
  storeStall: 0.12,
  /** Per handler: it takes about as long as a lease or its timeout, or longer. */
  linger: 0.6,
  /** Per handler: it blocks its process. */
  block: 0.1,
  /** Per handler: it never reads its `signal`, or goes on after the abort. */
  ignoreSignal: 1,
}

/** What happens to jobs even while nothing else is wrong. */
const JOB_FAULTS = {
  /** Per handler: it throws a `PermanentError`. */
  failForGood: 0.15,
  /** Per handler: it throws `RetryAfter`, with or without a hold. */
  retryAfter: 0.15,
  /** Per second: a worker is replaced by one of a new version, whose jobs have other limits, keys and priorities. */
  redeploy: 0.15,
}

/** The other faults. A probability is per message, per transaction, per step of a process, or per second. */
const OTHER_FAULTS = {
  drop: 0.2,
  delay: 0.15,
  repeat: 0.2,
  failBefore: 0.1,
  failAfter: 0.1,
  conflict: 0.1,
  stall: 0.01,
  crash: 0.004,
  freeze: 0.004,
  cutOff: 0.002,
  stop: 0.001,
  clockStep: 0.12,
  misbehave: 0.25,
}

const MAX_RATES = { ...LEASE_FAULTS, ...JOB_FAULTS, ...OTHER_FAULTS }
export type Fault = keyof typeof MAX_RATES
export const FAULTS = Object.keys(MAX_RATES) as Fault[]

/**
 * One seed's probability of each fault. Each seed turns some faults off entirely, because a fault that is always on can
 * mask the bugs that others find. Half of the seeds are calm, with hardly any faults but those of leases and jobs: among many
 * faults, almost every lost lease has an excuse.
 */
export function chooseRates(chance: Chance): Record<Fault, number> {
  const isCalm = chance.happens(0.5)
  const isOn = (fault: Fault) => chance.happens(isCalm && fault in OTHER_FAULTS ? 0.08 : 0.7)
  const rates = FAULTS.map((fault) => [fault, isOn(fault) ? MAX_RATES[fault] * chance.random() : 0])
  return Object.fromEntries(rates)
}
