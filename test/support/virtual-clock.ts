import type { Clock } from '../../events/runtime/clock.ts'

interface Timer {
  at: number
  callback(): void
}

/** A clock that moves only when told to. Timers count elapsed time, so `setWallTime` does not affect them. */
export class VirtualClock implements Clock {
  /** How many `soon` callbacks have yet to run. */
  pending = 0
  #elapsed = 0
  #wallOffset: number
  #timers: Timer[] = []
  #seed: number

  constructor(start: string | number | Date, seed = 1) {
    this.#wallOffset = new Date(start).getTime()
    this.#seed = seed
  }

  now(): number {
    return this.#wallOffset + this.#elapsed
  }

  after(delay: number, callback: () => void): () => void {
    const timer = { at: this.#elapsed + Math.max(1, Math.ceil(delay)), callback }
    this.#timers.splice(this.#timers.findLastIndex(({ at }) => at <= timer.at) + 1, 0, timer)
    return () => {
      const index = this.#timers.lastIndexOf(timer)
      if (index >= 0) this.#timers.splice(index, 1)
    }
  }

  soon(callback: () => void): void {
    this.pending++
    setImmediate(() => {
      this.pending--
      callback()
    })
  }

  /** Repeatable random numbers, from a linear congruential generator. */
  random(): number {
    this.#seed = (this.#seed * 48271 + 1) % 2147483647
    return this.#seed / 2147483647
  }

  /** Makes the wall time jump, as after a suspend or an NTP correction. No timer fires or moves. */
  setWallTime(time: string | number | Date): void {
    this.#wallOffset = new Date(time).getTime() - this.#elapsed
  }

  /** Lets time pass and fires timers in order. Awaits `settle` after each group of timers that are due together. */
  async advance(by: number, settle: () => Promise<void>): Promise<void> {
    const end = this.#elapsed + by
    await settle()
    while (this.#timers[0] && this.#timers[0].at <= end) {
      this.#elapsed = this.#timers[0].at
      while (this.#timers[0]?.at === this.#elapsed) this.#timers.shift()?.callback()
      await settle()
    }
    this.#elapsed = end
  }
}
