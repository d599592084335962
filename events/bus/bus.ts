export type Unsubscribe = () => void

/** Answers a request. It never rejects. */
export type Responder = (subject: string, body: string) => Promise<string>

/** A message whose body is only written if someone may hear it. */
export interface Broadcast {
  subject: string
  body(): string
}

/** Carries text between dispatchers, Hearts and listeners. Any message may be lost: that costs time, never work. */
export interface Bus {
  /** The largest message, in bytes. */
  readonly maxPayload: number
  readonly connected: boolean
  /** Resolves once connected, however long that takes. Rejects if the server refuses, or the bus is closed first. */
  open(): Promise<void>
  close(): Promise<void>
  /** Resolves to one responder's reply, or rejects with a `HeartError`. */
  request(subject: string, body: string, timeout: number): Promise<string>
  /** Answers the subjects that add one word to a prefix. Each request goes to one of those who serve it. */
  serve(prefix: string, responder: Responder): Unsubscribe
  /** Sends messages, in order, to all who subscribe. */
  publish(messages: Broadcast[]): void
  subscribe(subject: string, listener: (body: string) => void): Unsubscribe
}

/** What NATS allows by default. The in-process bus has the same limit, so that applications behave alike on both. */
export const DEFAULT_MAX_PAYLOAD = 1024 * 1024
