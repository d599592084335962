import { z } from 'zod'
import { HeartError } from '../../events/contract/errors.ts'
import type { RunHeaders } from '../../events/contract/values.ts'
import type { JobContext } from './context.ts'

/** A request that starts or wakes a run, as middleware sees it. */
export interface OutgoingRequest {
  readonly operation: 'enqueue' | 'call' | 'schedule' | 'reschedule' | 'trigger' | 'send'
  /** The name of the job, unless the request only names a heartbeat or a run. */
  readonly job: string | undefined
  /** The id of the run or the heartbeat. */
  readonly id: string | undefined
}

/** Code that a dispatcher runs around its work. In a list of middleware, the first is the outermost. */
export interface Middleware {
  /**
   * Asked at each request that makes runs. The strings are stored, and the runs get them as `context.headers`.
   * A header whose value is `undefined` is left out.
   */
  headers?(request: OutgoingRequest): Readonly<Record<string, string | undefined>> | undefined
  /** Wraps each execution of a handler. `next()` settles when the handler returns, throws or begins to wait. */
  around?(context: JobContext, next: () => Promise<unknown>): unknown
  /** Wraps each step that really runs. It must return what `next()` gives. */
  aroundStep?(context: JobContext, name: string, next: () => Promise<unknown>): unknown
  /**
   * Wraps each request, and the calls of `headers` for it. It must call `next` before it returns, and return what that
   * gives. That is a promise, except with a `tx` of better-sqlite3.
   */
  aroundRequest?<Result>(request: OutgoingRequest, next: () => Result): Result
}

const HOOKS = ['headers', 'around', 'aroundStep', 'aroundRequest'] as const

export const middlewareOption = z.custom<Middleware>(
  (value) => {
    const hooks = HOOKS.map((name) => (typeof value === 'object' ? (value as Middleware | null)?.[name] : undefined))
    return hooks.some(Boolean) && hooks.every((hook) => hook === undefined || typeof hook === 'function')
  },
  `must be an object with some of the functions ${HOOKS.join(', ')}`,
)

/** A dispatcher's middleware, as one of each hook. */
export class MiddlewareStack {
  readonly isEmpty: boolean
  readonly #list: readonly Middleware[]

  constructor(list: readonly Middleware[]) {
    this.#list = list
    this.isEmpty = list.length === 0
  }

  around(context: JobContext, handler: () => Promise<unknown>): Promise<unknown> {
    return this.#nest(handler, (one, next) => async () => (one.around ? one.around(context, next) : next()))
  }

  aroundStep(context: JobContext, name: string, step: () => Promise<unknown>): Promise<unknown> {
    return this.#nest(step, (one, next) => async () => {
      if (!one.aroundStep) return next()
      let result: Promise<unknown> | undefined
      const returned = await one.aroundStep(context, name, () => {
        result = next()
        return result
      })
      // A hook that forgets to return must not have `undefined` saved as the step's result.
      return returned === undefined ? result : returned
    })
  }

  /** Calls `send` with the request's headers. A message starts no run, and so has none. */
  aroundRequest<Result>(request: OutgoingRequest, send: (headers: RunHeaders | undefined) => Result): Result {
    return this.#nest(
      () => send(request.operation === 'send' ? undefined : this.#headersFor(request)),
      (one, next) => () => {
        if (!one.aroundRequest) return next()
        let result: Result | undefined
        const returned = one.aroundRequest(request, () => {
          result = next()
          return result
        })
        return returned ?? (result as Result)
      },
    )
  }

  #headersFor(request: OutgoingRequest): RunHeaders | undefined {
    const given = this.#list.flatMap((one) => {
      const headers = one.headers?.(request)
      if (headers instanceof Promise)
        throw new HeartError('VALIDATION_FAILED', "A middleware's `headers` must not be async.")
      return Object.entries(headers ?? {}).filter((header): header is [string, string] => header[1] !== undefined)
    })
    return given.length ? Object.fromEntries(given) : undefined
  }

  #nest<Result>(innermost: () => Result, wrap: (one: Middleware, next: () => Result) => () => Result): Result {
    return this.#list.reduceRight((next, one) => wrap(one, next), innermost)()
  }
}
