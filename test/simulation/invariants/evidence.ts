import type { HeartbeatEvent } from '../../../events/contract/events.ts'
import type { LoggedEvent } from '../../../heart/log/event-log.ts'
import type { StoredHeartbeat, StoredRun, StoredWorkflow } from '../../../heart/records/stored.ts'
import type { Commit } from '../database.ts'
import type { History } from '../history.ts'
import type { Host } from '../timeline.ts'
import type { Lease } from './lease-records.ts'

/** Everything that the invariants check once a simulation has finished. */
export interface Evidence {
  history: History
  commits: Commit[]
  /** Keyed by the run's id followed by the lease's token. */
  leases: Map<string, Lease>
  /** By run id, the commit that first cancelled the run by request. */
  cancels: Map<string, Commit>
  /** What the durable sinks saved. */
  saved: HeartbeatEvent[]
  /** Each worker's `concurrency`. */
  slots: Map<Host, number>
  /** The store's rows at the end. `runs` also has those that were deleted, as they last were. */
  heartbeats: StoredHeartbeat[]
  runs: Map<string, StoredRun>
  workflows: StoredWorkflow[]
  log: LoggedEvent[]
}

/** Yields a message for each violation that it finds. */
export type Invariant = (evidence: Evidence) => Iterable<string>

export function groupBy<Item>(items: Iterable<Item>, keyOf: (item: Item) => string): Map<string, Item[]> {
  const groups = new Map<string, Item[]>()
  for (const item of items) groups.get(keyOf(item))?.push(item) ?? groups.set(keyOf(item), [item])
  return groups
}
