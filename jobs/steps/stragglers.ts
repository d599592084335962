import type { Clock } from '../../events/runtime/clock.ts'

/** Added to a measured time, since the same work can take longer when it is done again. */
const MARGIN = 1000

/**
 * A handler may await something that is no step while one of its waits is open, such as a database call after a
 * `Promise.race`. That looks like waiting, so it is dropped. It shows by going on afterwards. The journal then notes the
 * place, and the run executes again, this time with a delay before the drop.
 *
 * A place is the number of steps and waits that the handler has asked for.
 */
export class Stragglers {
  /** The handler has gone on since it was dropped. */
  hasGoneOn = false
  readonly #clock: Clock
  readonly #delays = new Map<number, number>()
  #place = 0
  #quietSince: number
  #cancelDrop: (() => void) | undefined
  #isDelayOver = false

  constructor(clock: Clock) {
    this.#clock = clock
    this.#quietSince = clock.now()
  }

  /** Takes a note from the journal. */
  add(place: number, delay: number): void {
    this.#delays.set(place, delay)
  }

  /** The handler has asked for a step or wait, or has been given an answer. */
  noteActivity(kind: 'asked' | 'answered'): void {
    if (kind === 'asked') this.#place++
    this.#quietSince = this.#clock.now()
    this.#isDelayOver = false
    this.stop()
  }

  /** Whether the handler may be dropped now. If not, `lookAgain` is called when it may. */
  allowsDrop(lookAgain: () => void): boolean {
    const delay = this.#delays.get(this.#place)
    if (delay === undefined || this.#isDelayOver) return true
    this.#cancelDrop ??= this.#clock.after(delay, () => {
      this.#isDelayOver = true
      lookAgain()
    })
    return false
  }

  /**
   * Returns the note for a dropped handler that has just gone on. The delay doubles with each note,
   * up to half the job's `timeout`. So a timer that was left running causes few.
   */
  noteGoingOn(timeout: number): { place: number; delay: number } | undefined {
    this.hasGoneOn = true
    const before = this.#delays.get(this.#place) ?? 0
    const taken = Math.max(this.#clock.now() - this.#quietSince, before)
    const delay = Math.min(Math.ceil(2 * taken) + MARGIN, Math.floor(timeout / 2))
    return delay > before ? { place: this.#place, delay } : undefined
  }

  stop(): void {
    this.#cancelDrop?.()
    this.#cancelDrop = undefined
  }
}
