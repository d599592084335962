import type { Bus, Unsubscribe } from '../events/bus/bus.ts'
import { LocalBus } from '../events/bus/local-bus.ts'
import { HeartError } from '../events/contract/errors.ts'
import { ROLES, SUBJECT_PREFIX } from '../events/contract/protocol.ts'
import type { Clock } from '../events/runtime/clock.ts'
import type { Service } from '../events/runtime/lifecycle.ts'
import { Engine } from './engine/engine.ts'
import { lockLogHead, readLogHead } from './log/event-log.ts'
import { nextDue } from './queries/next-due.ts'
import { liveHearts } from './queries/status.ts'
import { lacksQueues, rebuildQueues } from './queues/rebuild.ts'
import type { Settings } from './records/settings.ts'
import { Endpoint } from './requests/endpoint.ts'

/**
 * A running Heart, from one start to its stop: the engine and the endpoint on a bus.
 * The caller opens and closes the bus.
 */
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
    this.#endpoint = new Endpoint(this.engine, settings.logger, clock)
  }

  get shortestRetention(): number {
    const { runs, events, failed = runs } = this.#settings.retention
    return Math.min(runs, events, failed)
  }

  /** Opens the store and answers requests. Nothing fires until `engine.startTicking()`. */
  async start(): Promise<void> {
    const { store, logger } = this.#settings
    await store.open({ logger, wake: () => this.engine.wake() })
    this.#isOpen = true
    if (!(await this.engine.read(readLogHead)).name) await this.engine.submit({ run: lockLogHead })
    if (await this.engine.read(lacksQueues)) await this.engine.submit({ run: rebuildQueues, exclusive: true })
    this.#serveOn(this.#bus)
  }

  /** Returns an in-process bus to this Heart. That bus needs no NATS permissions, and works while NATS is down. */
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
    if (this.engine.health.failure) throw this.engine.health.failure
    await this.engine.read(readLogHead)
  }

  /** Whether another Heart has lately reported that it uses this store. */
  async sharesStore(): Promise<boolean> {
    return (await this.engine.read(liveHearts)).some(({ id }) => id !== this.engine.id)
  }

  /** Does housekeeping until none is left. For the test kit, whose Heart does not scan on a timer. */
  async doHousekeeping(): Promise<void> {
    const { engine } = this
    engine.housekeeping.failedRuns.restart()
    while (await engine.submit({ run: (turn) => engine.housekeeping.run(turn) }));
  }

  /** The first time later than `after` at which there is work to do. The test kit moves its clock to that time. */
  nextDue(jobs: string[], after: number): Promise<number> {
    return this.engine.read((turn) => nextDue(turn, jobs, after))
  }
}
