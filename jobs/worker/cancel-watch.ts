import type { Client } from '../../events/client/client.ts'
import type { Execution } from './execution.ts'

/** Half of the second within which a cancelled run's `signal` aborts. */
const ASK_EVERY = 500

/**
 * While a worker holds runs, asks the Heart which of them have been cancelled, and aborts those.
 * The worker has to ask, because its NATS role hears no events, and a worker with no free slot has no poll open.
 */
export class CancelWatch {
  readonly #client: Client
  readonly #worker: string
  readonly #unended: () => Execution[]
  #cancelTimer: (() => void) | undefined
  #isAsking = false

  /** `unended` lists the worker's executions that have neither finished nor been aborted. */
  constructor(client: Client, worker: string, unended: () => Execution[]) {
    this.#client = client
    this.#worker = worker
    this.#unended = unended
  }

  /** Call this whenever the worker takes runs. The watch stops by itself once none is left. */
  start(): void {
    this.#cancelTimer ??= this.#client.clock.after(ASK_EVERY, () => {
      this.#cancelTimer = undefined
      if (!this.#unended().length) return
      this.start()
      if (!this.#isAsking) void this.#ask()
    })
  }

  stop(): void {
    this.#cancelTimer?.()
    this.#cancelTimer = undefined
  }

  async #ask(): Promise<void> {
    this.#isAsking = true
    // The worker's polls and renewals deal with a Heart that does not answer.
    const reply = await this.#client.call('work.cancelled', { worker: this.#worker }).catch(() => undefined)
    this.#isAsking = false
    if (!reply?.runs.length) return
    const cancelled = new Set(reply.runs.map(({ id, lease }) => `${lease}/${id}`))
    for (const execution of this.#unended()) {
      const { id, lease } = execution.credentials
      if (cancelled.has(`${lease}/${id}`)) execution.cancel()
    }
  }
}
