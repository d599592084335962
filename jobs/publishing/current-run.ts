import { AsyncLocalStorage } from 'node:async_hooks'
import type { LeasedRun } from '../../events/contract/records.ts'
import type { Credentials } from '../../events/contract/requests.ts'
import type { Scope } from '../../events/contract/values.ts'
import { sharedByCopies } from '../../events/runtime/package-copies.ts'
import type { JobRuntime } from '../definition/job.ts'
import type { PastRequests } from './past-requests.ts'

/**
 * A run that is executing in this process, as far as the requests that it sends are concerned.
 * Other copies of the package read it too, so members may be added, but not changed.
 */
export interface CallingRun {
  readonly run: LeasedRun
  readonly job: JobRuntime
  readonly scope: Scope
  /** The publisher of the dispatcher that executes the run. */
  readonly publisher: { readonly ambientRun: boolean }
  /** The ids of the runs and heartbeats that the run has requested. The test kit follows them to find endless loops. */
  readonly children: string[]
  /** The handler has finished, or the attempt was aborted. */
  readonly hasEnded: boolean
  /** Resolves when `hasEnded` becomes true. */
  readonly ended: Promise<unknown>
  /** Calls `send` with the run's credentials. The run is not settled until the request has its answer. */
  sendWithLease<Result>(send: (credentials: Credentials) => Promise<Result>): Promise<Result>
  /**
   * The id for the next run that this run enqueues with this job and input.
   * A retried run gets the same ids in the same order, so it creates no duplicates.
   */
  nextChildId(job: string, input: unknown): string
  /**
   * What the run has requested outside its steps, so that a replay does not request it again.
   * It is absent inside a step, and in a run that an older copy of the package executes.
   */
  readonly pastRequests?: PastRequests | undefined
}

const storage = sharedByCopies('current-run', () => new AsyncLocalStorage<CallingRun | undefined>())

/** The run whose handler led to the calling code, through any number of calls and awaits. */
export function currentRun(): CallingRun | undefined {
  return storage.getStore()
}

export function insideRun<Result>(run: CallingRun, call: () => Result): Result {
  return storage.run(run, call)
}

/**
 * Calls a function as code that belongs to no run, and so has an operator's rights.
 * Use it for what outlives the run that happened to start it, or serves several runs: a socket, a timer, a batcher.
 */
export function outsideRun<Result>(call: () => Result): Result {
  return storage.run(undefined, call)
}
