import { systemClock } from '../events/runtime/clock.ts'

/**
 * Calls `action` in a moment, tells it whether the caller awaits the result, and gives its result. This is for an action
 * that would wait for its own caller to return.
 *
 * `await` calls the `then` of a subclass of Promise in a later microtask. Code that only chains a callback, as in
 * `stop().then(exit)`, calls it at once. That is how the two are told apart.
 */
export function watchForAwait(action: (isAwaited: boolean) => Promise<void>): Promise<void> {
  let isCallOver = false
  let isAwaited = false
  class Watched<Value> extends Promise<Value> {
    // biome-ignore lint/suspicious/noThenProperty: this is a real promise
    override then<Fulfilled = Value, Rejected = never>(
      onFulfilled?: ((value: Value) => Fulfilled | PromiseLike<Fulfilled>) | null,
      onRejected?: ((reason: unknown) => Rejected | PromiseLike<Rejected>) | null,
    ): Promise<Fulfilled | Rejected> {
      isAwaited ||= isCallOver
      return super.then(onFulfilled, onRejected)
    }
  }
  void Promise.resolve().then(() => {
    isCallOver = true
  })
  return new Watched((resolve, reject) => {
    systemClock.soon(() => action(isAwaited).then(resolve, reject))
  })
}
