import { AsyncResource } from 'node:async_hooks'

/** The names of the symbols under which Node copies the current `AsyncLocalStorage` values to a new resource. */
const INHERITED = ['kResourceStore', 'context_frame']

/**
 * An async context with no `AsyncLocalStorage` values. Node has no public way to make one, and this module may be loaded
 * during some tenant's request, so the values that it inherits are removed by hand.
 */
const empty = new AsyncResource('Heart')
for (const key of Object.getOwnPropertySymbols(empty)) {
  if (INHERITED.includes(key.description ?? '')) Reflect.set(empty, key, undefined)
}

/**
 * Calls a function in a new async context, in which every `AsyncLocalStorage` is empty. What the function sets with
 * `enterWith` stays in that context. Heart calls all application code this way, so that no tenant sees another's values.
 */
export function inCleanContext<Result>(call: () => Result): Result {
  return empty.runInAsyncScope(() => new AsyncResource('Heart').runInAsyncScope(call))
}
