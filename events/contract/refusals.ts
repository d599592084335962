import { type Failure, HeartError, quote } from './errors.ts'

// The errors for requests that both sides check: the dispatcher before it sends a request or writes it to the outbox,
// and the Heart when the request arrives. Sharing the errors keeps the messages the same.
export function actingForAnother(userId: string, claimedUser: string): HeartError {
  return new HeartError(
    'FORBIDDEN',
    `A run of user ${quote(userId)} may not act for ${quote(claimedUser)}. Leave the user out: a run's requests inherit it.`,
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

export function onlyRecurs(job: string): Failure {
  const message = `Job ${quote(job)} is recurring, and runs only on its own schedule. Use triggerHeartbeat for an extra run.`
  return { code: 'VALIDATION_FAILED', message }
}
