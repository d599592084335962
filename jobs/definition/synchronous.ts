import { promiseHooks } from 'node:v8'

/** Thrown by `synchronously` for a schema that needs to wait. */
export class AsynchronousSchema extends Error {
  constructor() {
    super('the schema is asynchronous')
  }
}

/**
 * Calls `parse`, and throws `AsynchronousSchema` if it returns a promise, or starts one and then throws.
 *
 * zod does the latter: it calls an async refinement, drops the promise, and throws. If that promise then rejected, the
 * process would exit. Only a promise hook can get hold of it. The hook costs under a microsecond.
 */
export function synchronously<Result>(parse: () => Result | Promise<Result>): Result {
  const started: Promise<unknown>[] = []
  const stopWatching = promiseHooks.onInit((promise) => started.push(promise))
  try {
    const result = parse()
    if (!isPromise(result)) return result
    started.push(result)
  } catch (error) {
    if (!started.length) throw error
  } finally {
    stopWatching()
  }
  for (const promise of started) promise.then(undefined, () => {})
  throw new AsynchronousSchema()
}

/** `instanceof` would miss the promises of other realms and of libraries. */
function isPromise(value: unknown): value is Promise<unknown> {
  return typeof (value as Partial<Promise<unknown>> | undefined)?.then === 'function'
}
