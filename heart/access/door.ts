import { type Failure, HeartError, quote } from '../../events/contract/errors.ts'
import { cannotConverse, onlyRecurs } from '../../events/contract/refusals.ts'
import type { Submission } from '../records/settings.ts'
import type { StoredJob, StoredRun, StoredWorkflow } from '../records/stored.ts'
import type { Operation } from '../transaction/operation.ts'
import type { Turn } from '../transaction/turn.ts'
import { exhaustion } from './budgets.ts'

/** Why the door refused a run. `unanswered` is set if `admit` threw or timed out, so that a later try may succeed. */
export type Refusal = Failure & { unanswered?: boolean }

/**
 * What `admit` answered. `submission` is the JSON of the run that it was asked about (job, input, user and scope), so
 * that the door can ask again if the run has changed since.
 */
export interface AdmitAnswer {
  submission: string
  refusal: Refusal | undefined
}

/**
 * Thrown by the door, before anything is written, when the application's `admit` has to be called.
 * `admit` may be slow, so it is called outside any transaction. The rule then runs again, with the `AdmitAnswer`.
 */
export class AdmitNeeded {
  /** The argument for `admit`, as JSON: the new run's job, input, user and scope. */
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

/**
 * The door: the checks that every new run must pass, whether it is enqueued, fired, triggered or retried by hand. It
 * checks the job, the budget, and then `admit`. Returns the refusal, if there is one.
 *
 * Retrying a run that the budget has already counted does not use another of its `runs`. The run of an
 * `onFailure` job needs no budget, since it may have to report that the budget is spent.
 */
export function* checkDoor(
  turn: Turn,
  run: StoredRun,
  workflow: StoredWorkflow | undefined,
  admitAnswer: AdmitAnswer | undefined,
): Operation<Refusal | undefined> {
  const counted = run.state === 'failed' && !run.refused
  const payer = run.failedRunId === undefined ? workflow : undefined
  const refusal =
    jobMismatch(run, yield* turn.records.read('jobs', run.job)) ??
    (counted ? exhaustion(payer, 'cost') : exhaustion(payer, 'runs', 'cost'))
  if (refusal || !turn.settings.admit) return refusal
  const submission: Submission = { job: run.job, input: run.input, userId: run.userId, scope: run.scope }
  const text = JSON.stringify(submission)
  if (admitAnswer?.submission !== text) throw new AdmitNeeded(text)
  return admitAnswer.refusal
}

/** Like `checkDoor`, but throws the refusal. */
export function* passDoor(
  turn: Turn,
  run: StoredRun,
  workflow: StoredWorkflow | undefined,
  admitAnswer: AdmitAnswer | undefined,
): Operation {
  const refusal = yield* checkDoor(turn, run, workflow, admitAnswer)
  if (refusal) throw new HeartError(refusal.code, refusal.message)
}
