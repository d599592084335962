import { HeartError } from '../contract/errors.ts'
import { inCleanContext } from '../runtime/clean-context.ts'
import type { Clock } from '../runtime/clock.ts'
import {
  type Broadcast,
  type Bus,
  DEFAULT_MAX_PAYLOAD,
  NO_RESPONDERS,
  type Responder,
  type Unsubscribe,
} from './bus.ts'

/**
 * The in-process bus of an embedded Heart.
 * It carries the same text as NATS would, so the two sides share no objects.
 */
export class LocalBus implements Bus {
  readonly maxPayload = DEFAULT_MAX_PAYLOAD
  readonly connected = true
  readonly #clock: Clock
  readonly #servers = new Set<{ prefix: string; responder: Responder }>()
  readonly #listeners = new Map<string, Set<(body: string) => void>>()

  constructor(clock: Clock) {
    this.#clock = clock
  }

  async open(): Promise<void> {}

  async close(): Promise<void> {}

  request(subject: string, body: string, timeout: number): Promise<string> {
    return new Promise((resolve, reject) => {
      const server = [...this.#servers].find(({ prefix }) => subject.startsWith(prefix))
      if (!server) throw new HeartError('HEART_UNAVAILABLE', 'no Heart is running', { cause: { name: NO_RESPONDERS } })
      const cancel = this.#clock.after(timeout, () => reject(new HeartError('HEART_UNAVAILABLE', 'no reply came')))
      // Without this, the Heart's turns and timers would inherit the async context of whichever caller woke it.
      inCleanContext(() => server.responder(subject, body).then(resolve).finally(cancel))
    })
  }

  serve(prefix: string, responder: Responder): Unsubscribe {
    const server = { prefix, responder }
    this.#servers.add(server)
    return () => void this.#servers.delete(server)
  }

  publish(messages: Broadcast[]): void {
    for (const message of messages) {
      const listeners = this.#listeners.get(message.subject)
      if (!listeners?.size) continue
      const body = message.body()
      for (const listener of listeners) listener(body)
    }
  }

  subscribe(subject: string, listener: (body: string) => void): Unsubscribe {
    const listeners = this.#listeners.get(subject) ?? new Set()
    const own = (body: string): void => listener(body)
    this.#listeners.set(subject, listeners.add(own))
    return () => void listeners.delete(own)
  }
}
