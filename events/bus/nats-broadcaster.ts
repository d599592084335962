import { type NatsConnection, NoRespondersError } from '@nats-io/transport-node'
import { SECOND } from '../contract/time.ts'
import type { Broadcast } from './bus.ts'

/** Below this many messages, asking whether anyone listens costs more than sending them all. */
const MIN_MESSAGES_TO_PROBE = 32
/** How long a subject that had a listener is sent to without asking again. */
const TRUST_PROBE_FOR = 5 * SECOND
/** Past this many waiting messages, new ones are dropped. Listeners catch up from the log. */
const MAX_WAITING = 20_000

/**
 * Publishes in order, and spares the work of messages that nobody subscribes to.
 *
 * The first message of each subject in a large batch goes out as a request. If the server says "no responders",
 * nobody was subscribed after the batch's commit, and the rest of that subject in that batch is not written.
 */
export class NatsBroadcaster {
  readonly #connection: NatsConnection
  readonly #subscriberSeenAt = new Map<string, number>()
  #waiting: Broadcast[] = []
  #sending: Promise<void> | undefined

  constructor(connection: NatsConnection) {
    this.#connection = connection
  }

  publish(messages: Broadcast[]): void {
    if (this.#waiting.length > MAX_WAITING) return
    this.#waiting = this.#waiting.concat(messages)
    this.#sending ??= Promise.resolve().then(() => this.#sendAll())
  }

  /** Resolves once the server has all that was sent so far, or the connection is lost. */
  async flush(): Promise<void> {
    await this.#sending
    await this.#connection.flush().catch(() => {})
  }

  async #sendAll(): Promise<void> {
    while (this.#waiting.length) await this.#send(this.#waiting.splice(0)).catch(() => {})
    this.#sending = undefined
  }

  async #send(messages: Broadcast[]): Promise<void> {
    const trustedSince =
      messages.length < MIN_MESSAGES_TO_PROBE ? Number.NEGATIVE_INFINITY : performance.now() - TRUST_PROBE_FOR
    const withoutSubscriber = new Set<string>()
    for (const { subject, body } of messages) {
      if (withoutSubscriber.has(subject)) continue
      const bytes = Buffer.from(body())
      if (bytes.length > (this.#connection.info?.max_payload ?? 0)) continue
      if ((this.#subscriberSeenAt.get(subject) ?? -TRUST_PROBE_FOR) >= trustedSince)
        this.#connection.publish(subject, bytes)
      else if (await this.#probe(subject, bytes)) this.#subscriberSeenAt.set(subject, performance.now())
      else withoutSubscriber.add(subject)
    }
  }

  /** The server answers in order, so its "no responders" comes before the answer to a later flush. */
  async #probe(subject: string, bytes: Uint8Array): Promise<boolean> {
    let hasSubscriber = true
    this.#connection.request(subject, bytes, { timeout: SECOND }).catch((error: Error) => {
      hasSubscriber = !(error.cause instanceof NoRespondersError)
    })
    await this.#connection.flush()
    await new Promise(setImmediate)
    return hasSubscriber
  }
}
