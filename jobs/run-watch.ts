import { z } from 'zod'
import type { Client } from '../events/client/client.ts'
import { HeartError, hasCode, validate } from '../events/contract/errors.ts'
import { MAX_BATCH } from '../events/contract/limits.ts'
import type { Run } from '../events/contract/records.ts'
import { noSuchRun } from '../events/contract/refusals.ts'
import { type Duration, duration, millis } from '../events/contract/time.ts'
import { inCleanContext } from '../events/runtime/clean-context.ts'
import { WakeSignal } from '../events/runtime/wake-signal.ts'
import type { Relay } from './outbox/relay.ts'

export interface WaitForRunOptions {
  /** After this long, the run is given as it is. By default there is no limit. */
  timeout?: Duration
  /** Rejects with the signal's reason. The run goes on. */
  signal?: AbortSignal
}

const waitOptions = z.strictObject({
  timeout: duration.transform(millis).optional(),
  signal: z.instanceof(AbortSignal).optional(),
})

/** The pause between two looks starts short with each new waiter, and grows by a fifth each time, in ms. */
const SHORTEST_PAUSE = 5
const LONGEST_PAUSE = 250
/** A look asks about this many runs at a time, so that its request fits the smallest useful bus. */
const IDS_PER_REQUEST = MAX_BATCH / 5

interface Lookup {
  id: string
  readerRunId: string | undefined
}

interface Waiter extends Lookup {
  deadline: number
  /** Ends the wait. With an error, `waitForRun` rejects. */
  wake(error?: unknown): void
}

/**
 * Implements `waitForRun`. It asks the store, through any Heart, so it needs no event. All of a dispatcher's waiters share
 * one loop, which reads no inputs.
 */
export class RunWatch {
  readonly #client: Client
  readonly #relay: Relay | undefined
  readonly #waiters = new Set<Waiter>()
  readonly #newcomer: WakeSignal
  #pause = SHORTEST_PAUSE
  #isLooking = false

  constructor(client: Client, relay: Relay | undefined) {
    this.#client = client
    this.#relay = relay
    this.#newcomer = new WakeSignal(client.clock)
  }

  async waitFor(lookup: Lookup, options: WaitForRunOptions): Promise<Run> {
    const { timeout = Number.POSITIVE_INFINITY, signal } = validate(waitOptions, options, 'options')
    const { clock } = this.#client
    const deadline = clock.now() + timeout
    signal?.throwIfAborted()
    // The run may have been enqueued in a transaction that has only just committed.
    await inCleanContext(() => this.#relay?.rowsBefore(lookup.id))
    const timeIsUp = new AbortController()
    const cancel = Number.isFinite(timeout) ? clock.after(timeout, () => timeIsUp.abort()) : undefined
    const isOver = (): boolean => timeIsUp.signal.aborted || clock.now() >= deadline
    try {
      for (;;) {
        const run = await this.#read(lookup).catch((error: unknown) => {
          if (isOver() || !isOutage(error)) throw error
        })
        if (run && (isOver() || (run.state !== 'pending' && run.state !== 'running'))) return run
        await this.#untilEnded({ ...lookup, deadline }, AbortSignal.any([timeIsUp.signal, ...(signal ? [signal] : [])]))
        signal?.throwIfAborted()
      }
    } finally {
      cancel?.()
    }
  }

  stop(): void {
    const error = new HeartError('NOT_STARTED', 'The dispatcher stopped while it waited for a run. The run goes on.')
    for (const waiter of this.#waiters) waiter.wake(error)
    this.#newcomer.notify()
  }

  /** Wakes the waiters whose runs have ended, or whose time is up. */
  async look(): Promise<void> {
    const waiters = [...this.#waiters]
    for (const readerRunId of new Set(waiters.map((waiter) => waiter.readerRunId))) {
      const group = waiters.filter((waiter) => waiter.readerRunId === readerRunId)
      for (let from = 0; from < group.length; from += IDS_PER_REQUEST)
        await this.#lookAt(group.slice(from, from + IDS_PER_REQUEST), readerRunId)
    }
  }

  async #lookAt(waiters: Waiter[], readerRunId: string | undefined): Promise<void> {
    try {
      const { ids } = await this.#client.call('admin.openRuns', { ids: waiters.map(({ id }) => id), readerRunId })
      const open = new Set(ids)
      for (const waiter of waiters)
        if (!open.has(waiter.id) || this.#client.clock.now() >= waiter.deadline) waiter.wake()
    } catch (error) {
      if (!isOutage(error)) for (const waiter of waiters) waiter.wake(error)
    }
  }

  async #read(lookup: Lookup): Promise<Run> {
    const { run } = await this.#client.call('admin.getRun', lookup)
    if (!run) throw noSuchRun(lookup.id)
    return run
  }

  #untilEnded(about: Omit<Waiter, 'wake'>, signal: AbortSignal): Promise<void> {
    return new Promise((resolve, reject) => {
      if (signal.aborted) return resolve()
      const onAbort = (): void => waiter.wake()
      const waiter: Waiter = {
        ...about,
        wake: (error) => {
          this.#waiters.delete(waiter)
          signal.removeEventListener('abort', onAbort)
          if (error) reject(error)
          else resolve()
        },
      }
      signal.addEventListener('abort', onAbort)
      this.#waiters.add(waiter)
      if (this.#pause > 10 * SHORTEST_PAUSE) this.#newcomer.notify()
      this.#pause = SHORTEST_PAUSE
      if (!this.#isLooking) void inCleanContext(() => this.#keepLooking())
    })
  }

  async #keepLooking(): Promise<void> {
    this.#isLooking = true
    while (this.#waiters.size) {
      // With very many waiters, looks must stay a small part of the Heart's work.
      await this.#newcomer.wait(this.#pause + this.#waiters.size / 20)
      this.#pause = Math.min(LONGEST_PAUSE, 1.2 * this.#pause)
      await this.look()
    }
    this.#isLooking = false
  }
}

function isOutage(error: unknown): boolean {
  return hasCode(error, 'HEART_UNAVAILABLE', 'STORE_FAILED')
}
