import type { z } from 'zod'
import type { JobDeclaration } from '../../events/contract/requests.ts'
import type { EnqueueArguments } from './request-options.ts'
import type { Sent, Tx } from './transactions.ts'

/** Any job, as a dispatcher lists it. */
export interface AnyJob {
  readonly name: string
  /** @internal */
  readonly [JOB_RUNTIME]: JobRuntime
}

export interface Job<Input = unknown> extends AnyJob {
  /** Submits a run through the running dispatcher that lists this job, and gives the run's id. */
  enqueue<Via extends Tx | undefined = undefined>(...rest: EnqueueArguments<Input, Via>): Sent<Via, string, string>
}

/** What a dispatcher uses of a job. */
export interface JobRuntime {
  declaration: JobDeclaration
  input: z.ZodType | undefined
  scope: ((input: unknown) => unknown) | undefined
  timeout: number
  /** The handler. `context` is a `JobContext`. */
  run(context: object): unknown
}

/** Registered, so that a job is recognised by another copy of this package, such as the one that runs `heart worker`. */
export const JOB_RUNTIME: unique symbol = Symbol.for('heart-scheduler.job')

export function isJob(value: unknown): value is AnyJob {
  return typeof value === 'object' && value !== null && JOB_RUNTIME in value
}
