import type { RetryPolicy } from '../../events/contract/plan.ts'
import { DAY, millis, SECOND } from '../../events/contract/time.ts'

const ATTEMPTS = 10
const BACKOFF = 10 * SECOND

/**
 * How long to wait after so many failed attempts, or `undefined` when none is left.
 * Without a policy a recurrence's run has one attempt, since its next occurrence is the retry.
 */
export function retryDelay(policy: RetryPolicy | undefined, attempts: number, recurring: boolean): number | undefined {
  if (attempts >= (policy?.attempts ?? (recurring && !policy ? 1 : ATTEMPTS))) return undefined
  const first = millis(policy?.backoff ?? BACKOFF)
  return Math.min(first * 2 ** Math.min(attempts - 1, 64), Math.max(first, DAY))
}
