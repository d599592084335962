import { z } from 'zod'
import type { Client } from '../events/client/client.ts'
import { HeartError } from '../events/contract/errors.ts'
import type { HeartEvent } from '../events/contract/events.ts'
import { SECOND } from '../events/contract/time.ts'
import { searchText } from '../events/contract/values.ts'
import { LiveFeed } from '../events/feeds/live-feed.ts'
import { sleep, systemClock } from '../events/runtime/clock.ts'
import type { Logger } from '../events/runtime/logger.ts'
import { type EventRow, eventRow } from './rows.ts'

export const MAX_VIEWERS = 100
export const EVENTS_PER_BATCH = 100
const BATCH_EVERY = SECOND / 4
/** Proxies close a connection that stays silent. */
const SPEAK_EVERY = 15 * SECOND

export const streamFilter = z.strictObject({ search: searchText.optional(), only: z.literal('problems').optional() })
type StreamFilter = z.output<typeof streamFilter>

/** One server-sent message: the latest events, oldest first, and how many before them were left out. */
export interface EventBatch {
  events: EventRow[]
  omitted: number
}

/** The latest events that one browser has yet to be sent. Newer ones push older ones out. */
class Viewer {
  readonly left = new AbortController()
  readonly #filter: StreamFilter
  #batch: EventBatch = { events: [], omitted: 0 }

  constructor(filter: StreamFilter) {
    this.#filter = filter
  }

  offer(row: EventRow): void {
    const { only, search } = this.#filter
    if (only && !row.problem) return
    const { message, heartbeatId, runId, userId, type } = row
    if (search && ![message, heartbeatId, runId, userId, type].some((text) => text?.includes(search))) return
    if (this.#batch.events.push(row) <= EVENTS_PER_BATCH) return
    this.#batch.events.shift()
    this.#batch.omitted++
  }

  /** Waits for events, or until it is time to break the silence. */
  async take(isCurrent: () => boolean): Promise<EventBatch | undefined> {
    for (let waited = 0; waited === 0 || (!this.#batch.events.length && waited < SPEAK_EVERY); waited += BATCH_EVERY) {
      await sleep(systemClock, BATCH_EVERY, this.left.signal)
      if (!isCurrent()) this.left.abort()
      if (this.left.signal.aborted) return undefined
    }
    const batch = this.#batch
    this.#batch = { events: [], omitted: 0 }
    return batch
  }
}

/** Server-sent events for browsers. They share one feed, which listens only while any is connected. */
export class EventStreams {
  readonly #client: () => Client
  readonly #logger: Logger
  readonly #viewers = new Set<Viewer>()
  #shared: { client: Client; feed: LiveFeed; started: Promise<void> } | undefined
  #stopped = false

  constructor(client: () => Client, logger: Logger) {
    this.#client = client
    this.#logger = logger
  }

  /** Resolves once it listens. A batch is made only when the last has been read, so a slow browser holds just one. */
  async open(filter: StreamFilter, gone: AbortSignal): Promise<ReadableStream<Uint8Array>> {
    if (this.#stopped) throw new HeartError('NOT_STARTED', 'The dashboard has stopped.')
    if (this.#viewers.size >= MAX_VIEWERS) {
      throw new HeartError('LIMIT_EXCEEDED', `${MAX_VIEWERS} live feeds are open already. Close one and try again.`)
    }
    this.#shared ??= this.#listen()
    const { client, started } = this.#shared
    const viewer = new Viewer(filter)
    const leave = (): void => viewer.left.abort()
    this.#viewers.add(viewer)
    viewer.left.signal.addEventListener('abort', () => this.#remove(viewer))
    gone.addEventListener('abort', leave)
    if (gone.aborted) leave()
    await started.catch((error: unknown) => {
      leave()
      throw error
    })
    let isCancelled = false
    return new ReadableStream({
      start: (stream) => stream.enqueue(messageOf({ events: [], omitted: 0 })),
      pull: async (stream) => {
        const batch = await viewer.take(() => this.#isCurrent(client))
        if (batch) stream.enqueue(messageOf(batch))
        else if (!isCancelled) stream.close()
      },
      cancel() {
        isCancelled = true
        leave()
      },
    })
  }

  async stop(): Promise<void> {
    this.#stopped = true
    for (const viewer of this.#viewers) viewer.left.abort()
  }

  #listen(): { client: Client; feed: LiveFeed; started: Promise<void> } {
    const client = this.#client()
    const onEvent = (event: HeartEvent): void => {
      // A feed that is stopping still hands over what it holds.
      if (this.#shared?.feed !== feed) return
      const row = eventRow(event)
      for (const viewer of this.#viewers) viewer.offer(row)
    }
    const feed = new LiveFeed({ families: ['HeartbeatEvent', 'JobEvent'] }, { onEvent })
    return { client, feed, started: feed.start(client, this.#logger) }
  }

  #remove(viewer: Viewer): void {
    this.#viewers.delete(viewer)
    if (this.#viewers.size) return
    void this.#shared?.feed.stop()
    this.#shared = undefined
  }

  /** A dispatcher that has stopped has no client, and one that started again has another. */
  #isCurrent(client: Client): boolean {
    try {
      return this.#client() === client
    } catch {
      return false
    }
  }
}

function messageOf(batch: EventBatch): Uint8Array {
  return Buffer.from(`data: ${JSON.stringify(batch)}\n\n`)
}
