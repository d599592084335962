import { SECOND } from '../events/contract/time.ts'
import { type Clock, sleep } from '../events/runtime/clock.ts'
import type { Logger } from '../events/runtime/logger.ts'
import type { HeartService } from '../heart/heart-service.ts'

const CHECK_EVERY = 2 * SECOND

/**
 * Job events are not stored, so without NATS they only reach the process whose Heart handled the run. This warns once
 * when another Heart uses the store. It resolves after the first check, and goes on checking until `signal` aborts.
 */
export async function warnOfOtherHearts(
  heart: HeartService,
  { clock, logger, signal }: { clock: Clock; logger: Logger; signal: AbortSignal },
): Promise<void> {
  if (await heart.sharesStore().catch(() => false)) {
    return logger.warn(
      "Another Heart uses this store, and a subscription does not hear the job events of that Heart's runs. Give every Heart the `nats` option, or read runs with `getRun` and `listRuns`",
    )
  }
  void sleep(clock, CHECK_EVERY, signal).then(() => {
    if (!signal.aborted) void warnOfOtherHearts(heart, { clock, logger, signal })
  })
}
