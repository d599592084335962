import type { Client } from '../client/client.ts'
import { hasCode } from '../contract/errors.ts'
import { eventSubject, typesOf } from '../contract/events.ts'
import { SECOND } from '../contract/time.ts'
import { sleep } from '../runtime/clock.ts'
import type { Logger } from '../runtime/logger.ts'
import { WakeSignal } from '../runtime/wake-signal.ts'
import { deliver, type Feed, isObserverOf, type Observer } from './feed.ts'
import { type Cursor, readPage } from './log-reader.ts'

export interface Sink extends Observer {
  /** Makes the events delivered so far durable. The sink's cursor only advances after this has succeeded. */
  flush(): unknown
}

/**
 * Only one reader at a time delivers to a sink: the one that holds the sink's name at the Heart.
 * The hold lasts this long after each renewal. Then a reader in another process can take over.
 */
const NAME_LEASE = 5 * SECOND
const RENEW_EVERY = SECOND
const LONGEST_BACKOFF = 30 * SECOND

/**
 * Delivers every heartbeat event to a sink, in order and at least once.
 * The Heart stores the sink's position in the log under the sink's name, so delivery resumes there after a restart.
 */
export class DurableFeed implements Feed {
  readonly #name: string
  readonly #sink: Sink
  #reader: DurableReader | undefined

  constructor(name: string, sink: Sink) {
    this.#name = name
    this.#sink = sink
  }

  start(client: Client, logger: Logger): Promise<void> {
    this.#reader = new DurableReader(this.#name, this.#sink, client, logger.child({ sink: this.#name }))
    return this.#reader.start()
  }

  async stop(): Promise<void> {
    await this.#reader?.stop()
  }
}

/**
 * Reads the log for a `DurableFeed`, from one start to the stop. Several processes may run a sink with the same name.
 * The Heart lets one reader at a time hold that name, and only that reader delivers events.
 */
class DurableReader {
  readonly #stopping = new AbortController()
  readonly #stopped = new AbortController()
  readonly #holder: string
  readonly #wakeSignal: WakeSignal
  /** The log position of the last event handled. `undefined` while another reader is the one delivering to the sink. */
  #cursor: Cursor | undefined
  #running: Promise<unknown> | undefined

  constructor(
    private readonly name: string,
    private readonly sink: Sink,
    private readonly client: Client,
    private readonly logger: Logger,
  ) {
    this.#holder = client.newId()
    this.#wakeSignal = new WakeSignal(client.clock)
  }

  async start(): Promise<void> {
    await this.#holdName()
    this.#running = Promise.all([this.#read(), this.#renew()])
  }

  async stop(): Promise<void> {
    this.#stopping.abort()
    this.#wakeSignal.notify()
    if (!isObserverOf(this)) await this.#running
  }

  async #holdName(handled?: Cursor, release?: boolean): Promise<void> {
    const request = { name: this.name, holder: this.#holder, lease: NAME_LEASE, ...handled, release }
    const { held, seq, log } = await this.client.call('log.cursor', request, { key: `sink:${this.name}` })
    if (!held) this.#cursor = undefined
    else if (handled || !this.#cursor) this.#cursor = { log, seq: seq ?? 0 }
  }

  async #renew(): Promise<void> {
    const { signal } = this.#stopped
    while (true) {
      await sleep(this.client.clock, RENEW_EVERY, signal)
      if (signal.aborted) return
      await this.#holdName().catch((error: unknown) => this.#report(error))
      this.#wakeSignal.notify()
    }
  }

  async #read(): Promise<void> {
    const subscriptions = typesOf('HeartbeatEvent').map((type) =>
      this.client.bus.subscribe(eventSubject(type), () => this.#wakeSignal.notify()),
    )
    let last = false
    while (!last) {
      last = this.#stopping.signal.aborted
      await this.#readToHead().catch((error: unknown) => this.#report(error))
      if (!last) await this.#wakeSignal.wait(RENEW_EVERY)
    }
    for (const unsubscribe of subscriptions) unsubscribe()
    this.#stopped.abort()
    await this.#holdName(undefined, true).catch((error: unknown) => this.#report(error))
  }

  async #readToHead(): Promise<void> {
    while (this.#cursor) {
      const from = this.#cursor
      const { gap, events, cursor, atHead } = await readPage(this.client, from)
      if (cursor.seq === from.seq && cursor.log === from.log) return
      if (gap && !(await this.#callUntilSuccess(from, () => this.sink.onGap?.(gap)))) return
      let handled = from.log === cursor.log ? from.seq : 0
      let whole = true
      for (const event of events) {
        whole = await this.#callUntilSuccess(from, () => this.sink.onEvent(event))
        if (!whole) break
        handled = event.seq
      }
      if (!(await this.#callUntilSuccess(from, () => this.sink.flush()))) return
      await this.#holdName(whole ? cursor : { log: cursor.log, seq: handled })
      if (atHead || !whole) return
    }
  }

  /**
   * Calls one of the sink's methods, and retries with backoff until the call succeeds.
   * Returns false if another reader takes over the sink, or if the call fails while this reader is stopping.
   */
  async #callUntilSuccess(from: Cursor, call: () => unknown): Promise<boolean> {
    for (let attempt = 0; this.#cursor === from; attempt++) {
      try {
        await deliver(this, call)
        return true
      } catch (err) {
        this.logger.error({ err }, 'A durable sink threw; it will get the same event again')
        if (this.#stopping.signal.aborted) return false
        await sleep(this.client.clock, Math.min(100 * 2 ** attempt, LONGEST_BACKOFF), this.#stopping.signal)
      }
    }
    return false
  }

  #report(err: unknown): void {
    if (!hasCode(err, 'NOT_STARTED')) this.logger.warn({ err }, 'A durable sink could not reach the log')
  }
}
