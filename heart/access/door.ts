import { type Failure, HeartError, quote } from '../../events/contract/errors.ts'
import { cannotConverse, onlyRecurs } from '../../events/contract/refusals.ts'
import type { Submission } from '../records/settings.ts'
import type { StoredJob, StoredRun, StoredWorkflow } from '../records/stored.ts'
import type { Step } from '../transaction/operation.ts'
import type { Turn } from '../transaction/turn.ts'
import { exhaustion } from './budgets.ts'

/** `unanswered` when `admit` threw or was silent, so that asking again may go otherwise. */
export type Refusal = Failure & { unanswered?: boolean }

/** What `admit` said, and of which submission. */
export interface Verdict {
  question: string
  refusal: Refusal | undefined
}

/**
 * Thrown by the door, before anything is written, when `admit` has yet to be asked.
 * It is asked outside any transaction, and the step is then taken again with its verdict.
 */
export class Question {
  /** The submission, as JSON. */
  readonly text: string

  constructor(text: string) {
    this.text = text
  }
}

function misfit(run: StoredRun, job: StoredJob | undefined): Failure | undefined {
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
  verdict: Verdict | undefined,
): Step<Refusal | undefined> {
  const counted = run.state === 'failed' && !run.refused
  const refusal =
    misfit(run, yield* turn.ledger.peek('jobs', run.job)) ??
    (counted ? exhaustion(workflow, 'cost') : exhaustion(workflow, 'runs', 'cost'))
  if (refusal || !turn.settings.admit) return refusal
  const submission: Submission = { job: run.job, input: run.input, userId: run.userId, scope: run.scope }
  const question = JSON.stringify(submission)
  if (verdict?.question !== question) throw new Question(question)
  return verdict.refusal
}

export function* pass(
  turn: Turn,
  run: StoredRun,
  workflow: StoredWorkflow | undefined,
  verdict: Verdict | undefined,
): Step {
  const refusal = yield* checkDoor(turn, run, workflow, verdict)
  if (refusal) throw new HeartError(refusal.code, refusal.message)
}
