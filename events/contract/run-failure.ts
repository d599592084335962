import type { RunError } from './records.ts'

/** The input of a job's `onFailure` job. */
export interface OnFailureInput {
  /** The id of the run that failed for good. `getRun` gives its input, and `retryRun` executes it again. */
  runId: string
  /** The name of that run's job. */
  job: string
  error: RunError
}
