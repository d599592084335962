import { hostname } from 'node:os'
import { hasCode } from '../../events/contract/errors.ts'
import { SECOND } from '../../events/contract/time.ts'
import { sleep, within } from '../../events/runtime/clock.ts'
import type { JobRuntime } from '../definition/job.ts'
import type { Execution } from './execution.ts'
import type { RunServices } from './run-context.ts'
import { Slots } from './slots.ts'

/** How long a poll waits at the Heart for runs. A dead worker's last poll can still be leased runs for this long. */
const POLL_WAIT = SECOND
/**
 * How long past `POLL_WAIT` the worker waits for a poll's reply.
 * The worker allows a multiple of this after failed polls, in case the Heart is just slow.
 */
const POLL_SLACK = 500
const PAUSE_AFTER_ERROR = 100

export interface WorkerSettings {
  app: string
  version: number | undefined
  concurrency: number
  lease: number
}

/** Declares an app's jobs, and asks the Heart for as many runs as it has room for. */
export class Worker {
  readonly #id: string
  readonly #settings: WorkerSettings
  readonly #jobs: Map<string, JobRuntime>
  readonly #services: RunServices
  readonly #slots: Slots
  readonly #stopping = new AbortController()
  readonly #stopped = new AbortController()
  #polling: Promise<void> | undefined
  #isDeclared = false
  #poll = 0

  constructor(settings: WorkerSettings, jobs: Map<string, JobRuntime>, services: RunServices) {
    this.#id = services.client.newId()
    this.#settings = settings
    this.#jobs = jobs
    this.#services = services
    this.#slots = new Slots(this.#id, settings.concurrency, jobs, services)
  }

  async declare(): Promise<void> {
    const { app, version, concurrency, lease } = this.#settings
    const jobs = [...this.#jobs.values()].map(({ declaration }) => declaration)
    const worker = { id: this.#id, host: hostname() || undefined, concurrency, lease }
    const { outdatedBy } = await this.#services.client.call('work.declare', { app, version, worker, jobs })
    this.#isDeclared = true
    if (outdatedBy === undefined) return
    this.#services.logger.warn(
      { app, version, outdatedBy },
      'A newer `version` of this app has started, so its job definitions stay in force',
    )
  }

  start(): void {
    if (this.#stopping.signal.aborted) return
    this.#polling = this.#keepPolling()
    void this.#keepRenewing()
  }

  /** Polls once, and resolves when the leased runs have been settled. The test kit calls this instead of `start`. */
  async runDue(): Promise<Execution[]> {
    const request = { worker: this.#id, poll: ++this.#poll, limit: this.#slots.free }
    return Promise.all(this.#slots.take(await this.#services.client.poll(request, 60 * SECOND), { start: true }))
  }

  /**
   * Stops taking runs, and waits for the running ones.
   * After `timeout` they are aborted and handed back to the Heart.
   */
  async stop(timeout: number): Promise<void> {
    const { client } = this.#services
    this.#stopping.abort()
    this.#slots.freed.notify()
    this.#slots.handBack({ started: false })
    // Send a poll for zero runs: a newer poll makes the Heart answer the one that is still waiting.
    if (this.#polling) client.poll({ worker: this.#id, poll: this.#poll + 1, limit: 0 }, POLL_WAIT).catch(() => {})
    await within(client.clock, timeout, this.#slots.ended())
    this.#slots.handBack({ started: true })
    await this.#polling
    this.#stopped.abort()
    await within(client.clock, client.requestTimeout, this.#slots.settled())
    if (this.#isDeclared)
      await within(
        client.clock,
        SECOND,
        client.call('work.retire', { worker: this.#id }).catch(() => {}),
      )
  }

  async #keepPolling(): Promise<void> {
    const { client, logger } = this.#services
    const { signal } = this.#stopping
    let heard = this.#poll
    while (!signal.aborted) {
      try {
        if (!this.#isDeclared) await Promise.race([this.declare(), sleep(client.clock, client.requestTimeout, signal)])
        // Yield first, so that runs ending in the same tick free their slots, and one poll can ask for all of them.
        await new Promise<void>((resolve) => client.clock.soon(resolve))
        const limit = this.#slots.free
        if (signal.aborted) return
        if (!limit) {
          await this.#slots.freed.wait(POLL_WAIT)
          continue
        }
        const poll = ++this.#poll
        const timeout = POLL_WAIT + POLL_SLACK * Math.min(poll - heard, 4)
        const granted = await client.poll({ worker: this.#id, poll, limit, wait: POLL_WAIT, heard }, timeout)
        heard = poll
        this.#slots.take(granted, { start: !signal.aborted })
      } catch (err) {
        const isOutage = hasCode(err, 'HEART_UNAVAILABLE', 'STORE_FAILED', 'NOT_FOUND')
        if (hasCode(err, 'NOT_FOUND')) this.#isDeclared = false
        if (!isOutage) logger.error({ err }, 'The worker cannot take runs, and keeps trying')
        await sleep(client.clock, isOutage ? PAUSE_AFTER_ERROR : 5 * SECOND, signal)
      }
    }
  }

  async #keepRenewing(): Promise<void> {
    const { signal } = this.#stopped
    while (true) {
      await sleep(this.#services.client.clock, this.#settings.lease / 3, signal)
      if (signal.aborted) return
      if (!(await this.#slots.renew().catch(() => true))) this.#isDeclared = false
    }
  }
}
