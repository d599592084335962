import { shorten } from '../../events/contract/errors.ts'
import type { RunError } from '../../events/contract/records.ts'
import type { OnFailureInput } from '../../events/contract/run-failure.ts'
import type { StoredJob, StoredRun } from '../records/stored.ts'
import type { Turn } from '../transaction/turn.ts'
import { saveRun } from './run-state.ts'

/** The most characters of each part of the error, so that the input stays far below the limit on its size. */
const ERROR_TEXT_LENGTH = 4000

/** The name of the job to enqueue because this run has failed for good, if there is one. */
export function onFailureOf(failed: StoredRun, job: StoredJob | undefined): string | undefined {
  return failed.dismissed || failed.failedRunId !== undefined ? undefined : job?.onFailure
}

/**
 * Creates the run of the `onFailure` job `job`, in the transaction that fails `failed`, and so exactly once.
 * An `unadmitted` run does not start until `heart/runs/admit-on-failure.ts` has passed it through the door.
 */
export function saveOnFailureRun(
  turn: Turn,
  failed: StoredRun,
  { job, error, unadmitted }: { job: string; error: RunError; unadmitted: boolean },
): void {
  const { id: failedRunId, userId, workflowId, scope, headers } = failed
  const { now } = turn
  const input: OnFailureInput = { runId: failedRunId, job: failed.job, error: shortened(error) }
  saveRun(turn, {
    ...{ id: turn.newId(), job, userId, workflowId, state: 'pending', scope, headers, input, failedRunId },
    ...{ createdAt: now, scheduledFor: now, dueAt: now, attempts: 0, unadmitted: unadmitted || undefined },
  })
}

function shortened({ message, code, stack, cause }: RunError): RunError {
  return {
    message: shorten(message, ERROR_TEXT_LENGTH),
    code,
    stack: stack && shorten(stack, ERROR_TEXT_LENGTH),
    cause: cause && shorten(cause, ERROR_TEXT_LENGTH),
  }
}
