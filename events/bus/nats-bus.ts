import { isUtf8 } from 'node:buffer'
import {
  AuthorizationError,
  connect,
  headers,
  type Msg,
  type NatsConnection,
  type NodeConnectionOptions,
  type PublishOptions,
  type Subscription,
} from '@nats-io/transport-node'
import { HeartError, messageOf } from '../contract/errors.ts'
import { standInFor } from '../contract/oversized.ts'
import { SECOND } from '../contract/time.ts'
import { sleep, systemClock, within } from '../runtime/clock.ts'
import { idMaker } from '../runtime/ids.ts'
import type { Logger } from '../runtime/logger.ts'
import { type Broadcast, type Bus, DEFAULT_MAX_PAYLOAD, type Responder, type Unsubscribe } from './bus.ts'
import { NatsBroadcaster } from './nats-broadcaster.ts'
import { connectionOptions, type NatsOptions } from './nats-options.ts'
import { NatsRequester, RESPONDER_HEADER } from './nats-requester.ts'

/** A subject that this bus wants to receive. It is subscribed again on each new connection. */
interface Interest {
  subject: string
  queue?: string
  receive(message: Msg): void
  subscription?: Subscription
}

/** Returns '' for a body that is not valid UTF-8, so that the Heart refuses it as invalid JSON. */
function textOf(message: Msg): string {
  return isUtf8(message.data) ? message.string() : ''
}

/**
 * Refuses reply subjects under `heart.` and `$`. NATS does not check a reply subject against the sender's permissions,
 * so a client could otherwise make the Heart publish there with the Heart's own permissions.
 */
function mayReplyTo(subject: string | undefined): boolean {
  return Boolean(subject) && !/^(heart\.|\$)/.test(subject ?? '')
}

/** The bus on core NATS. It keeps its subscriptions through any number of lost connections. */
export class NatsBus implements Bus {
  readonly #options: NodeConnectionOptions
  readonly #logger: Logger
  readonly #id = idMaker(systemClock)()
  readonly #requester = new NatsRequester()
  readonly #interests = new Set<Interest>()
  readonly #closing = new AbortController()
  #connection: NatsConnection | undefined
  #broadcaster: NatsBroadcaster | undefined
  #connected = false

  constructor(nats: NatsOptions, logger: Logger) {
    this.#options = connectionOptions(nats)
    this.#logger = logger
  }

  get connected(): boolean {
    return this.#connected
  }

  get maxPayload(): number {
    return this.#connection?.info?.max_payload ?? DEFAULT_MAX_PAYLOAD
  }

  async open(): Promise<void> {
    const connection = await this.#connect()
    this.#connection = connection
    this.#broadcaster = new NatsBroadcaster(connection)
    for (const interest of this.#interests) this.#attach(interest)
    this.#connected = true
    void this.#watch(connection)
    await connection.flush().catch(() => {})
  }

  async close(): Promise<void> {
    this.#closing.abort()
    if (this.#connected && this.#broadcaster) await within(systemClock, SECOND, this.#broadcaster.flush())
    this.#connected = false
    await this.#connection?.close()
  }

  async request(subject: string, body: string, timeout: number): Promise<string> {
    if (!this.#connection || !this.#connected) throw new HeartError('HEART_UNAVAILABLE', 'NATS is not connected')
    return textOf(await this.#requester.request(this.#connection, subject, Buffer.from(body), timeout))
  }

  serve(prefix: string, responder: Responder): Unsubscribe {
    /** Headers count towards `max_payload`. */
    const headerBytes = `NATS/1.0\r\n${RESPONDER_HEADER}: ${this.#id}\r\n\r\n`.length
    const fitting = (subject: string, reply: string): Buffer => {
      const bytes = Buffer.from(reply)
      const room = this.maxPayload - headerBytes
      return bytes.length <= room ? bytes : Buffer.from(standInFor(subject, reply, room))
    }
    const answer = (message: Msg, subject: string, options?: PublishOptions): void => {
      responder(subject, textOf(message))
        .then((reply) => mayReplyTo(message.reply) && message.respond(fitting(subject, reply), options))
        .catch((err: unknown) => this.#logger.warn({ err }, 'A reply could not be sent'))
    }
    const named = headers()
    named.set(RESPONDER_HEADER, this.#id)
    const subscriptions = [
      this.#add({
        subject: `${prefix}*.${this.#id}`,
        receive: (message) => answer(message, message.subject.slice(0, -this.#id.length - 1)),
      }),
      this.#add({
        subject: `${prefix}*`,
        queue: 'hearts',
        receive: (message) => answer(message, message.subject, { headers: named }),
      }),
    ]
    return () => {
      for (const unsubscribe of subscriptions) unsubscribe()
    }
  }

  publish(messages: Broadcast[]): void {
    if (this.#connected) this.#broadcaster?.publish(messages)
  }

  subscribe(subject: string, listener: (body: string) => void): Unsubscribe {
    return this.#add({ subject, receive: (message) => listener(textOf(message)) })
  }

  async #connect(): Promise<NatsConnection> {
    const { signal } = this.#closing
    for (let attempt = 0; !signal.aborted; attempt++) {
      try {
        const connection = await connect(this.#options)
        if (!signal.aborted) return connection
        await connection.close()
      } catch (error) {
        if (error instanceof AuthorizationError && !this.#connection) {
          throw new HeartError('FORBIDDEN', `NATS refused the connection: ${error.message}. Check the credentials.`)
        }
        if (attempt % 120 === 0) this.#logger.warn({ cause: messageOf(error) }, 'Waiting for NATS')
        await sleep(systemClock, 250, signal)
      }
    }
    throw new HeartError('HEART_UNAVAILABLE', 'Stopped before NATS could be reached.')
  }

  /**
   * Tracks the connection's state. The NATS client reconnects by itself, but closes for good after some errors; this
   * method then opens a new connection.
   */
  async #watch(connection: NatsConnection): Promise<void> {
    for await (const status of connection.status()) {
      if (status.type === 'disconnect') {
        this.#connected = false
        this.#logger.warn('Lost NATS; reconnecting')
      } else if (status.type === 'reconnect') {
        this.#connected = true
        this.#logger.info('Reconnected to NATS')
      }
    }
    this.#connected = false
    await this.open().catch(() => {})
  }

  #add(interest: Interest): Unsubscribe {
    this.#interests.add(interest)
    this.#attach(interest)
    return () => {
      this.#interests.delete(interest)
      interest.subscription?.unsubscribe()
    }
  }

  #attach(interest: Interest): void {
    if (!this.#connection || this.#connection.isClosed()) return
    interest.subscription = this.#connection.subscribe(interest.subject, {
      queue: interest.queue,
      // A throw from this callback would silently stop the whole connection.
      callback: (error, message) => {
        try {
          if (error) throw error
          interest.receive(message)
        } catch (err) {
          this.#logger.error({ err, subject: interest.subject }, 'A NATS subscription failed')
        }
      },
    })
  }
}
