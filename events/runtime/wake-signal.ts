import type { Clock } from './clock.ts'

/**
 * Lets one loop sleep until it is notified.
 * If `notify` is called while the loop is awake, its next `wait` returns at once.
 */
export class WakeSignal {
  readonly #clock: Clock
  #notified = false
  #wake: (() => void) | undefined

  constructor(clock: Clock) {
    this.#clock = clock
  }

  notify(): void {
    this.#notified = true
    this.#wake?.()
  }

  /** Resolves to true when notified, or to false once the delay has passed. */
  async wait(delay: number): Promise<boolean> {
    if (!this.#notified) {
      let cancel: (() => void) | undefined
      await new Promise<void>((resolve) => {
        this.#wake = resolve
        cancel = this.#clock.after(delay, resolve)
      })
      cancel?.()
    }
    const notified = this.#notified
    this.#notified = false
    this.#wake = undefined
    return notified
  }
}
