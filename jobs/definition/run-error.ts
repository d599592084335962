import { types } from 'node:util'
import { errorCode, HeartError, messageOf, PermanentError, shorten } from '../../events/contract/errors.ts'
import type { RunError } from '../../events/contract/records.ts'
import { isInstance } from '../../events/runtime/package-copies.ts'
import { type Retry, retryAskedBy } from './retry-after.ts'

const MESSAGE_LENGTH = 2000
const STACK_LENGTH = 4000
const MAX_CAUSES = 10
/** The most characters of one cause, and of the message at the top of a stack. */
const LINE_LENGTH = 300

export interface Failed {
  outcome: 'failed'
  error: RunError
  /** The run is not to be tried again. */
  permanent: boolean
}

/** How an attempt ends whose handler threw. It never throws, whatever it is given. */
export function endingFrom(thrown: unknown): Failed | { outcome: 'handed-back'; retry: Retry } {
  try {
    const retry = retryAskedBy(thrown)
    if (retry) return { outcome: 'handed-back', retry }
  } catch {
    // `failureFrom` has words for a value that cannot be read.
  }
  return failureFrom(thrown)
}

/** Describes what a handler threw, for the Heart to store. It never throws, whatever it is given. */
export function failureFrom(thrown: unknown): Failed {
  try {
    const code = isInstance(thrown, HeartError, 'HeartError') ? errorCode.safeParse(thrown.code).data : undefined
    const message = shorten(messageOf(thrown), MESSAGE_LENGTH)
    return {
      outcome: 'failed',
      error: { message, code, stack: stackOf(thrown), cause: causesOf(thrown) },
      permanent: isInstance(thrown, PermanentError, 'PermanentError') || code === 'BUDGET_EXHAUSTED',
    }
  } catch {
    return { outcome: 'failed', error: { message: 'The handler threw a value that cannot be read.' }, permanent: false }
  }
}

function isError(value: unknown): value is Error {
  return value instanceof Error || types.isNativeError(value)
}

/** A stack starts with the error's message. That part is shortened by itself, so that it leaves room for the frames. */
function stackOf(thrown: unknown): string | undefined {
  if (!isError(thrown) || typeof thrown.stack !== 'string') return undefined
  const { stack } = thrown
  const message = String(thrown.message)
  const messageEnd = stack.includes(message) ? stack.indexOf(message) + message.length : 0
  const frames = stack.indexOf('\n    at ', messageEnd)
  return shorten(frames < 0 ? stack : shorten(stack.slice(0, frames), LINE_LENGTH) + stack.slice(frames), STACK_LENGTH)
}

/** One line for each error that led to this one, nearest first. */
function causesOf(thrown: unknown): string | undefined {
  // Iterating a Set also visits what is added meanwhile, and visits nothing twice, so a circle of causes ends.
  const chain = new Set([thrown])
  for (const error of chain) {
    for (const cause of directCausesOf(error)) if (chain.size <= MAX_CAUSES) chain.add(cause)
  }
  return [...chain].slice(1).map(lineFor).join('\n') || undefined
}

/** An error's `cause`, and the `errors` of an `AggregateError`. */
function directCausesOf(error: unknown): unknown[] {
  const { cause, errors } = Object(error)
  const members: unknown[] = Array.isArray(errors) ? errors.slice(0, MAX_CAUSES) : []
  return [cause, ...members].filter((one) => one !== undefined && one !== null)
}

/** A cause's message and code. Its other properties are left out, since they often hold a request with its secrets. */
function lineFor(cause: unknown): string {
  if (Object(cause) !== cause) return shorten(String(cause), LINE_LENGTH)
  const { message, name, code } = Object(cause)
  const text: string = [message, isError(cause) && name].find((part) => part && typeof part === 'string') ?? 'An object'
  const hasCode = typeof code === 'string' || typeof code === 'number'
  return shorten(text, LINE_LENGTH) + (hasCode ? ` (${shorten(String(code), 50)})` : '')
}
