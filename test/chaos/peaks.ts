import { LEASE } from './fleet.ts'
import { PER_USER, RATE, USERS } from './limits.mjs'
import type { Entry } from './records.ts'

/** The most that the handlers of the job `limited` did at once. */
export interface Peaks {
  /** Handlers of one user that were executing. */
  perUser: number
  /** Starts in any one period of the rate. */
  perPeriod: number
}

/**
 * A worker starts a run only while more than this much of its lease is left. A handler that goes on for longer may have
 * been frozen, and is then promised nothing.
 */
const SURELY_LEASED = LEASE / 10

/**
 * A fault can hold up a run between its lease and its start, and lose the report of that start. Such a run keeps one of
 * its user's slots meanwhile, so a period can have this many starts from earlier leases.
 */
const HELD_UP = USERS.length * PER_USER

/** Entries may be in any order. An execution whose worker was killed counts only as a start. */
export function peaksOf(entries: Entry[]): Peaks {
  const starts = entries.filter(({ type }) => type === 'started').map(({ at }) => at)
  const periods = starts.map((at) => [at, at + RATE.every])
  const executionsOf = (user: string) =>
    entries
      .filter(({ type, userId }) => type === 'finished' && userId === user)
      .map(({ since, at }) => [since, Math.min(at, since + SURELY_LEASED)])
  return { perUser: Math.max(...USERS.map((user) => mostAtOnce(executionsOf(user)))), perPeriod: mostAtOnce(periods) }
}

export function brokenLimits({ perUser, perPeriod }: Peaks): string[] {
  return [
    ...(perUser > PER_USER ? [`${perUser} handlers of one user at once, with a limit of ${PER_USER}`] : []),
    ...(perPeriod > RATE.limit + HELD_UP ? [`${perPeriod} starts in one period, with a rate of ${RATE.limit}`] : []),
  ]
}

/** Each stretch includes its start, and not its end. */
function mostAtOnce(stretches: number[][]): number {
  const edges = stretches.flatMap(([from, to]) => [
    { at: from, change: 1 },
    { at: to, change: -1 },
  ])
  let [open, most] = [0, 0]
  for (const { change } of edges.sort((a, b) => a.at - b.at || a.change - b.change)) {
    open += change
    most = Math.max(most, open)
  }
  return most
}
