import { errorCode, HeartError, PermanentError, quote, shorten } from '../../events/contract/errors.ts'
import type { StepError, StepRecord } from '../../events/contract/journal.ts'
import { isInstance } from '../../events/runtime/package-copies.ts'
import { failureFrom } from '../definition/run-error.ts'

const NAME_LENGTH = 100

/** What to save of a value that a step threw. Other properties are left out, since they often hold secrets. */
export function stepErrorOf(thrown: unknown): StepError {
  const { message, stack } = failureFrom(thrown).error
  const { name, code } = thrown instanceof Error ? (thrown as Error & { code?: unknown }) : Object()
  return {
    message,
    stack,
    name: typeof name === 'string' ? shorten(name, NAME_LENGTH) : undefined,
    code: typeof code === 'string' ? shorten(code, NAME_LENGTH) : Number.isFinite(code) ? code : undefined,
    permanent: isInstance(thrown, PermanentError, 'PermanentError') || undefined,
  }
}

/** The error that a replay throws in place of the original. Only Heart's own classes can be restored. */
export function revived({ message, permanent, ...fields }: StepError): Error {
  const code = fields.name === 'HeartError' ? errorCode.safeParse(fields.code).data : undefined
  const error = code ? new HeartError(code, message) : new (permanent ? PermanentError : Error)(message)
  return Object.assign(error, Object.fromEntries(Object.entries(fields).filter(([, value]) => value !== undefined)))
}

// The mistakes that fail a run at once. Each message says how to mend the handler.

const CALLS: Record<StepRecord['kind'], string> = { step: 'step', sleep: 'sleep', message: 'receive', child: 'call' }
const THEN_RETRY = 'Then retry the run: what it has saved is kept.'

type Named = Pick<StepRecord, 'kind' | 'name'>

export function described({ kind, name }: Named): string {
  return `${CALLS[kind]} ${quote(name)}`
}

export function insideAStep(inner: Named, outer: string): HeartError {
  const message = `The ${described(inner)} is inside step ${quote(outer)}. A saved step does not run again, so a replay would never reach it. Move it out of that step. ${THEN_RETRY}`
  return new HeartError('VALIDATION_FAILED', message)
}

export function nameInFlight(second: Named): HeartError {
  const message = `The ${described(second)} began while another of that name was still in flight, so a replay could mix them up. Await the first, or give each its own name, such as \`\${name} \${index}\`. ${THEN_RETRY}`
  return new HeartError('VALIDATION_FAILED', message)
}

export function kindChanged(now: Named, before: Named): HeartError {
  const message = `The handler has ${described(now)}, but this run has saved that name as a ${CALLS[before.kind]}. Give the new one a name of its own. ${THEN_RETRY}`
  return new HeartError('VALIDATION_FAILED', message)
}

export function waitInMiddleware(): HeartError {
  const message = `A middleware began a wait before it called \`next\`, and only a handler can wait. Move the wait into the handler. ${THEN_RETRY}`
  return new HeartError('VALIDATION_FAILED', message)
}

export function tooManyRequests(): HeartError {
  const message = `The run made more requests outside its steps than it can remember for a replay. Make them inside a step. ${THEN_RETRY}`
  return new HeartError('LIMIT_EXCEEDED', message)
}

export const WENT_ON =
  'A handler awaited something outside a step while a wait was open, and was dropped as if it were waiting. Put that work in a step'
