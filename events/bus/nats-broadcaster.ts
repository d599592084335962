import { type NatsConnection, NoRespondersError } from '@nats-io/transport-node'
import { SECOND } from '../contract/time.ts'
import type { Broadcast } from './bus.ts'

/**
 * Before publishing this many messages at once, the broadcaster probes whether their subjects have subscribers, so that
 * it can skip those that have none. For fewer messages, the probe would cost more than it saves.
 */
const MIN_MESSAGES_TO_PROBE = 32
/** Once a subject is known to have a subscriber, it is not checked for subscribers again for this long. */
const TRUST_PROBE_FOR = 5 * SECOND
/** Past this many waiting messages, new ones are dropped. Observers then read missed heartbeat events from the log. */
const MAX_WAITING = 20_000

/**
 * Publishes messages in order, and skips building the ones that nobody subscribes to.
 *
 * In a large batch, the first message of each subject is sent as a request, which serves as a probe. If the server
 * answers "no responders", nobody was subscribed after the batch's commit, so the subject's other messages are skipped.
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

  /** Resolves once the server has received everything published so far, or the connection is lost. */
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

  /**
   * Sends a message as a request, and returns whether its subject has a subscriber. The server answers in order, so a
   * "no responders" always arrives before the answer to the flush that follows the request.
   */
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
