import { inspect } from 'node:util'
import { z } from 'zod'

export const errorCode = z.enum([
  'VALIDATION_FAILED',
  'NOT_ORCHESTRATOR',
  'SCOPE_MISMATCH',
  'FORBIDDEN',
  'UNKNOWN_JOB',
  'NOT_FOUND',
  'LEASE_LOST',
  'NOT_STARTED',
  'HEART_UNAVAILABLE',
  'STORE_FAILED',
  'LIMIT_EXCEEDED',
  'BUDGET_EXHAUSTED',
])
export type ErrorCode = z.output<typeof errorCode>

/** A `HeartError` as plain data, for replies and events. */
export const failure = z.object({ code: errorCode, message: z.string() })
export type Failure = z.output<typeof failure>

/** The error that Heart throws for every refusal. `code` is for programs, and `message` names the cause and the fix. */
export class HeartError extends Error {
  override readonly name: string = 'HeartError'
  readonly code: ErrorCode

  constructor(code: ErrorCode, message: string, options?: ErrorOptions) {
    super(message, options)
    this.code = code
  }
}

/** Thrown by a job to fail its run at once, with no retry. */
export class PermanentError extends Error {
  override readonly name: string = 'PermanentError'
}

export function failureOf({ code, message }: Failure): Failure {
  return { code, message }
}

export function hasCode(error: unknown, ...codes: ErrorCode[]): error is HeartError {
  return error instanceof HeartError && codes.includes(error.code)
}

/** The text of anything that was thrown. */
export function messageOf(thrown: unknown): string {
  if (thrown instanceof AggregateError && !thrown.message) return thrown.errors.map(messageOf).join('; ')
  if (thrown instanceof Error) return String(thrown.message)
  return typeof thrown === 'string' ? thrown : inspect(thrown)
}

export function shorten(text: string, length: number): string {
  return text.length > length ? `${text.slice(0, length)}…` : text
}

/** Prepares a user's text for an error or log message: quoted, escaped and shortened. */
export function quote(text: string): string {
  return JSON.stringify(shorten(text, 300))
}

/**
 * Parses a value with a schema, or throws a `HeartError` that names each invalid field.
 * `what` names the value. Where that text is costly to build, pass a function.
 */
export function validate<Schema extends z.ZodType>(
  schema: Schema,
  value: unknown,
  what: string | (() => string),
): z.output<Schema> {
  const result = schema.safeParse(value)
  if (result.success) return result.data
  const issues = result.error.issues.slice(0, 5).flatMap(closestBranchIssues)
  const pastLimit = issues.some((issue) => issue.code === 'custom' && issue.params?.limit)
  const causes = issues.map(({ path, message }) =>
    path.length ? `${path.map(String).join('.')}: ${message}` : message,
  )
  throw new HeartError(
    pastLimit ? 'LIMIT_EXCEEDED' : 'VALIDATION_FAILED',
    `Invalid ${typeof what === 'string' ? what : what()}. ${shorten(causes.join('; '), 1000)}`,
  )
}

/** When a value matches no branch of a union, reports the branch with the fewest issues: the one most likely meant. */
function closestBranchIssues(issue: z.core.$ZodIssue): z.core.$ZodIssue[] {
  if (issue.code !== 'invalid_union') return [issue]
  const [closest] = issue.errors.toSorted((a, b) => a.length - b.length)
  return closest?.slice(0, 5).map((inner) => ({ ...inner, path: [...issue.path, ...inner.path] })) ?? [issue]
}
