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
const BATCH_INTERVAL = SECOND / 4
/** An empty batch is sent after this long without events, because proxies close idle connections. */
const KEEP_ALIVE_INTERVAL = 15 * SECOND

export const streamFilter = z.strictObject({ search: searchText.optional(), only: z.literal('problems').optional() })
type StreamFilter = z.output<typeof streamFilter>

/** One server-sent message: the latest events, oldest first, and how many before them were left out. */
export interface EventBatch {
  events: EventRow[]
  omitted: number
}

/** Buffers the events that have not yet been sent to one browser. When the buffer is full, the oldest is dropped. */
class Viewer {
  /** Aborted when this browser's stream ends, for whatever reason. */
  readonly closed = new AbortController()
  readonly #filter: StreamFilter
  #batch: EventBatch = { events: [], omitted: 0 }

  constructor(filter: StreamFilter) {
    this.#filter = filter
  }

  addIfMatching(row: EventRow): void {
    const { only, search } = this.#filter
    if (only && !row.problem) return
    const { message, heartbeatId, runId, userId, type } = row
    if (search && ![message, heartbeatId, runId, userId, type].some((text) => text?.includes(search))) return
    if (this.#batch.events.push(row) <= EVENTS_PER_BATCH) return
    this.#batch.events.shift()
    this.#batch.omitted++
  }

  /**
   * Waits for the next batch, which is empty if it is only a keep-alive. Returns `undefined` once the stream has ended,
   * or `isCurrent` says that the feed's client is no longer in use.
   */
  async nextBatch(isCurrent: () => boolean): Promise<EventBatch | undefined> {
    for (
      let waited = 0;
      waited === 0 || (!this.#batch.events.length && waited < KEEP_ALIVE_INTERVAL);
      waited += BATCH_INTERVAL
    ) {
      await sleep(systemClock, BATCH_INTERVAL, this.closed.signal)
      if (!isCurrent()) this.closed.abort()
      if (this.closed.signal.aborted) return undefined
    }
    const batch = this.#batch
    this.#batch = { events: [], omitted: 0 }
    return batch
  }
}

/** Streams events to browsers as server-sent events. All streams share one feed, which runs only while one is open. */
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

  /**
   * Opens a stream for one browser, and resolves once the shared feed is subscribed. The next batch is built only after
   * the previous one was read, so batches do not pile up behind a slow browser.
   */
  async open(filter: StreamFilter, disconnected: AbortSignal): Promise<ReadableStream<Uint8Array>> {
    if (this.#stopped) throw new HeartError('NOT_STARTED', 'The dashboard has stopped.')
    if (this.#viewers.size >= MAX_VIEWERS) {
      throw new HeartError('LIMIT_EXCEEDED', `${MAX_VIEWERS} live feeds are open already. Close one and try again.`)
    }
    this.#shared ??= this.#startFeed()
    const { client, started } = this.#shared
    const viewer = new Viewer(filter)
    const closeViewer = (): void => viewer.closed.abort()
    this.#viewers.add(viewer)
    viewer.closed.signal.addEventListener('abort', () => this.#remove(viewer))
    disconnected.addEventListener('abort', closeViewer)
    if (disconnected.aborted) closeViewer()
    await started.catch((error: unknown) => {
      closeViewer()
      throw error
    })
    let isCancelled = false
    return new ReadableStream({
      start: (stream) => stream.enqueue(encodeMessage({ events: [], omitted: 0 })),
      pull: async (stream) => {
        const batch = await viewer.nextBatch(() => this.#isCurrent(client))
        if (batch) stream.enqueue(encodeMessage(batch))
        else if (!isCancelled) stream.close()
      },
      cancel() {
        isCancelled = true
        closeViewer()
      },
    })
  }

  async stop(): Promise<void> {
    this.#stopped = true
    for (const viewer of this.#viewers) viewer.closed.abort()
  }

  #startFeed(): { client: Client; feed: LiveFeed; started: Promise<void> } {
    const client = this.#client()
    const onEvent = (event: HeartEvent): void => {
      // A feed that is stopping still delivers its queued events. Ignore them: any viewers now belong to a newer feed.
      if (this.#shared?.feed !== feed) return
      const row = eventRow(event)
      for (const viewer of this.#viewers) viewer.addIfMatching(row)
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

  /**
   * Whether `client` is still the one in use. A stopped dispatcher has no client, and a restarted one has a new one.
   */
  #isCurrent(client: Client): boolean {
    try {
      return this.#client() === client
    } catch {
      return false
    }
  }
}

function encodeMessage(batch: EventBatch): Uint8Array {
  return Buffer.from(`data: ${JSON.stringify(batch)}\n\n`)
}
