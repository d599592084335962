import type { Bus } from '../events/bus/bus.ts'
import { LocalBus } from '../events/bus/local-bus.ts'
import { NatsBus } from '../events/bus/nats-bus.ts'
import type { NatsOptions } from '../events/bus/nats-options.ts'
import { type Clock, systemClock } from '../events/runtime/clock.ts'
import { Lifecycle, type Service } from '../events/runtime/lifecycle.ts'
import type { Logger } from '../events/runtime/logger.ts'
import { HeartService } from './heart-service.ts'
import { type HeartOptions, settingsOf } from './records/settings.ts'

/** The clock and bus that a Heart or a dispatcher uses. Tests and the simulation pass their own. */
export interface Wiring {
  clock: Clock
  /** Makes the bus for one start. */
  bus(nats: NatsOptions | undefined, logger: Logger): Bus
  /** If given, a starting Heart fires nothing until this has resolved. */
  beforeFiring?(): Promise<unknown> | undefined
}

export function wiringOn(clock: Clock): Wiring {
  return { clock, bus: (nats, logger) => (nats === undefined ? new LocalBus(clock) : new NatsBus(nats, logger)) }
}

/** The scheduler as a service: it keeps heartbeats and runs in its store, and serves dispatchers over NATS. */
export class Heart implements AsyncDisposable {
  readonly #lifecycle: Lifecycle<Service & { service: HeartService }>

  constructor(options?: HeartOptions)
  /** @internal */
  constructor(options: HeartOptions, wiring: Wiring)
  constructor(options: HeartOptions = {}, wiring: Wiring = wiringOn(systemClock)) {
    const settings = settingsOf(options)
    this.#lifecycle = new Lifecycle('Heart', () => {
      const bus = wiring.bus(settings.nats, settings.logger)
      const service = new HeartService(settings, bus, wiring.clock)
      const giveUp = (): void => void bus.close()
      return {
        service,
        async start(signal) {
          await service.start()
          if (wiring.beforeFiring) await wiring.beforeFiring()
          service.engine.startTicking()
          signal.throwIfAborted()
          signal.addEventListener('abort', giveUp)
          await bus.open().finally(() => signal.removeEventListener('abort', giveUp))
        },
        async stop() {
          await service.stop()
          await bus.close()
        },
      }
    })
  }

  /** Opens the store, and resolves once the Heart is serving on NATS, however long connecting takes. Safe to repeat. */
  start(): Promise<void> {
    return this.#lifecycle.start()
  }

  /** Answers the requests that have already arrived, then closes the store. Safe to repeat. */
  stop(): Promise<void> {
    return this.#lifecycle.stop()
  }

  [Symbol.asyncDispose](): Promise<void> {
    return this.stop()
  }

  /** @internal */
  get service(): HeartService {
    return this.#lifecycle.require().service
  }
}
