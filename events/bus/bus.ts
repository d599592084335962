import { hasCode } from '../contract/errors.ts'

export type Unsubscribe = () => void

/** Turns a request into its reply. A refusal is a reply too, so the promise never rejects. */
export type Responder = (subject: string, body: string) => Promise<string>

/** A message to publish. `body` is a function, so that the text is only built if there may be a subscriber. */
export interface Broadcast {
  subject: string
  body(): string
}

/**
 * Carries text between dispatchers, Hearts and observers. A bus may lose any message.
 * That delays work but never loses it, because requests are retried and heartbeat events can be read from the log.
 */
export interface Bus {
  /** The largest message, in bytes. */
  readonly maxPayload: number
  readonly connected: boolean
  /** Resolves once connected, however long that takes. Rejects if the server refuses, or the bus is closed first. */
  open(): Promise<void>
  close(): Promise<void>
  /** Resolves to one responder's reply, or rejects with a `HeartError`. */
  request(subject: string, body: string, timeout: number): Promise<string>
  /** Answers requests on the subjects `<prefix><word>`. If several serve a prefix, each request goes to just one. */
  serve(prefix: string, responder: Responder): Unsubscribe
  /** Sends messages, in order, to every subscriber. */
  publish(messages: Broadcast[]): void
  subscribe(subject: string, listener: (body: string) => void): Unsubscribe
}

/** The `name` of the cause of a request's failure when nobody serves its subject. The NATS client uses this name. */
export const NO_RESPONDERS = 'NoResponders'

/** Whether a request failed because the bus works and has no Heart on it, as opposed to getting no answer. */
export function foundNoHeart(error: unknown): boolean {
  return hasCode(error, 'HEART_UNAVAILABLE') && (error.cause as Error | undefined)?.name === NO_RESPONDERS
}

/** NATS's default `max_payload`. `LocalBus` has the same limit, so that applications behave alike on both buses. */
export const DEFAULT_MAX_PAYLOAD = 1024 * 1024
