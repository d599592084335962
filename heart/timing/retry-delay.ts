import type { RetryPolicy } from '../../events/contract/plan.ts'
import { DAY, millis, SECOND } from '../../events/contract/time.ts'

const ATTEMPTS = 10
const BACKOFF = 10 * SECOND

/**
 * How long to wait after `attempts` failed attempts, or `undefined` if no attempt is left. The delay doubles each time,
 * up to a day. A recurrence's run gets one attempt unless its job has a policy, since the next occurrence is its retry.
 */
export function retryDelay(policy: RetryPolicy | undefined, attempts: number, recurring: boolean): number | undefined {
  if (attempts >= (policy?.attempts ?? (recurring && !policy ? 1 : ATTEMPTS))) return undefined
  const first = millis(policy?.backoff ?? BACKOFF)
  return Math.min(first * 2 ** Math.min(attempts - 1, 64), Math.max(first, DAY))
}
