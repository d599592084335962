import { z } from 'zod'
import { HeartError, validate } from '../../events/contract/errors.ts'
import { holdScope } from '../../events/contract/records.ts'
import { settle } from '../../events/contract/requests.ts'
import { type Duration, duration, type Instant, instant } from '../../events/contract/time.ts'
import { isInstance } from '../../events/runtime/package-copies.ts'

export interface RetryAfterOptions {
  /** Until the run is due again, also start no other run of its key (see the job's `per`), or of its whole job. */
  hold?: 'key' | 'job'
}

/** When a run is due again and what waits with it, as a `settle` request says it. */
export type Retry = NonNullable<z.output<typeof settle>['retry']>

const asInstant = z.object({ when: instant })
const asDuration = z.object({ when: duration })
const retryAfterOptions = z.strictObject({ hold: holdScope.optional() })

/**
 * Thrown by a job to have its run executed again later, as when a provider says to come back in 30 s.
 * That uses no attempt, and is not a failure.
 */
export class RetryAfter extends Error {
  override readonly name: string = 'RetryAfter'
  /**
   * Other copies of the package read this field, so never change it.
   * @internal
   */
  readonly retry: Retry

  /** `when` is a duration or an instant. An instant that has passed means now. */
  constructor(when: Duration | Instant, options: RetryAfterOptions = {}) {
    const start = startOf(when)
    super(`The run asked to be executed again ${start.runAt ? `at ${start.runAt}` : `after ${inWords(start.after)}`}.`)
    this.retry = { ...start, ...validate(retryAfterOptions, options, 'RetryAfter options') }
  }
}

function inWords(length: Duration | undefined): string {
  return typeof length === 'number' ? `${length} ms` : String(length)
}

function startOf(when: unknown): Retry {
  const isInstant = when instanceof Date || (typeof when === 'string' && /^\s*\d{4}-/.test(when))
  if (isInstant) return { runAt: validate(asInstant, { when }, 'instant for RetryAfter').when }
  if (typeof when === 'number' || typeof when === 'string')
    return { after: validate(asDuration, { when }, 'duration for RetryAfter, which also takes a Date').when }
  throw new HeartError(
    'VALIDATION_FAILED',
    'RetryAfter takes a duration, such as "30s", or an instant, such as a Date.',
  )
}

/** What a thrown `RetryAfter` asks for. An application's own error of that name asks for nothing. */
export function retryAskedBy(thrown: unknown): Retry | undefined {
  return isInstance(thrown, RetryAfter, 'RetryAfter') ? settle.shape.retry.safeParse(thrown.retry).data : undefined
}
