import { type Failure, HeartError, quote } from './errors.ts'
import { MAX_JOURNAL_BYTES, MAX_STEPS } from './limits.ts'

// The errors for requests that both sides check: the dispatcher before it sends a request or writes it to the outbox,
// and the Heart when the request arrives. Sharing the errors keeps the messages the same.
export function actingForAnother(userId: string, claimedUser: string): HeartError {
  return new HeartError(
    'FORBIDDEN',
    `A run of user ${quote(userId)} may not act for ${quote(claimedUser)}. Leave the user out: a run's requests inherit it. If this code does not belong to the run, wrap it in \`outsideRun\`.`,
  )
}

export function leaseLost(runId: string): HeartError {
  return new HeartError(
    'LEASE_LOST',
    `Run ${quote(runId)} no longer holds its lease, so it can write nothing. Stop when \`signal\` aborts, and await all requests before returning. If this code only began in that run, as a socket or a timer may, wrap it in \`outsideRun\`.`,
  )
}

export function runCancelled(runId: string): HeartError {
  return new HeartError(
    'FORBIDDEN',
    `Run ${quote(runId)} was cancelled, so it may ask for nothing more but \`spend\`. Stop when \`signal\` aborts.`,
  )
}

export function notOrchestrator(job: string, action: string): HeartError {
  return new HeartError(
    'NOT_ORCHESTRATOR',
    `Job ${quote(job)} may not ${action}. Only orchestrators submit work: set \`orchestrator: true\` on it.`,
  )
}

export function budgetFromRun(): HeartError {
  return new HeartError(
    'FORBIDDEN',
    "A run may not set a budget: its workflow's budget already covers all the work that it requests. Leave `budget` out.",
  )
}

export function cannotConverse(job: string): Failure {
  const message = `Job ${quote(job)} cannot continue a conversation. Leave \`conversationId\` out, or set \`conversational: true\` on it.`
  return { code: 'VALIDATION_FAILED', message }
}

export function onFailureRecurs(job: string, onFailure: string): HeartError {
  return new HeartError(
    'VALIDATION_FAILED',
    `Job ${quote(job)} has the recurring job ${quote(onFailure)} as its \`onFailure\`. Name a job that can be enqueued.`,
  )
}

export function onlyRecurs(job: string): Failure {
  const message = `Job ${quote(job)} is recurring, and runs only on its own schedule. Use triggerHeartbeat for an extra run.`
  return { code: 'VALIDATION_FAILED', message }
}

export function noSuchRun(id: string): HeartError {
  return new HeartError('NOT_FOUND', `There is no run ${quote(id)}. Look its id up in the list of runs.`)
}

export function tooManySteps(): HeartError {
  return new HeartError(
    'LIMIT_EXCEEDED',
    `A run has at most ${MAX_STEPS} steps and waits. Do more in each step, or hand the rest of the work to a new run.`,
  )
}

export function journalFull(runId: string): HeartError {
  return new HeartError(
    'LIMIT_EXCEEDED',
    `Run ${quote(runId)} would keep more than ${MAX_JOURNAL_BYTES / 2 ** 20} MiB of results and messages. Store large data elsewhere, and pass its key.`,
  )
}
