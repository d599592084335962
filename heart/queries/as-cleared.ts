import { clearingOf } from '../access/clearings.ts'
import type { Stored, StoredRun } from '../records/stored.ts'
import { DISMISSED } from '../state/run-endings.ts'
import type { Turn } from '../transaction/turn.ts'

// Queries cannot write, so they show a record that an unfinished clearing covers as that clearing will leave it.

export function runAsCleared(turn: Turn, run: StoredRun): StoredRun {
  const clearing = clearingOf(turn, run)
  if (clearing && run.state === 'pending') return { ...run, state: 'cancelled', error: DISMISSED, endedAt: clearing.at }
  return clearing && run.state === 'failed' ? { ...run, dismissed: true } : run
}

/** A covered heartbeat is absent. */
export function asCleared<Table extends 'heartbeats' | 'runs'>(
  turn: Turn,
  table: Table,
  record: Stored<Table>,
): Stored<Table> | undefined {
  if (table === 'runs') return runAsCleared(turn, record as StoredRun) as Stored<Table>
  return clearingOf(turn, record) ? undefined : record
}
