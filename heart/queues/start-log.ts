import { SECOND } from '../../events/contract/time.ts'
import type { StartLog } from '../records/queue-state.ts'

// A rate is enforced by remembering each start for as long as it counts. Unlike a fixed window or a token bucket, this
// never lets twice the limit through around the end of a period.

/** A longer log has its closest entries merged. A start then counts a little longer than it must, and never shorter. */
const MAX_ENTRIES = 128
/** How far ahead of this Heart's clock another Heart's may be. */
const CLOCKS_DIFFER_BY = 5 * SECOND

/** The most of a period over which starts that came together are spread, as a share and in ms. */
const SPREAD_SHARE = 0.8
const SPREAD_OVER = SPREAD_SHARE * SECOND

/**
 * The gap to keep between the starts in the log. Starts that leave the log together let as many begin together, period
 * after period. With this gap, a backlog flows evenly instead, and some of each period is left to make up for delays.
 */
export function gapFor(limit: number, every: number): number {
  return spreadWithin(every) / limit
}

function spreadWithin(every: number): number {
  return Math.min(SPREAD_SHARE * every, SPREAD_OVER)
}

/** The starts that still count at `now`. If the clock has been set back since a start, it counts from `now`. */
export function recentStarts(log: StartLog, every: number, now: number): StartLog {
  const recent = log.filter(([at]) => at + every > now)
  const isSetBack = (recent.at(-1)?.[0] ?? now) > now + CLOCKS_DIFFER_BY
  return isSetBack ? recent.map(([at, count]) => [Math.min(at, now), count]) : recent
}

export function countStarts(log: StartLog): number {
  let starts = 0
  for (const [, count] of log) starts += count
  return starts
}

/** When fewer than `limit` of these starts will count. */
export function belowLimitAt(log: StartLog, limit: number, every: number): number | undefined {
  let starts = 0
  const blocking = log.findLast(([, count]) => {
    starts += count
    return starts >= limit
  })
  return blocking && Math.ceil(blocking[0] + every)
}

export function addStart(log: StartLog, now: number): void {
  const last = log.at(-1)
  if (last && last[0] >= now) last[1]++
  else log.push([now, 1])
  if (log.length > MAX_ENTRIES) mergeClosest(log)
}

/** Makes a start that was logged at `from` count from `now`, and from no sooner than `gap` after the latest other one. */
export function postponeStart(log: StartLog, from: number, now: number, every: number, gap = 0): void {
  const index = from + every > now ? log.findIndex(([at]) => at >= from) : -1
  const entry = log[index]
  if (entry && --entry[1] === 0) log.splice(index, 1)
  // The starts that are still logged at `from` were leased with this one, and are yet to be postponed behind it.
  const [latest = from] = log.at(-1) ?? []
  const spaced = latest === from ? now : Math.min(latest + gap, now + spreadWithin(every))
  addStart(log, Math.max(now, entry?.[0] ?? now, spaced))
}

/** Moves one entry's starts into the next, choosing the pair for which that costs the least waiting. */
function mergeClosest(log: StartLog): void {
  const costs = log.map(([at, count], index) => ((log[index + 1]?.[0] ?? Number.POSITIVE_INFINITY) - at) * count)
  const index = costs.indexOf(Math.min(...costs))
  const [earlier] = log.splice(index, 1)
  const later = log[index]
  if (earlier && later) later[1] += earlier[1]
}
