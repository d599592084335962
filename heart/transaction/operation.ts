import type { Awaitable } from '../../store/store.ts'

/**
 * Work inside a transaction. It is written once, with `yield*` where `await` would stand,
 * and runs without a pause on a synchronous store, such as SQLite, and with pauses on an asynchronous one.
 */
export type Step<Result = void> = Generator<Promise<unknown>, Result, unknown>

/** A step with nothing to do. It costs less than a new one, and most turns need few of the reads that they might. */
export const NO_STEP: Step = (function* () {})()

/** The result of one of a transaction's methods. */
export function* resultOf<Result>(value: Awaitable<Result>): Step<Result> {
  return (value instanceof Promise ? yield value : value) as Result
}

export function perform<Result>(step: Step<Result>, state = step.next()): Awaitable<Result> {
  if (state.done) return state.value
  return state.value.then(
    (value) => perform(step, step.next(value)),
    (error: unknown) => perform(step, step.throw(error)),
  )
}

/** Takes steps side by side, so that their reads share one trip to the store. None may need another's result. */
export function* together(...steps: Step[]): Step {
  const waiting: Promise<void>[] = []
  for (const step of steps) {
    const result = step === NO_STEP ? undefined : perform(step)
    if (!result) continue
    // A later step may throw before this one is waited for.
    result.catch(() => {})
    waiting.push(result)
  }
  if (waiting.length) yield Promise.all(waiting)
}
