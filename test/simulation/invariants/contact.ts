import type { History, Trouble } from '../history.ts'
import type { Host } from '../timeline.ts'

/** Room for a few round trips to the store when nothing is wrong. */
export const LATENCY = 50
/** The longest that a worker takes to send a new poll once its trouble is over, and to have it applied. */
export const POLL_RETRY = 3100 + LATENCY

interface Stretch {
  from: number
  to: number
}

/**
 * The stretches of elapsed time in which a worker may have been unable to get an answer, because of its own troubles,
 * a Heart's or the store's. Each lasts until `retry` after the trouble. Those at most `gap` apart are joined.
 */
export function outOfTouch(
  { troubles, settings: { lease } }: History,
  worker: Host,
  retry: number,
  gap = 0,
): Stretch[] {
  // A stop and a step of the clock end a lease however recently it was renewed, so they count as a lease long already.
  // The worker finds out about the step later.
  const stretchOf = ({ kind, host, from, to }: Trouble): Stretch => {
    if (kind === 'clock step') return { from: from - lease, to: to + lease + retry }
    return { from: kind === 'down' && host === worker ? from - lease : from, to: to + retry }
  }
  const stretches = troubles.filter(({ host }) => !host || host === worker || host.role === 'heart').map(stretchOf)
  const joined: Stretch[] = []
  for (const stretch of stretches.sort((a, b) => a.from - b.from)) {
    const last = joined.at(-1)
    if (last && stretch.from <= last.to + gap) last.to = Math.max(last.to, stretch.to)
    else joined.push(stretch)
  }
  return joined
}

/** Whether a worker, a Heart or the store had any trouble between `from` and `to`, or in the `recovery` ms before. */
export function isTroubled({ troubles }: History, worker: Host, from: number, to: number, recovery: number): boolean {
  const concerns = ({ host }: Trouble) => !host || host === worker || host.role === 'heart'
  return troubles.some((trouble) => trouble.from <= to && trouble.to + recovery >= from && concerns(trouble))
}

/**
 * Whether a worker may fairly have lost a lease at some time between `from` and `to`, having been out of touch for long
 * enough. A 30 s lease has to survive 15 s of trouble. Troubles with no renewal due between them count as one.
 */
export function mayHaveLostLease(history: History, worker: Host, from: number, to = from): boolean {
  const { lease } = history.settings
  const [renewEvery, givesUpEarlyBy] = [lease / 3, lease / 10]
  // A new lease is counted from when its poll was sent.
  const pollWait = Math.min(1000, lease / 4)
  const retry = Math.min(1000, lease / 20) + LATENCY
  const bearable = lease - pollWait - renewEvery - givesUpEarlyBy - LATENCY
  return outOfTouch(history, worker, retry, renewEvery).some(
    (stretch) => Math.max(stretch.from + bearable, from) <= Math.min(stretch.to, to),
  )
}
