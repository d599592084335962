import type { RetryPolicy } from '../../events/contract/plan.ts'
import { DAY, millis, SECOND } from '../../events/contract/time.ts'
import { fractionOf } from '../../events/runtime/ids.ts'

const ATTEMPTS = 10
const BACKOFF = 10 * SECOND

/**
 * How long to wait after `attempts` failed attempts, or `undefined` if no attempt is left. The delay doubles each time,
 * up to `maxBackoff`. It is then shortened by `share`, from 0 to 1, of what `jitter` allows.
 *
 * A recurrence's run gets one attempt unless its job has a policy, since the next occurrence is its retry.
 */
export function retryDelay(
  policy: RetryPolicy | undefined,
  attempts: number,
  recurring: boolean,
  share: number,
): number | undefined {
  if (attempts >= (policy?.attempts ?? (recurring && !policy ? 1 : ATTEMPTS))) return undefined
  const first = millis(policy?.backoff ?? BACKOFF)
  const longest = millis(policy?.maxBackoff ?? Math.max(first, DAY))
  const delay = Math.min(first * 2 ** Math.min(attempts - 1, 64), longest)
  return delay - Math.floor(delay * (policy?.jitter ?? 0) * share)
}

/**
 * The random `share` for one wait of the run or heartbeat `id`. It is a hash, so it differs between runs and between
 * attempts, but not when a turn is retried or a simulation is replayed.
 */
export function jitterShare(id: string, attempts: number): number {
  return fractionOf(`${attempts}/${id}`)
}
