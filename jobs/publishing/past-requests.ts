import { MAX_JOURNAL_BYTES } from '../../events/contract/limits.ts'
import { protocol, type Reply, type Verb } from '../../events/contract/protocol.ts'
import { tolerant } from '../../events/contract/tolerant.ts'

/** A request's key, and its reply as JSON. */
export type Remembered = [key: string, reply: string]

/** What tells a request from others of its verb: the heartbeat or run that it names, and the key of a message. */
export function aboutWhat(request: object): string {
  const { id = '', idempotencyKey = '' } = request as { id?: string; idempotencyKey?: string }
  return `${id} ${idempotencyKey}`
}

/**
 * Keeps a replay from repeating the requests that a handler makes outside its steps. The replies are kept in memory,
 * and go into the journal with the next step or wait. So a job without steps stores none, and repeats its requests when
 * it is retried. A request is known by its verb, by what it is about, and by how many such came before it.
 */
export class PastRequests {
  /** The requests that earlier executions have saved. */
  readonly saved = new Map<string, string>()
  /** The requests of this execution, in the order of their replies. */
  readonly made: Remembered[] = []
  readonly #counts = new Map<string, number>()
  #size = 0

  /** More has been requested than a journal could hold, so some replies have not been kept. */
  get hasOverflowed(): boolean {
    return this.#size > MAX_JOURNAL_BYTES
  }

  /** Gives the saved reply to this request, or else calls `send`. */
  async send<V extends Verb>(verb: V, about: unknown, send: () => Promise<Reply<V>>): Promise<Reply<V>> {
    const key = this.#nextKey(verb, about)
    const saved = this.saved.get(key)
    if (saved !== undefined) return tolerant<unknown>(protocol[verb][1]).parse(JSON.parse(saved)) as Reply<V>
    const reply = await send()
    this.#remember(key, reply)
    return reply
  }

  /** Gives the value that `make` gave for this request in an earlier execution, or else calls it. */
  recall<Value>(verb: string, about: unknown, make: () => Value): Value {
    const key = this.#nextKey(verb, about)
    const saved = this.saved.get(key)
    if (saved !== undefined) return JSON.parse(saved)
    const value = make()
    this.#remember(key, value)
    return value
  }

  #nextKey(verb: string, about: unknown): string {
    const request = `${verb} ${about}`
    const nth = this.#counts.get(request) ?? 0
    this.#counts.set(request, nth + 1)
    return `${nth} ${request}`
  }

  #remember(key: string, reply: unknown): void {
    if (this.hasOverflowed) return
    const text = JSON.stringify(reply)
    this.#size += key.length + text.length
    this.made.push([key, text])
  }
}
