import { MAX_BATCH } from '../../events/contract/limits.ts'
import type { Turn } from '../transaction/turn.ts'

/** The most heartbeats that a turn fires unasked, so that requests and leases are served in between. */
const FIRES_PER_TURN = 500
/** Fewer runs than this are not worth a turn of their own. */
const MIN_RUNS_TO_PACE = 64
/** How long a burst waits for its workers, in ms for each run that they were just given. */
const POLL_TIMEOUT_PER_RUN = 0.25

/**
 * Fires a burst in step with workers that keep up with it. A run that is leased in the commit that fires it
 * is written once instead of twice, and never read back. Workers that fall behind are not waited for.
 */
export class BurstPacing {
  #leased = 0
  #leasedFromStore = 0

  /** How many to fire when workers ask for so many runs. Those that were fired ahead go first, and leave less room. */
  fireLimit(wanted: number): number {
    if (wanted < MIN_RUNS_TO_PACE) return FIRES_PER_TURN
    return Math.min(MAX_BATCH, Math.max(MIN_RUNS_TO_PACE, wanted - this.#leasedFromStore))
  }

  /** How long the rest of a burst waits for the next poll. */
  get pollTimeout(): number {
    return this.#leased < MIN_RUNS_TO_PACE ? 0 : Math.ceil(this.#leased * POLL_TIMEOUT_PER_RUN)
  }

  note({ jobEvents }: Turn): void {
    const leased = jobEvents.filter(({ event }) => event.type === 'JobStarted')
    this.#leased = leased.length
    this.#leasedFromStore = leased.filter(({ run }) => run.position !== undefined).length
  }
}
