import type { ErrorCode, Failure } from '../events/contract/errors.ts'

const STATUS: Record<ErrorCode, number> = {
  VALIDATION_FAILED: 400,
  NOT_ORCHESTRATOR: 403,
  SCOPE_MISMATCH: 403,
  FORBIDDEN: 403,
  NOT_FOUND: 404,
  UNKNOWN_JOB: 409,
  LEASE_LOST: 409,
  BUDGET_EXHAUSTED: 409,
  LIMIT_EXCEEDED: 413,
  NOT_STARTED: 503,
  HEART_UNAVAILABLE: 503,
  STORE_FAILED: 503,
}

/** Turns an error into an HTTP response, with the same `{ ok: false, error }` body as a refusal on the bus. */
export function refusal({ code, message }: Failure, status = STATUS[code], headers = {}): Response {
  return Response.json({ ok: false, error: { code, message } }, { status, headers })
}
