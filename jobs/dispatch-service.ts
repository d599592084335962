import type { Bus } from '../events/bus/bus.ts'
import { Client } from '../events/client/client.ts'
import { hasCode } from '../events/contract/errors.ts'
import { SECOND } from '../events/contract/time.ts'
import type { Feed } from '../events/feeds/feed.ts'
import { sleep, within } from '../events/runtime/clock.ts'
import type { Service } from '../events/runtime/lifecycle.ts'
import type { Wiring } from '../heart/heart.ts'
import { HeartService } from '../heart/heart-service.ts'
import { JOB_RUNTIME } from './definition/job.ts'
import { MiddlewareStack } from './definition/middleware.ts'
import { register } from './definition/registry.ts'
import { isSqlite } from './definition/transactions.ts'
import type { DispatcherSettings } from './options.ts'
import { warnOfOtherHearts } from './other-hearts.ts'
import { PostgresOutbox } from './outbox/postgres-outbox.ts'
import { Relay } from './outbox/relay.ts'
import { SqliteOutbox } from './outbox/sqlite-outbox.ts'
import { type CallingRun, currentRun } from './publishing/current-run.ts'
import { Publisher } from './publishing/publisher.ts'
import { RunWatch } from './run-watch.ts'
import { needsEveryJobEvent } from './subscriptions.ts'
import { Worker } from './worker/worker.ts'

const STOP_TIMEOUT = 30 * SECOND

export interface DispatcherWiring extends Wiring {
  /**
   * Starts no background loops.
   * The test kit then fires heartbeats, takes runs and relays outbox rows by direct calls.
   */
  manual?: boolean
}

/** The parts of a running dispatcher. `JobDispatcher` creates a new instance for each start. */
export class DispatchService implements Service<number> {
  readonly bus: Bus
  readonly client: Client
  readonly publisher: Publisher
  readonly runWatch: RunWatch
  readonly heart: HeartService | undefined
  readonly worker: Worker | undefined
  readonly relay: Relay | undefined
  /**
   * Resolves once the jobs are declared to a Heart.
   * `start` waits for that only up to `requestTimeout`, so this promise may resolve long after `start` has.
   */
  connected: Promise<void> | undefined
  readonly #settings: DispatcherSettings
  readonly #manual: boolean
  readonly #feeds: Set<Feed>
  readonly #unregister: () => void
  #declaring: Promise<unknown> | undefined
  #watching: Promise<void> | undefined
  #signal = new AbortController().signal

  constructor(settings: DispatcherSettings, { clock, bus, manual = false }: DispatcherWiring, feeds: Set<Feed>) {
    const { logger, database } = settings
    const jobs = new Map(settings.jobs.map((job) => [job.name, job[JOB_RUNTIME]]))
    this.#settings = settings
    this.#manual = manual
    this.#feeds = feeds
    this.bus = bus(settings.nats, logger)
    this.client = new Client(this.bus, clock, settings.requestTimeout)
    this.heart = settings.heart && new HeartService(settings.heart, this.bus, clock)
    this.relay =
      database &&
      new Relay(isSqlite(database) ? new SqliteOutbox(database) : new PostgresOutbox(database), this.client, logger)
    const { app, version, concurrency, lease, ambientRun } = settings
    const middleware = new MiddlewareStack(settings.middleware)
    this.publisher = new Publisher(this.client, jobs, this.relay, () => this.#declare(), { ambientRun, middleware })
    this.runWatch = new RunWatch(this.client, this.relay)
    const services = { client: this.client, publisher: this.publisher, middleware, logger }
    // The test kit's leases never end, and a test should not hang on a handler that has timed out.
    const handlerGrace = manual ? 0 : lease
    this.worker = settings.worker
      ? new Worker({ app, version, concurrency, lease, handlerGrace }, jobs, services)
      : undefined
    this.#unregister = register(settings.jobs, {
      enqueue: (job, input, options) => this.publisher.enqueueAsAmbientCaller(job, input, options),
      isExecutingCaller: () => this.ownCallingRun !== undefined,
    })
  }

  /** The run that the calling code is inside, if this dispatcher executes it. */
  get ownCallingRun(): CallingRun | undefined {
    const run = currentRun()
    return run?.publisher === this.publisher ? run : undefined
  }

  async start(signal: AbortSignal): Promise<void> {
    const { logger, requestTimeout, heart } = this.#settings
    this.#signal = signal
    const feeds = [...this.#feeds]
    await this.relay?.open()
    await this.heart?.start()
    if (heart && !heart.store.durable) this.relay?.warnOfMemoryStore()
    const connecting = this.#connect(feeds)
    this.connected = connecting
    const waiting = new AbortController()
    const timeIsUp = sleep(this.client.clock, requestTimeout, AbortSignal.any([signal, waiting.signal])).then(
      () => false,
    )
    const isConnected = await Promise.race([connecting.then(() => true), timeIsUp]).finally(() => waiting.abort())
    if (isConnected || signal.aborted) return
    logger.warn(`No Heart answered within ${requestTimeout} ms; the dispatcher keeps trying`)
    connecting.catch((err: unknown) => {
      if (signal.aborted) return
      logger.error({ err }, 'The dispatcher could not connect')
      this.#begin()
    })
  }

  async stop(timeout = STOP_TIMEOUT): Promise<void> {
    const { client } = this
    await this.worker?.stop(timeout)
    await this.relay?.stop()
    await within(client.clock, Math.min(timeout + SECOND, client.requestTimeout), client.drained())
    await within(client.clock, timeout + SECOND, Promise.all([...this.#feeds].map((feed) => feed.stop())))
    this.#unregister()
    this.runWatch.stop()
    client.close()
    await this.heart?.stop()
    await this.bus.close()
  }

  /** Starts a feed, retrying for as long as no Heart answers. */
  listen(feed: Feed): Promise<void> {
    return this.#retryThroughOutages(async () => {
      if (this.#feeds.has(feed)) await feed.start(this.client, this.#settings.logger)
      if (needsEveryJobEvent(feed)) await this.#watchForOtherHearts()
    })
  }

  #watchForOtherHearts(): Promise<void> | undefined {
    const { logger, nats } = this.#settings
    if (!this.heart || nats !== undefined || this.#manual) return undefined
    this.#watching ??= warnOfOtherHearts(this.heart, { clock: this.client.clock, logger, signal: this.#signal })
    return this.#watching
  }

  /**
   * Subscribes observers and declares the jobs, and only then starts the background loops. A heartbeat that is already
   * due at the start then finds its job declared when an embedded Heart fires it, and observers get its events.
   */
  async #connect(feeds: Feed[]): Promise<void> {
    await this.bus.open()
    await Promise.all(feeds.map((feed) => this.listen(feed)))
    if (this.worker || this.#settings.jobs.length) await this.#retryThroughOutages(() => this.#declare())
    this.#begin()
  }

  #declare(): Promise<unknown> {
    const jobs = this.#settings.jobs.map((job) => job[JOB_RUNTIME].declaration)
    this.#declaring ??= (this.worker?.declare() ?? this.client.call('admin.describe', { jobs })).finally(() => {
      this.#declaring = undefined
    })
    return this.#declaring
  }

  /**
   * Declares the jobs again periodically, in case the Heart has restarted with an empty store.
   * This is for dispatchers without a worker: a worker learns of such a restart from its polls.
   */
  async #keepDescribing(): Promise<void> {
    while (true) {
      await sleep(this.client.clock, this.#settings.lease / 3, this.#signal)
      if (this.#signal.aborted) return
      await this.#declare().catch(() => {})
    }
  }

  #begin(): void {
    if (this.#manual || this.#signal.aborted) return
    this.heart?.engine.startTicking()
    this.worker?.start()
    this.relay?.start()
    if (!this.worker && !this.heart && this.#settings.jobs.length) void this.#keepDescribing()
  }

  async #retryThroughOutages(attempt: () => Promise<unknown>): Promise<void> {
    while (!this.#signal.aborted) {
      try {
        await attempt()
        return
      } catch (error) {
        if (!hasCode(error, 'HEART_UNAVAILABLE', 'STORE_FAILED')) throw error
      }
    }
  }
}
