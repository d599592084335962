/** Time and chance, handed in so that tests and the simulation can own them. */
export interface Clock {
  /** Wall time in ms. It may step either way. */
  now(): number
  /** Calls back after a delay, whatever the wall time does meanwhile. Returns the way to cancel. */
  after(delay: number, callback: () => void): () => void
  /** Calls back once the input that is already waiting has been read. */
  soon(callback: () => void): void
  random(): number
}

/** Node fires a longer timeout at once. */
const LONGEST_TIMEOUT = 2 ** 31 - 1

// Taken at load, so that an application's fake timers do not stop the Heart in its tests.
const { setTimeout, clearTimeout, setImmediate } = globalThis

export const systemClock: Clock = {
  now: () => Date.now(),
  after(delay, callback) {
    let timer: NodeJS.Timeout
    const wait = (left: number): void => {
      timer =
        left > LONGEST_TIMEOUT ? setTimeout(wait, LONGEST_TIMEOUT, left - LONGEST_TIMEOUT) : setTimeout(callback, left)
    }
    wait(delay)
    return () => clearTimeout(timer)
  },
  soon: (callback) => void setImmediate(callback),
  random: Math.random,
}

/** Resolves after the delay, or as soon as the signal aborts. */
export function sleep(clock: Clock, delay: number, signal?: AbortSignal): Promise<void> {
  return new Promise((resolve) => {
    if (signal?.aborted) return resolve()
    const wake = (): void => {
      cancel()
      signal?.removeEventListener('abort', wake)
      resolve()
    }
    const cancel = clock.after(delay, wake)
    signal?.addEventListener('abort', wake)
  })
}

/** Whether the promise settles within the delay. Its rejection passes through. */
export function within(clock: Clock, delay: number, promise: Promise<unknown>): Promise<boolean> {
  return new Promise((resolve, reject) => {
    const cancel = clock.after(delay, () => resolve(false))
    promise.then(() => resolve(true), reject).finally(cancel)
  })
}
