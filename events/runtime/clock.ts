/** The source of time and randomness. It is passed in, so that tests and the simulation can control both. */
export interface Clock {
  /** Wall time in ms. It may jump forwards or backwards. */
  now(): number
  /** Calls back after a delay, even if the wall time jumps meanwhile. Returns a function that cancels the call. */
  after(delay: number, callback: () => void): () => void
  /** Calls back once the I/O that is already waiting has been handled, like `setImmediate`. */
  soon(callback: () => void): void
  random(): number
}

/** The longest delay that `setTimeout` accepts. Node fires a longer one at once. */
const LONGEST_TIMEOUT = 2 ** 31 - 1

// Captured when this module loads, so that fake timers in an application's tests do not stop the Heart.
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

/** Resolves to true if the promise resolves within the delay, and to false if not. Rejects if the promise does. */
export function within(clock: Clock, delay: number, promise: Promise<unknown>): Promise<boolean> {
  return new Promise((resolve, reject) => {
    const cancel = clock.after(delay, () => resolve(false))
    promise.then(() => resolve(true), reject).finally(cancel)
  })
}

/** Resolves once the I/O that is already waiting has been handled. */
export function afterPendingIo(clock: Clock): Promise<void> {
  return new Promise((resolve) => clock.soon(resolve))
}
