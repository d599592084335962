import type { HeartError } from '../../events/contract/errors.ts'
import { SECOND } from '../../events/contract/time.ts'
import type { Clock } from '../../events/runtime/clock.ts'
import type { Logger } from '../../events/runtime/logger.ts'

const LOG_EVERY = 10 * SECOND

/** Tracks whether commits succeed. It logs an outage of the store every 10 s while it lasts, and once when it ends. */
export class StoreHealth {
  readonly #clock: Clock
  readonly #logger: Logger
  #failure: HeartError | undefined
  #loggedAt = Number.NEGATIVE_INFINITY

  constructor(clock: Clock, logger: Logger) {
    this.#clock = clock
    this.#logger = logger
  }

  /** Why the latest turn failed to commit, or `undefined` while the store works. */
  get failure(): HeartError | undefined {
    return this.#failure
  }

  noteFailure(error: HeartError): void {
    const now = this.#clock.now()
    if (Math.abs(now - this.#loggedAt) >= LOG_EVERY) {
      this.#logger.error({ err: error }, 'The store failed; nothing is lost, and the Heart keeps trying')
      this.#loggedAt = now
    }
    this.#failure = error
  }

  /**
   * Called after a commit, to mark the store as working again. `failureAtStart` is `failure` as it was when the turn
   * began. If another failure has come since then, the commit does not show that the store works, and nothing changes.
   */
  noteCommit(failureAtStart: HeartError | undefined): void {
    if (!failureAtStart || failureAtStart !== this.#failure) return
    this.#failure = undefined
    this.#loggedAt = Number.NEGATIVE_INFINITY
    this.#logger.info('The store works again')
  }
}
