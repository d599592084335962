import { type Failure, HeartError, quote } from '../../events/contract/errors.ts'
import { cannotConverse, onlyRecurs } from '../../events/contract/refusals.ts'
import type { Submission } from '../records/settings.ts'
import type { StoredJob, StoredRun, StoredWorkflow } from '../records/stored.ts'
import type { Operation } from '../transaction/operation.ts'
import type { Turn } from '../transaction/turn.ts'
import { exhaustion } from './budgets.ts'

/** `unanswered` when `admit` threw or was silent, so that asking again may go otherwise. */
export type Refusal = Failure & { unanswered?: boolean }

/** What `admit` said, and of which submission. */
export interface AdmitAnswer {
  submission: string
  refusal: Refusal | undefined
}

/**
 * Thrown by the door, before anything is written, when `admit` has yet to be asked.
 * It is asked outside any transaction, and the step is then taken again with its admitAnswer.
 */
export class AdmitNeeded {
  /** The submission, as JSON. */
  readonly submission: string

  constructor(submission: string) {
    this.submission = submission
  }
}

function jobMismatch(run: StoredRun, job: StoredJob | undefined): Failure | undefined {
  if (!job) {
    const message = `No dispatcher has declared job ${quote(run.job)}. Check the name, or start one that lists it in \`jobs\`.`
    return { code: 'UNKNOWN_JOB', message }
  }
  if (job.recurring && run.origin?.declaredBy === undefined) return onlyRecurs(run.job)
  return run.conversationId !== undefined && !job.conversational ? cannotConverse(run.job) : undefined
}

/** The one door. Enqueues, fires, triggers and manual retries all pass here. A retry of a counted run is free. */
export function* checkDoor(
  turn: Turn,
  run: StoredRun,
  workflow: StoredWorkflow | undefined,
  admitAnswer: AdmitAnswer | undefined,
): Operation<Refusal | undefined> {
  const counted = run.state === 'failed' && !run.refused
  const refusal =
    jobMismatch(run, yield* turn.records.read('jobs', run.job)) ??
    (counted ? exhaustion(workflow, 'cost') : exhaustion(workflow, 'runs', 'cost'))
  if (refusal || !turn.settings.admit) return refusal
  const submission: Submission = { job: run.job, input: run.input, userId: run.userId, scope: run.scope }
  const text = JSON.stringify(submission)
  if (admitAnswer?.submission !== text) throw new AdmitNeeded(text)
  return admitAnswer.refusal
}

export function* passDoor(
  turn: Turn,
  run: StoredRun,
  workflow: StoredWorkflow | undefined,
  admitAnswer: AdmitAnswer | undefined,
): Operation {
  const refusal = yield* checkDoor(turn, run, workflow, admitAnswer)
  if (refusal) throw new HeartError(refusal.code, refusal.message)
}
