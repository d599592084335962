import type { z } from 'zod'
import type { JobDeclaration } from '../../events/contract/requests.ts'
import type { EnqueueArguments } from './request-options.ts'
import type { RunId, WithResult } from './results.ts'
import type { Sent, Tx } from './transactions.ts'

/** Any job, as a dispatcher lists it. */
export interface AnyJob {
  readonly name: string
  /** @internal */
  readonly [JOB_RUNTIME]: JobRuntime
}

/** A job that takes `Input`. `Result` follows from its `output`. */
export interface Job<Input = unknown, Result = unknown> extends AnyJob, WithResult<Result> {
  /** Submits a run through the running dispatcher that lists this job, and gives the run's id. */
  enqueue<Via extends Tx | undefined = undefined>(
    ...rest: EnqueueArguments<Input, Via>
  ): Sent<Via, RunId<Result>, RunId<Result>>
}

/** What a dispatcher needs in order to declare a job and execute its runs. */
export interface JobRuntime {
  declaration: JobDeclaration
  /** Always a zod schema, whichever library the job's own is from. */
  input: z.ZodType | undefined
  output?: z.ZodType | undefined
  scope: ((input: unknown) => unknown) | undefined
  timeout: number
  /** The handler. `context` is a `JobContext`. */
  run(context: object): unknown
}

/**
 * The key under which a job holds its `JobRuntime`. It is a global symbol, so that another copy of this package, such
 * as the one running `heart worker`, recognises the job. That copy may be another version, so only add optional
 * fields to `JobRuntime`.
 */
export const JOB_RUNTIME: unique symbol = Symbol.for('heart-scheduler.job')

export function isJob(value: unknown): value is AnyJob {
  return typeof value === 'object' && value !== null && JOB_RUNTIME in value
}

export function nameOf(job: AnyJob | string): string {
  return isJob(job) ? job.name : job
}
