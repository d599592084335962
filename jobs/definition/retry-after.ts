import { z } from 'zod'
import { validate } from '../../events/contract/errors.ts'
import { holdScope } from '../../events/contract/records.ts'
import { settle } from '../../events/contract/requests.ts'
import type { Duration, Instant } from '../../events/contract/time.ts'
import { isInstance } from '../../events/runtime/package-copies.ts'
import { durationOrInstant } from './duration-or-instant.ts'

export interface RetryAfterOptions {
  /** Until the run is due again, also start no other run of its key (see the job's `per`), or of its whole job. */
  hold?: 'key' | 'job'
}

/** When a run is due again and what waits with it, as a `settle` request says it. */
export type Retry = NonNullable<z.output<typeof settle>['retry']>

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
    const start = durationOrInstant(when, 'RetryAfter')
    super(`The run asked to be executed again ${start.runAt ? `at ${start.runAt}` : `after ${inWords(start.after)}`}.`)
    this.retry = { ...start, ...validate(retryAfterOptions, options, 'RetryAfter options') }
  }
}

function inWords(length: Duration | undefined): string {
  return typeof length === 'number' ? `${length} ms` : String(length)
}

/** What a thrown `RetryAfter` asks for. An application's own error of that name asks for nothing. */
export function retryAskedBy(thrown: unknown): Retry | undefined {
  return isInstance(thrown, RetryAfter, 'RetryAfter') ? settle.shape.retry.safeParse(thrown.retry).data : undefined
}
