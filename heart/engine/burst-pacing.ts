import { MAX_BATCH } from '../../events/contract/limits.ts'
import type { Turn } from '../transaction/turn.ts'

/**
 * How many heartbeats a turn fires when few runs are being polled for.
 * The limit leaves time for requests and leases.
 */
const FIRES_PER_TURN = 500
/** Pacing is off when workers take fewer runs than this at a time. Turns that small would cost more than they save. */
const MIN_RUNS_TO_PACE = 64
/** How long to wait for the next poll, in ms per run that was just leased. */
const POLL_TIMEOUT_PER_RUN = 0.25

/**
 * Fires a burst of due heartbeats at the rate at which workers poll for runs. That saves work: a run that is fired and
 * leased in one turn is written once instead of twice, and never read back. If the workers fall behind, firing goes on
 * without them.
 */
export class BurstPacing {
  #leased = 0
  #leasedFromStore = 0

  /**
   * How many heartbeats to fire when workers are polling for `wanted` runs. Runs that are already in the store are
   * leased first, so the limit is lowered by the number of those that the last turn leased.
   */
  fireLimit(wanted: number): number {
    if (wanted < MIN_RUNS_TO_PACE) return FIRES_PER_TURN
    return Math.min(MAX_BATCH, Math.max(MIN_RUNS_TO_PACE, wanted - this.#leasedFromStore))
  }

  /** How long the rest of a burst waits for the next poll before it is fired anyway. 0 means no wait. */
  get pollTimeout(): number {
    return this.#leased < MIN_RUNS_TO_PACE ? 0 : Math.ceil(this.#leased * POLL_TIMEOUT_PER_RUN)
  }

  note({ jobEvents }: Turn): void {
    const leased = jobEvents.filter(({ event }) => event.type === 'JobStarted')
    this.#leased = leased.length
    this.#leasedFromStore = leased.filter(({ run }) => run.position !== undefined).length
  }
}
