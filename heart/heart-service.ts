import type { Bus, Unsubscribe } from '../events/bus/bus.ts'
import { LocalBus } from '../events/bus/local-bus.ts'
import { HeartError } from '../events/contract/errors.ts'
import { ROLES, SUBJECT_PREFIX } from '../events/contract/protocol.ts'
import type { Clock } from '../events/runtime/clock.ts'
import type { Service } from '../events/runtime/lifecycle.ts'
import { Engine } from './engine/engine.ts'
import { holdHead, peekHead } from './log/event-log.ts'
import type { Settings } from './records/settings.ts'
import { Endpoint } from './requests/endpoint.ts'
import type { Step } from './transaction/operation.ts'
import type { Turn } from './transaction/turn.ts'

/** A Heart on a bus, for one start and one stop. The bus is its owner's to open and close. */
export class HeartService implements Service {
  readonly engine: Engine
  readonly #settings: Settings
  readonly #bus: Bus
  readonly #clock: Clock
  readonly #endpoint: Endpoint
  #serving: Unsubscribe[] = []
  #isOpen = false

  constructor(settings: Settings, bus: Bus, clock: Clock) {
    this.#settings = settings
    this.#bus = bus
    this.#clock = clock
    this.engine = new Engine(settings, bus, clock)
    this.#endpoint = new Endpoint(this.engine, settings.logger)
  }

  get shortestRetention(): number {
    const { runs, events } = this.#settings.retention
    return Math.min(runs, events)
  }

  /** Opens the store and answers requests. Nothing fires until `engine.startTicking()`. */
  async start(): Promise<void> {
    const { store, logger } = this.#settings
    await store.open({ logger, wake: () => this.engine.wake() })
    this.#isOpen = true
    if (!(await this.engine.read(peekHead)).name) await this.engine.submit({ run: holdHead })
    this.#serveOn(this.#bus)
  }

  /** A way to this Heart from inside its process, which needs no rights on NATS and works while NATS is down. */
  localBus(): Bus {
    const bus = new LocalBus(this.#clock)
    this.#serveOn(bus)
    this.engine.publishOn(bus)
    return bus
  }

  #serveOn(bus: Bus): void {
    const respond = (subject: string, body: string): Promise<string> => this.#endpoint.respond(subject, body)
    this.#serving.push(...ROLES.map((role) => bus.serve(`${SUBJECT_PREFIX}${role}.`, respond)))
  }

  async stop(): Promise<void> {
    for (const stopServing of this.#serving.splice(0)) stopServing()
    if (!this.#isOpen) return
    await this.engine.stop()
    await this.#endpoint.drained()
    await this.#settings.store.close()
  }

  /** Rejects with the reason why this Heart cannot do its work. */
  async checkReady(): Promise<void> {
    if (!this.#bus.connected) throw new HeartError('HEART_UNAVAILABLE', 'NATS is not connected.')
    if (this.engine.failure) throw this.engine.failure
    await this.engine.read(peekHead)
  }

  /** The first time after an instant at which anything is due: a heartbeat, a deadline, or a run of one of these jobs. */
  nextDue(jobs: string[], after: number): Promise<number> {
    return this.engine.read(function* ({ ledger }: Turn): Step<number> {
      const first = (column: string): { order: { column: string; from: number }; limit: number } => ({
        order: { column, from: after + 1 },
        limit: 1,
      })
      const waking = [
        ...(yield* ledger.rows('heartbeats', first('wakeAt'))),
        ...(yield* ledger.rows('runs', first('wakeAt'))),
      ]
      const ready = jobs.length
        ? yield* ledger.rows('runs', { match: { column: 'job', values: jobs }, ...first('readyAt') })
        : []
      return Math.min(...waking.map(({ wakeAt }) => Number(wakeAt)), ...ready.map(({ readyAt }) => Number(readyAt)))
    })
  }
}
