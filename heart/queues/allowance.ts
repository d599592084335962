import type { Rate } from '../../events/contract/plan.ts'
import { millis } from '../../events/contract/time.ts'
import type { Usage } from '../records/queue-state.ts'
import { addStart, belowLimitAt, countStarts, gapFor, postponeStart, recentStarts } from './start-log.ts'

export interface Limits {
  paused?: boolean | undefined
  concurrency?: number | undefined
  rate?: Rate | undefined
}

/** Why no run may start. `until` is when that ends, if it ends by itself. */
export interface Obstacle {
  reason: 'pause' | 'hold' | 'concurrency' | 'rate'
  until?: number | undefined
}

/** How many runs a job or a key may start at one moment, and if none, why. It updates the `usage` that it is given. */
export class Allowance {
  readonly #usage: Usage
  readonly #now: number
  readonly #isPaused: boolean
  readonly #concurrency: number
  readonly #rateLimit: number
  readonly #every: number

  constructor(usage: Usage, { paused, concurrency, rate }: Limits, now: number) {
    this.#usage = usage
    this.#now = now
    this.#isPaused = paused ?? false
    this.#concurrency = concurrency ?? Number.POSITIVE_INFINITY
    this.#rateLimit = rate?.limit ?? Number.POSITIVE_INFINITY
    this.#every = rate ? millis(rate.every) : 0
    usage.starts = rate && recentStarts(usage.starts ?? [], this.#every, now)
    if ((usage.heldUntil ?? now) <= now) usage.heldUntil = undefined
  }

  /** How many more runs may start. */
  get room(): number {
    const { running, starts, heldUntil } = this.#usage
    if (this.#isPaused || heldUntil !== undefined) return 0
    return Math.max(0, Math.min(this.#concurrency - running, this.#rateLimit - (starts ? countStarts(starts) : 0)))
  }

  /** Whether one more run may execute. That is all that matters to a run which has started already. */
  get hasFreeSlot(): boolean {
    return this.#usage.running < this.#concurrency
  }

  get obstacle(): Obstacle | undefined {
    const { starts, heldUntil } = this.#usage
    if (this.#isPaused) return { reason: 'pause' }
    if (heldUntil !== undefined) return { reason: 'hold', until: heldUntil }
    if (!this.hasFreeSlot) return { reason: 'concurrency' }
    const until = starts && belowLimitAt(starts, this.#rateLimit, this.#every)
    return until === undefined ? undefined : { reason: 'rate', until }
  }

  /** Until when the starts and the hold must be remembered. */
  get mattersUntil(): number {
    const { starts, heldUntil = this.#now } = this.#usage
    const lastStart = starts?.at(-1)?.[0]
    return Math.max(heldUntil, lastStart === undefined ? this.#now : Math.ceil(lastStart + this.#every))
  }

  /** When a run that is due at `dueAt` may start, or `undefined` if that depends on more than time. */
  startTime(dueAt: number): number | undefined {
    const { until } = this.obstacle ?? { until: dueAt }
    return until === undefined ? undefined : Math.max(dueAt, until)
  }

  countStart(): void {
    if (this.#usage.starts) addStart(this.#usage.starts, this.#now)
  }

  /** Counts the start of a run that was leased at `leasedAt` from now on, since only now is it known to have started. */
  confirmStart(leasedAt: number): void {
    const { starts } = this.#usage
    if (starts) postponeStart(starts, leasedAt, this.#now, this.#every, gapFor(this.#rateLimit, this.#every))
  }

  /** Lets nothing start before `until`. A longer hold is not shortened. */
  hold(until: number): void {
    if (until > (this.#usage.heldUntil ?? this.#now)) this.#usage.heldUntil = until
  }

  liftHold(): void {
    this.#usage.heldUntil = undefined
  }
}
