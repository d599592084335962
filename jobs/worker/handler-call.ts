import { HeartError } from '../../events/contract/errors.ts'
import type { JobContext } from '../definition/context.ts'
import type { MiddlewareStack } from '../definition/middleware.ts'

/** One call of a job's handler, inside the middleware. */
export class HandlerCall {
  /** The handler was abandoned while it waited. */
  isDropped = false
  #settled: Promise<unknown> | undefined
  readonly #outcome: { isSettled?: true; value?: unknown } = {}
  readonly #onEnd: () => void
  #resolve = (_value: unknown): void => {}

  /** `onEnd` is called when the handler returns or throws, even if it has been dropped. */
  constructor(onEnd: () => void) {
    this.#onEnd = onEnd
  }

  /**
   * Resolves to what the handler returned, once it has returned or been dropped and the middleware has finished.
   * Middleware may catch the handler's error, throw its own, or leave the handler uncalled.
   */
  async run(
    handler: (context: JobContext) => unknown,
    context: JobContext,
    middleware: MiddlewareStack,
  ): Promise<unknown> {
    if (middleware.isEmpty) return this.#call(handler, context)
    await middleware.around(context, () => {
      if (this.#settled) throw new HeartError('VALIDATION_FAILED', 'A middleware called `next` twice. Call it once.')
      this.#settled = this.#call(handler, context)
      this.#settled.then(
        (value) => Object.assign(this.#outcome, { isSettled: true, value }),
        () => Object.assign(this.#outcome, { isSettled: true }),
      )
      return this.#settled
    })
    // A middleware that did not await `next` has not dealt with the outcome.
    return this.#outcome.isSettled ? this.#outcome.value : this.#settled
  }

  /** The handler's promise never settles now, so nothing refers to it any more, and its memory is freed. */
  drop(): void {
    this.isDropped = true
    this.#resolve(undefined)
  }

  #call(handler: (context: JobContext) => unknown, context: JobContext): Promise<unknown> {
    return new Promise((resolve, reject) => {
      this.#resolve = resolve
      Promise.resolve(handler(context)).then(resolve, reject).then(this.#onEnd)
    })
  }
}
