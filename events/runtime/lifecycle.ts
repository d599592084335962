import { HeartError } from '../contract/errors.ts'
import { inCleanContext } from './clean-context.ts'

/** Something that is started once and stopped once. A restart uses a new instance. */
export interface Service<StopOptions = void> {
  /** `signal` aborts when a stop is requested, which may be before the start has finished. */
  start(signal: AbortSignal): Promise<void>
  /** `stop` is also called after a start that failed halfway, and must then clean up whatever had started. */
  stop(options?: StopOptions): Promise<void>
}

/** Makes `start` and `stop` safe to call repeatedly and concurrently. It creates a new `Service` for each start. */
export class Lifecycle<Parts extends Service<StopOptions>, StopOptions = void> {
  readonly #name: string
  readonly #assemble: () => Parts
  #life: { parts: Parts; abort: AbortController; started: Promise<void>; stopped?: Promise<void> } | undefined

  constructor(name: string, assemble: () => Parts) {
    this.#name = name
    this.#assemble = assemble
  }

  /** The service, from the call of `start` to the end of `stop`. */
  get current(): Parts | undefined {
    return this.#life?.parts
  }

  require(): Parts {
    if (this.#life) return this.#life.parts
    throw new HeartError('NOT_STARTED', `The ${this.#name} is not running. Call \`await start()\` first.`)
  }

  async start(): Promise<void> {
    while (this.#life?.stopped) await this.#life.stopped
    if (!this.#life) {
      // The service's loops and connections outlive the caller, and must not carry its async context to all later work.
      const parts = inCleanContext(this.#assemble)
      const abort = new AbortController()
      this.#life = { parts, abort, started: inCleanContext(() => parts.start(abort.signal)) }
    }
    const life = this.#life
    try {
      await life.started
    } catch (error) {
      const wasStopped = life.abort.signal.aborted
      if (this.#life === life) await this.stop()
      if (!wasStopped) throw error
    }
  }

  async stop(options?: StopOptions): Promise<void> {
    const life = this.#life
    if (!life) return
    life.abort.abort()
    life.stopped ??= life.started
      .catch(() => {})
      .then(() => life.parts.stop(options))
      .finally(() => {
        this.#life = undefined
      })
    await life.stopped
  }
}
