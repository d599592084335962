import { HeartError } from '../../events/contract/errors.ts'
import type { JobContext } from '../definition/context.ts'
import type { MiddlewareStack } from '../definition/middleware.ts'
import type { HandlerState } from '../steps/replay.ts'

/** One call of a job's handler, inside the middleware. */
export class HandlerCall {
  /** The handler was abandoned while it waited. */
  isDropped = false
  /** How far the handler itself has got. Middleware executes before it is called, and after it has ended. */
  state: HandlerState = 'uncalled'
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
      const end = (state: HandlerState, settle: (outcome: unknown) => void) => (outcome: unknown) => {
        this.state = state
        settle(outcome)
        this.#onEnd()
      }
      this.#resolve = resolve
      this.state = 'executing'
      try {
        Promise.resolve(handler(context)).then(end('returned', resolve), end('threw', reject))
      } catch (error) {
        end('threw', reject)(error)
      }
    })
  }
}
