import type { Awaitable } from '../../store/store.ts'

/**
 * Work inside a transaction. It is written once, with `yield*` where `await` would stand,
 * and runs without a pause on a synchronous store, such as SQLite, and with pauses on an asynchronous one.
 */
export type Operation<Result = void> = Generator<Promise<unknown>, Result, unknown>

/** A operation with nothing to do. It costs less than a new one, and most turns need few of the reads that they might. */
export const NO_OPERATION: Operation = (function* () {})()

/** The result of one of a transaction's methods. */
export function* resultOf<Result>(value: Awaitable<Result>): Operation<Result> {
  return (value instanceof Promise ? yield value : value) as Result
}

export function perform<Result>(operation: Operation<Result>, state = operation.next()): Awaitable<Result> {
  if (state.done) return state.value
  return state.value.then(
    (value) => perform(operation, operation.next(value)),
    (error: unknown) => perform(operation, operation.throw(error)),
  )
}

/** Takes operations side by side, so that their reads share one trip to the store. None may need another's result. */
export function* together(...operations: Operation[]): Operation {
  const waiting: Promise<void>[] = []
  for (const operation of operations) {
    const result = operation === NO_OPERATION ? undefined : perform(operation)
    if (!result) continue
    // A later operation may throw before this one is waited for.
    result.catch(() => {})
    waiting.push(result)
  }
  if (waiting.length) yield Promise.all(waiting)
}
