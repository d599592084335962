import type { By } from '../../events/contract/events.ts'
import type { ClearResult } from '../../events/contract/protocol.ts'

// What the notes hold about clearings. A clearing is the work of one `cancelWorkflow` or `removeUser`.

/** Whose records a clearing covers. */
export interface Owner {
  column: 'workflowId' | 'userId'
  value: string
}

/** A clearing as it was requested. It never changes. */
export interface Clearing extends Owner {
  id: string
  /** Counts the store's clearings. A record whose `sparedUpTo` is this number or higher is not covered. */
  number: number
  at: number
  by: By
  abort: boolean
}

export interface Clearings {
  /** The number of the latest clearing, finished or not. */
  last: number
  /** Oldest first. */
  unfinished: Clearing[]
}

/** How far a clearing's batches have come, and what it has removed and cancelled so far. */
export interface ClearingProgress extends ClearResult {
  /** The tables that are left. The first is being gone through. */
  tables: ('workflows' | 'heartbeats' | 'runs')[]
  /** The position at which the next batch starts. */
  from: number
  /** The last position to visit in this table, so that the clearing ends however fast its owner adds work. */
  to?: number | undefined
  /** When a scan does the next batch, unless the caller has asked for it by then. */
  scanAt: number
  isFinished?: boolean
}
