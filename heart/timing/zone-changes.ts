import { DAY } from '../../events/contract/time.ts'
import type { Zone } from './zone.ts'

/** A moment at which a zone's offset changes. */
export interface ZoneChange {
  at: number
  before: number
  after: number
}

/**
 * How often a zone's offset is sampled. Intl cannot list a zone's changes, and asking it about every day is slow.
 * Since 1970, no zone has returned to an offset within this time of leaving it.
 */
const SAMPLE_EVERY = 6 * DAY
/** Changes are found and remembered for periods of this length. */
const PERIOD = 60 * SAMPLE_EVERY

const known = new WeakMap<Zone, Map<number, ZoneChange[]>>()

/** A zone's changes after `from` and up to `to`, in order. */
export function changesBetween(zone: Zone, from: number, to: number): ZoneChange[] {
  const periods = known.get(zone) ?? new Map<number, ZoneChange[]>()
  known.set(zone, periods)
  const changes: ZoneChange[] = []
  for (let start = Math.floor(from / PERIOD) * PERIOD; start < to; start += PERIOD) {
    const inPeriod = periods.get(start) ?? findChanges(zone, start)
    periods.set(start, inPeriod)
    changes.push(...inPeriod)
  }
  return changes.filter(({ at }) => at > from && at <= to)
}

function findChanges(zone: Zone, start: number): ZoneChange[] {
  const changes: ZoneChange[] = []
  let before = zone.offsetAt(start)
  for (let from = start; from < start + PERIOD; from += SAMPLE_EVERY) {
    const to = from + SAMPLE_EVERY
    if (zone.offsetAt(to) === before) continue
    for (let at = zone.changeBetween(from, to); at !== undefined; at = zone.changeBetween(at, to)) {
      const after = zone.offsetAt(at)
      changes.push({ at, before, after })
      before = after
    }
  }
  return changes
}
