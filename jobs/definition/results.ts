import { quote } from '../../events/contract/errors.ts'
import type { Run } from '../../events/contract/records.ts'

type PlainJson = string | number | boolean | null | undefined | readonly PlainJson[] | { [key: string]: PlainJson }

/** What a value is after a round trip through JSON. A `Date`, for one, becomes a string. */
export type JsonForm<Value> = unknown extends Value
  ? Value
  : Value extends PlainJson
    ? Value
    : Value extends { toJSON(): infer Form }
      ? Form
      : Value extends object
        ? { [Key in keyof Value]: JsonForm<Value[Key]> }
        : Value

export declare const RESULT: unique symbol

/** Carries the type of a job's result for the compiler. No value has this property. */
export interface WithResult<Result> {
  readonly [RESULT]?: Result
}

/** A run's id. For a job with an `output`, it also tells `waitForRun` the type of the result. */
export type RunId<Result = unknown> = unknown extends Result ? string : string & WithResult<Result>

/** Thrown by `call` when the child has failed for good, or was cancelled. */
export class RunFailed extends Error {
  override readonly name: string = 'RunFailed'
  /** The child, as it ended. */
  readonly run: Run

  constructor(run: Run) {
    const ending = run.state === 'cancelled' ? 'was cancelled' : 'failed'
    super(`Run ${quote(run.id)} of job ${quote(run.job)} ${ending}: ${run.error?.message ?? 'no reason is known'}`)
    this.run = run
  }
}
