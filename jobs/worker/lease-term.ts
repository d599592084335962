import type { Clock } from '../../events/runtime/clock.ts'

/**
 * A term runs out after these two shares of the lease, one after the other. The tenth that is left lets aborted handlers
 * stop before the Heart gives their runs away. The second timer only starts when the first has fired, so that a process
 * which was blocked or suspended can ask the Heart before it aborts anything.
 */
const FIRST_SHARE = 0.8
const SECOND_SHARE = 0.1

/** A run under a lease, as a term sees it. */
export interface Leaseholder {
  /** Called when the holder's latest term has run out. */
  doubtLease(): void
}

/**
 * The time for which a worker can be sure of the leases that one poll or renewal obtains. It begins when the request is
 * sent, because the Heart cannot have started those leases any earlier.
 */
export class LeaseTerm {
  /** Counts a worker's terms in the order of their start. */
  readonly serial: number
  isOver = false
  readonly #clock: Clock
  readonly #lease: number
  readonly #startedAt: number
  readonly #holders = new Set<Leaseholder>()
  #isRequestOpen = true
  #cancelTimer: () => void

  constructor(clock: Clock, lease: number, serial: number) {
    this.serial = serial
    this.#clock = clock
    this.#lease = lease
    this.#startedAt = clock.now()
    this.#cancelTimer = clock.after(lease * FIRST_SHARE, () => {
      this.#cancelTimer = clock.after(lease * SECOND_SHARE, () => {
        this.isOver = true
        for (const holder of this.#holders) holder.doubtLease()
      })
    })
  }

  /** The share of the lease that has passed. It reads the time, since no timer fires while a handler blocks. */
  get shareUsed(): number {
    return this.isOver ? 1 : Math.abs(this.#clock.now() - this.#startedAt) / this.#lease
  }

  get isNearlyOver(): boolean {
    return this.shareUsed >= FIRST_SHARE
  }

  add(holder: Leaseholder): void {
    this.#holders.add(holder)
  }

  remove(holder: Leaseholder): void {
    this.#holders.delete(holder)
    this.#stopIfUnused()
  }

  /** The request has been answered or has failed, so no more holders will be added. */
  closeRequest(): void {
    this.#isRequestOpen = false
    this.#stopIfUnused()
  }

  #stopIfUnused(): void {
    if (!this.#isRequestOpen && !this.#holders.size) this.#cancelTimer()
  }
}
