import { pino } from 'pino'
import { expect, onTestFinished } from 'vitest'
import type { Bus } from '../../events/bus/bus.ts'
import { LocalBus } from '../../events/bus/local-bus.ts'
import { NatsBus } from '../../events/bus/nats-bus.ts'
import { eventSubject, families, type HeartEvent, typesOf } from '../../events/contract/events.ts'
import { type Duration, millis } from '../../events/contract/time.ts'
import { sleep } from '../../events/runtime/clock.ts'
import { type DispatcherOptions, Heart, type HeartbeatStore, type HeartOptions, JobDispatcher } from '../../index.ts'
import { CustomStore } from '../compatibility/custom-store/store.ts'
import { type NatsServer, startNats } from './nats.ts'
import { ProcessWiring, type Traffic } from './process-wiring.ts'
import { onlyInFullSuite } from './quick-suite.ts'
import { freshStore, type StoreKind } from './stores.ts'
import { VirtualClock } from './virtual-clock.ts'

export interface Setting {
  bus: 'embedded' | 'nats'
  store: StoreKind['name']
}

/** Both buses, for `describe.each(buses)('$bus', …)`. The custom store is here so that every feature runs on it. */
export const buses: Setting[] = [
  { bus: 'embedded', store: 'memory' },
  ...onlyInFullSuite({ bus: 'nats', store: 'sqlite' }, { bus: 'embedded', store: 'custom' }),
]
/** Both buses and every store. */
export const everywhere: Setting[] = [...buses, ...onlyInFullSuite({ bus: 'nats', store: 'postgres' })]

const DAY = '2027-01-04'

/** `'10:05'` and `'10:05:30'` are UTC on the day on which worlds start. Anything else is read as `Date` reads it. */
export function at(time: string): Date {
  return new Date(/^\d\d:/.test(time) ? `${DAY}T${time}Z` : time)
}

/**
 * Real Hearts and dispatchers with their loops running, on one store, one bus and a virtual clock.
 * The clock stands still while a test awaits a promise, so pass a promise that depends on a timer to `finish`.
 */
export class World {
  readonly clock: VirtualClock
  readonly store: HeartbeatStore
  readonly nats: NatsServer | undefined
  /** The bus of a world that has no NATS server. */
  readonly localBus: LocalBus
  /** Every event that any Heart has published, of all families. */
  readonly events: HeartEvent[] = []
  /** What every Heart and dispatcher has logged, from debug up. */
  readonly logs: { level: number; msg: string; [field: string]: unknown }[] = []
  readonly logger = pino({ level: 'debug' }, { write: (line) => this.logs.push(JSON.parse(line)) })
  readonly #traffic: Traffic = { steps: 0, transactions: 0 }
  readonly #natsBuses: NatsBus[] = []
  /** NATS connections that are opening or closing. `finish` waits for them in real time, without moving the clock. */
  readonly #opening: Promise<unknown>[] = []
  readonly #processes: { wiring: ProcessWiring; stop(): Promise<void> }[] = []

  /** The world is shut down when the test finishes. `natsConfig` is the text of the NATS server's configuration. */
  static async create(setting: Setting, { now = '00:00', natsConfig }: { now?: string; natsConfig?: string } = {}) {
    const store = await freshStore[setting.store]()
    const nats = setting.bus === 'nats' ? await startNats({ config: natsConfig }) : undefined
    const world = new World(new VirtualClock(at(now)), store, nats)
    onTestFinished(() => world.#clear())
    return world
  }

  private constructor(clock: VirtualClock, store: HeartbeatStore, nats: NatsServer | undefined) {
    this.clock = clock
    this.store = store
    this.nats = nats
    this.localBus = new LocalBus(clock)
  }

  /** A started Heart, on the world's store unless given another. Its `wiring` can freeze it or crash it. */
  async heart({ store = this.store, ...options }: HeartOptions = {}): Promise<Heart & { wiring: ProcessWiring }> {
    const wiring = new ProcessWiring(this.clock, this.#traffic)
    const bus = () => wiring.wrapBus(this.#recording(this.#bus()))
    const heart = new Heart(
      { logger: this.logger, ...options, store: wiring.wrapStore(store) },
      { clock: wiring.clock, bus },
    )
    this.#processes.push({ wiring, stop: () => heart.stop() })
    await heart.start()
    await this.settle()
    return Object.assign(heart, { wiring })
  }

  /** A dispatcher of the app `'test'` that is not started yet. */
  idleDispatcher(options: DispatcherOptions = {}): JobDispatcher & { wiring: ProcessWiring } {
    const wiring = new ProcessWiring(this.clock, this.#traffic)
    const dispatcher = new JobDispatcher(
      { logger: this.logger, app: 'test', nats: this.nats?.url ?? 'in-process', ...options },
      { clock: wiring.clock, bus: () => wiring.wrapBus(this.#bus()) },
    )
    this.#processes.unshift({ wiring, stop: () => dispatcher.stop({ timeout: 0 }) })
    return Object.assign(dispatcher, { wiring })
  }

  async dispatcher(options: DispatcherOptions = {}): Promise<JobDispatcher & { wiring: ProcessWiring }> {
    const dispatcher = this.idleDispatcher(options)
    await this.finish(dispatcher.start())
    await this.settle()
    return dispatcher
  }

  eventsOf<Type extends HeartEvent['type']>(type: Type): Extract<HeartEvent, { type: Type }>[] {
    return this.events.filter((event): event is Extract<HeartEvent, { type: Type }> => event.type === type)
  }

  /** Waits on the virtual clock. Use it in a handler that should take time. */
  sleep(length: Duration, signal?: AbortSignal): Promise<void> {
    return sleep(this.clock, millis(length), signal)
  }

  /** Waits until every Heart and dispatcher is idle. It does not wait for I/O that a handler or an outbox does. */
  async settle(): Promise<void> {
    for (let before = -1; before !== this.#traffic.steps || this.#traffic.transactions || this.clock.pending; ) {
      before = this.#traffic.steps
      await new Promise(setImmediate)
      if (before !== this.#traffic.steps || this.#traffic.transactions || this.clock.pending) continue
      // The first round trip flushes each connection's messages to the server. The second delivers them to subscribers.
      for (let round = 0; round < 2 && this.nats; round++) {
        await Promise.all(this.#natsBuses.map((bus) => bus.request('nobody', '', 60_000).catch(() => {})))
      }
      await new Promise(setImmediate)
    }
  }

  /** Lets time pass, firing every timer on the way. That is slow for hours or days, so use `skipTo` for those. */
  advance(by: Duration): Promise<void> {
    return this.clock.advance(millis(by), () => this.settle())
  }

  advanceTo(time: string): Promise<void> {
    return this.advance(at(time).getTime() - this.clock.now())
  }

  /** Makes the wall clock jump, forward or back, to one second before this time, and then lets that second pass. */
  async skipTo(time: string | Date): Promise<void> {
    await this.settle()
    this.clock.setWallTime((typeof time === 'string' ? at(time) : time).getTime() - 1000)
    await this.advance('1s')
  }

  /** Advances the clock in steps of 50 ms until the promise settles, and returns its result. */
  async finish<T>(promise: Promise<T>): Promise<T> {
    let done = false
    const finished = promise.then(
      () => (done = true),
      () => (done = true),
    )
    for (let step = 0; !done; step++) {
      if (step > 20_000) throw new Error('It did not finish within 1,000 s of virtual time.')
      await Promise.race([finished, Promise.all(this.#opening.splice(0))])
      await this.settle()
      if (!done && !this.#opening.length) await this.advance(50)
    }
    return promise
  }

  #bus(): Bus {
    if (!this.nats) return this.localBus
    const bus = new NatsBus(this.nats.url, this.logger)
    for (const method of ['open', 'close'] as const) {
      const real = bus[method].bind(bus)
      bus[method] = () => {
        const result = real()
        this.#opening.push(
          Promise.race([result.catch(() => {}), new Promise((done) => setTimeout(done, 5000).unref())]),
        )
        return result
      }
    }
    this.#natsBuses.push(bus)
    return bus
  }

  #recording(bus: Bus): Bus {
    return new Proxy(bus, {
      get: (target, key: keyof Bus) => {
        const member = target[key]
        if (key !== 'publish') return typeof member === 'function' ? member.bind(target) : member
        return (messages: Parameters<Bus['publish']>[0]) => {
          for (const { subject, body } of messages) this.#record(subject, body())
          target.publish(messages)
        }
      },
    })
  }

  #record(subject: string, body: string): void {
    for (const family of ['HeartbeatEvent', 'JobEvent', 'OperationalEvent'] as const) {
      if (!typesOf(family).some((type) => eventSubject(type) === subject)) continue
      for (const event of [JSON.parse(body)].flat()) this.events.push(families[family].parse(event))
    }
  }

  async #clear(): Promise<void> {
    try {
      for (const { wiring } of this.#processes) wiring.thaw()
      for (const { wiring, stop } of this.#processes) if (!wiring.dead) await this.finish(stop())
    } finally {
      await Promise.all(this.#natsBuses.map((bus) => bus.close()))
      await this.nats?.stop()
    }
    if (this.store instanceof CustomStore) {
      expect([...this.store.beyondFormat1], 'What a store of format 1 cannot do').toEqual([])
    }
  }
}
