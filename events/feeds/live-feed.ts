import type { Unsubscribe } from '../bus/bus.ts'
import type { Client } from '../client/client.ts'
import { hasCode } from '../contract/errors.ts'
import { eventSubject, type Family, families, type HeartEvent, typesOf } from '../contract/events.ts'
import { SECOND } from '../contract/time.ts'
import { tolerant } from '../contract/tolerant.ts'
import { within } from '../runtime/clock.ts'
import type { Logger } from '../runtime/logger.ts'
import { WakeSignal } from '../runtime/wake-signal.ts'
import { deliver, type Feed, isObserverOf, type Observer } from './feed.ts'
import { type Cursor, readHead, readPage } from './log-reader.ts'

export interface FeedFilter {
  families: Family[]
  jobType?: string | undefined
  workflowId?: string | undefined
}

/** A message from the bus, with the family and the type of event that its subject stands for. */
interface Message {
  family: Family
  type: string
  body: string
}

/** On the bus, a heartbeat event also names its log. Observers do not get that field. */
type Published = HeartEvent & { log?: unknown }

/** The most characters of undelivered messages that are queued for one observer. */
const QUEUE_SIZE = 8 * 1024 * 1024
/** How often the log is checked for missed events. A Heart can die after a commit and before publishing its events. */
const CHECK_EVERY = SECOND

/**
 * Delivers events from the bus to one observer, through a bounded queue, so that a slow observer delays nobody else.
 *
 * Heartbeat events are delivered once each, in order of `seq`: any that the bus or a full queue dropped are read from
 * the log. So are those of a type that only a newer Heart knows, since the feed cannot subscribe to their subject.
 * Job events are not stored, so those can be lost.
 */
export class LiveFeed implements Feed {
  readonly #filter: FeedFilter
  readonly #observer: Observer
  #queue: Message[] = []
  #queued = 0
  #dropped = 0
  #cursor: Cursor | undefined
  #checkDue = false
  #stopping = false
  /** The observer unsubscribed from inside its own callback, so nothing more is delivered, not even what is queued. */
  #hasUnsubscribed = false
  #run:
    | { client: Client; logger: Logger; wakeSignal: WakeSignal; subscriptions: Unsubscribe[]; pump?: Promise<void> }
    | undefined

  constructor(filter: FeedFilter, observer: Observer) {
    const byRun = filter.jobType !== undefined || filter.workflowId !== undefined
    this.#filter = { ...filter, families: filter.families.filter((family) => !byRun || family !== 'HeartbeatEvent') }
    this.#observer = observer
  }

  async start(client: Client, logger: Logger): Promise<void> {
    const wakeSignal = new WakeSignal(client.clock)
    const subscriptions = this.#filter.families.flatMap((family) =>
      typesOf(family).map((type) =>
        client.bus.subscribe(eventSubject(type), (body) => this.#receive({ family, type, body })),
      ),
    )
    this.#stopping = false
    this.#hasUnsubscribed = false
    this.#run = { client, logger, wakeSignal, subscriptions }
    // The subscriptions were sent before this request on the same connection, so its reply proves that they are active.
    const head = await readHead(client).catch((error: unknown) => {
      for (const unsubscribe of subscriptions.splice(0)) unsubscribe()
      throw error
    })
    if (this.#filter.families.includes('HeartbeatEvent')) this.#cursor ??= head
    let cancel = (): void => {}
    const check = (): void => {
      this.#checkDue = true
      wakeSignal.notify()
      cancel = client.clock.after(CHECK_EVERY, check)
    }
    if (this.#stopping) return
    cancel = client.clock.after(CHECK_EVERY, check)
    subscriptions.push(() => cancel())
    this.#run.pump = this.#pump(wakeSignal)
  }

  async stop(): Promise<void> {
    this.#stopping = true
    for (const unsubscribe of this.#run?.subscriptions.splice(0) ?? []) unsubscribe()
    this.#run?.wakeSignal.notify()
    this.#hasUnsubscribed = isObserverOf(this)
    if (!this.#hasUnsubscribed) await this.#run?.pump
  }

  #receive(message: Message): void {
    const { family, body } = message
    if (this.#queued < QUEUE_SIZE) {
      this.#queue.push(message)
      this.#queued += body.length
    } else if (family === 'HeartbeatEvent') {
      this.#checkDue = true
    } else {
      this.#dropped += readMessage(body).length
    }
    this.#run?.wakeSignal.notify()
  }

  async #pump(wakeSignal: WakeSignal): Promise<void> {
    while (!this.#stopping) {
      await wakeSignal.wait(CHECK_EVERY)
      await this.#emptyQueue()
      if (this.#checkDue && !this.#stopping) await this.#catchUp()
    }
    await this.#emptyQueue()
    await this.#catchUp()
  }

  async #emptyQueue(): Promise<void> {
    for (const { family, type, body } of this.#queue.splice(0)) {
      this.#queued -= body.length
      for (const item of readMessage(body)) {
        const published = tolerant<Published>(families[family]).safeParse(item).data
        // A Heart publishes an event only on the subject of its type, so anything else is junk.
        if (published?.type !== type) continue
        const { log, ...event } = published
        if (await this.#isNext(event, log)) await this.#deliver(event)
      }
    }
    if (this.#dropped) this.#run?.logger.warn({ dropped: this.#dropped }, 'A slow observer lost job events')
    this.#dropped = 0
  }

  async #isNext(event: HeartEvent, log: unknown): Promise<boolean> {
    if (event.snapshot) {
      const { jobType = event.snapshot.jobType, workflowId = event.snapshot.workflowId } = this.#filter
      return jobType === event.snapshot.jobType && workflowId === event.snapshot.workflowId
    }
    const cursor = this.#cursor
    if (!cursor || !('seq' in event) || (log === cursor.log && event.seq <= cursor.seq)) return false
    if (log === cursor.log && event.seq === cursor.seq + 1) {
      cursor.seq = event.seq
      return true
    }
    // An earlier event was missed, or this one is from another log. Drop it, and read from the log in order instead. If
    // a read of the log is already due (`#checkDue`), that read will deliver these events.
    if (!this.#checkDue) await this.#catchUp()
    return false
  }

  async #catchUp(): Promise<void> {
    this.#checkDue = false
    try {
      while (this.#cursor && this.#run) {
        const { client, logger } = this.#run
        const reading = readPage(client, this.#cursor)
        if (this.#stopping && !(await within(client.clock, CHECK_EVERY, reading))) return
        const { gap, events, cursor, atHead } = await reading
        if (gap) logger.warn(gap, 'An observer missed events that retention removed, or that are damaged')
        if (gap) await this.#guarded(() => this.#observer.onGap?.(gap))
        for (const event of events) await this.#deliver(event)
        this.#cursor = cursor
        if (atHead) return
      }
    } catch (err) {
      this.#checkDue = true
      if (!hasCode(err, 'HEART_UNAVAILABLE', 'NOT_STARTED'))
        this.#run?.logger.warn({ err }, 'The log could not be read')
    }
  }

  #deliver(event: HeartEvent): Promise<void> {
    return this.#guarded(() => this.#observer.onEvent(event))
  }

  async #guarded(call: () => unknown): Promise<void> {
    try {
      if (!this.#hasUnsubscribed) await deliver(this, call)
    } catch (err) {
      this.#run?.logger.error({ err }, 'An observer threw')
    }
  }
}

/** A message holds one event or a list of them. A message that is not JSON is ignored. */
function readMessage(body: string): unknown[] {
  try {
    return [JSON.parse(body)].flat()
  } catch {
    return []
  }
}
