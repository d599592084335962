import { AsyncLocalStorage } from 'node:async_hooks'
import type { LeasedRun } from '../../events/contract/records.ts'
import type { Credentials } from '../../events/contract/requests.ts'
import type { Scope } from '../../events/contract/values.ts'
import type { JobRuntime } from '../definition/job.ts'

/** A run that is executing in this process, as far as the requests that it sends are concerned. */
export interface CallingRun {
  readonly run: LeasedRun
  readonly job: JobRuntime
  readonly scope: Scope
  /** The publisher of the dispatcher that executes the run. Only used to tell dispatchers apart. */
  readonly publisher: object
  /** The ids of the runs and heartbeats that the run has requested. The test kit follows them to find endless loops. */
  readonly children: string[]
  /** Calls `send` with the run's credentials. The run is not settled until the request has its answer. */
  sendWithLease<Result>(send: (credentials: Credentials) => Promise<Result>): Promise<Result>
  /** Throws `LEASE_LOST` if the run has timed out, lost its lease or been handed back. */
  requireUnaborted(): void
  /**
   * The id for the next run that this run enqueues with this job and input.
   * A retried run gets the same ids in the same order, so it creates no duplicates.
   */
  nextChildId(job: string, input: unknown): string
}

const storage = new AsyncLocalStorage<CallingRun | undefined>()

/** The run whose handler led to the calling code, through any number of calls and awaits. */
export function currentRun(): CallingRun | undefined {
  return storage.getStore()
}

export function insideRun<Result>(run: CallingRun, call: () => Result): Result {
  return storage.run(run, call)
}

/**
 * Calls a function with no current run. The dispatcher does its own work through here. Otherwise a timer started from
 * inside a handler's call would inherit that run, and observers and `admit` would act with the run's identity.
 */
export function outsideRun<Result>(call: () => Result): Result {
  return storage.run(undefined, call)
}
