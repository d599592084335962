import { SECOND } from '../../events/contract/time.ts'
import type { Clock } from '../../events/runtime/clock.ts'

const SHORTEST_DELAY = 20
/** The delay between two looks, as a share of the time since the latest write. */
const DELAY_SHARE = 1 / 20
/** The relay looks this often by itself. */
const LONGEST_DELAY = SECOND

/**
 * Has the relay look for committed rows where no notification can tell it to. Most transactions commit soon after they
 * write, so it looks often at first and then ever more rarely. A server that writes nothing pays nothing.
 */
export class CommitPoller {
  readonly #clock: Clock
  readonly #look: () => void
  #sinceWrite = 0
  #delay = Number.POSITIVE_INFINITY
  #cancelTimer = (): void => {}

  constructor(clock: Clock, look: () => void) {
    this.#clock = clock
    this.#look = look
  }

  expectCommit(): void {
    this.#sinceWrite = 0
    // Keep a look that is about to happen, or a steady stream of writes would put it off for ever.
    if (this.#delay > SHORTEST_DELAY) this.#planLook()
  }

  stop(): void {
    this.#cancelTimer()
  }

  #planLook(): void {
    this.#cancelTimer()
    this.#delay = Math.max(SHORTEST_DELAY, this.#sinceWrite * DELAY_SHARE)
    if (this.#delay >= LONGEST_DELAY) return
    this.#cancelTimer = this.#clock.after(this.#delay, () => {
      this.#sinceWrite += this.#delay
      this.#planLook()
      this.#look()
    })
  }
}
