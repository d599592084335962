import type { Delay, PreviousRun } from '../../events/contract/events.ts'
import { iso } from '../../events/contract/time.ts'
import type { StoredHeartbeat, StoredRun } from '../records/stored.ts'

/** A time in which no Heart scanned the store, as far as the store shows. At `to`, one scanned again. */
export interface Outage {
  from: number
  to: number
}

/** The outages that held up one of a heartbeat's occurrences, oldest first. */
export function outagesDelaying(heartbeat: StoredHeartbeat, occurrence: number, outages: Outage[]): Outage[] {
  const { offset = 0, activeSince = Number.NEGATIVE_INFINITY } = heartbeat
  return outages.filter(({ to }) => Math.max(occurrence + offset, activeSince) < to)
}

/** The heartbeat's wait for its previous run, if this occurrence was due during that wait. */
export function waitDelaying({ blocked, offset = 0 }: StoredHeartbeat, occurrence: number): StoredHeartbeat['blocked'] {
  return blocked && occurrence + offset <= blocked.at ? blocked : undefined
}

/** What held up the occurrences from `first` to `last`, as an event reports it. Of several outages, the longest. */
export function delayOf(heartbeat: StoredHeartbeat, first: number, last: number, outages: Outage[]): Delay {
  const { offset = 0, activeSince = Number.NEGATIVE_INFINITY } = heartbeat
  // Occurrences that were overdue when they were published are late for that reason, whatever has happened since.
  const delaying = last + offset < activeSince ? [] : outagesDelaying(heartbeat, first, outages)
  const [outage] = delaying.sort((a, b) => b.to - b.from - (a.to - a.from))
  const wait = waitDelaying(heartbeat, first)
  return {
    ...(outage && { outage: { from: iso(outage.from), to: iso(outage.to) } }),
    ...(wait && { previousRun: wait.by }),
  }
}

/** What a heartbeat's unfinished runs are doing. */
export function previousRunOf(runs: StoredRun[]): PreviousRun {
  if (runs.some(({ state }) => state === 'running')) return 'executing'
  if (runs.some(({ suspended }) => suspended)) return 'waiting'
  return runs.some(({ startedAt }) => startedAt === undefined) ? 'untaken' : 'requeued'
}
