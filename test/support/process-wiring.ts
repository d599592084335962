import type { Bus } from '../../events/bus/bus.ts'
import { HeartError } from '../../events/contract/errors.ts'
import type { Clock } from '../../events/runtime/clock.ts'
import type { HeartbeatStore } from '../../store/store.ts'

/** Callbacks run so far, and store calls under way. `World.settle` watches both to tell when everything is idle. */
export interface Traffic {
  steps: number
  transactions: number
}

/** Wraps the sending of a request. To lose the request, do not call `send`. To lose the reply, never resolve. */
export type Interceptor = (subject: string, body: string, send: () => Promise<string>) => Promise<string>

/** A promise that never settles, like a reply that was lost. */
export const lost = (): Promise<never> => new Promise(() => {})

/** Wraps the clock, bus and store of one Heart or dispatcher, so a test can freeze it, crash it or drop messages. */
export class ProcessWiring {
  intercept: Interceptor = (_subject, _body, send) => send()
  /** Whether an event on this subject reaches this process. */
  hears = (_subject: string, _body: string): boolean => true
  /** Wraps each transaction, so that a test can fail it, or crash the process before or after the commit. */
  aroundCommit = <T>(commit: () => Promise<T>, _mode: string): Promise<T> => commit()
  readonly clock: Clock
  readonly #traffic: Traffic
  readonly #onCrash: (() => void)[] = []
  #held: (() => void)[] | undefined
  #dead = false

  constructor(clock: Clock, traffic: Traffic) {
    this.#traffic = traffic
    this.clock = {
      now: () => clock.now(),
      random: () => clock.random(),
      soon: (callback) => clock.soon(() => this.#whenAwake(callback)),
      after: (delay, callback) => {
        let cancelled = false
        const cancel = clock.after(delay, () => this.#whenAwake(() => cancelled || callback()))
        return () => {
          cancelled = true
          cancel()
        }
      },
    }
  }

  get dead(): boolean {
    return this.#dead
  }

  /** Like SIGSTOP: the process's timers and messages wait until `thaw`. */
  freeze(): void {
    this.#held ??= []
  }

  thaw(): void {
    const held = this.#held ?? []
    this.#held = undefined
    for (const callback of held) this.#whenAwake(callback)
  }

  /** Like SIGKILL: the process sends, receives and writes nothing more. */
  crash(): void {
    this.#dead = true
    for (const release of this.#onCrash.splice(0)) release()
  }

  wrapBus(bus: Bus): Bus {
    const untilCrash = (stop: () => void): (() => void) => {
      this.#onCrash.push(stop)
      return stop
    }
    return {
      get maxPayload() {
        return bus.maxPayload
      },
      get connected() {
        return bus.connected
      },
      open: () => bus.open(),
      close: () => bus.close(),
      request: (subject, body, timeout) =>
        new Promise((resolve, reject) => {
          const cancel = this.clock.after(timeout, () => reject(new HeartError('HEART_UNAVAILABLE', 'no reply came')))
          // Only the virtual clock times a request out.
          const send = (): Promise<string> => this.#awake().then(() => bus.request(subject, body, 2 ** 30))
          this.intercept(subject, body, send)
            .finally(() => this.#awake())
            .then(resolve, reject)
            .finally(cancel)
        }),
      serve: (prefix, responder) =>
        untilCrash(
          bus.serve(prefix, (subject, body) =>
            this.#awake()
              .then(() => responder(subject, body))
              .finally(() => this.#awake()),
          ),
        ),
      publish: (messages) => this.#whenAwake(() => bus.publish(messages)),
      subscribe: (subject, listener) =>
        untilCrash(
          bus.subscribe(subject, (body) => this.#whenAwake(() => this.hears(subject, body) && listener(body))),
        ),
    }
  }

  wrapStore(store: HeartbeatStore): HeartbeatStore {
    return {
      durable: store.durable,
      open: async (host) => {
        await this.#counted(store.open({ ...host, wake: () => this.#whenAwake(() => host.wake()) }))
        this.#onCrash.push(() => void this.#counted(store.close()))
      },
      close: () => this.#counted(store.close()),
      transact: async (mode, work) => {
        await this.#awake()
        const commit = () => this.#counted(store.transact(mode, work))
        return this.aroundCommit(commit, mode).finally(() => this.#awake())
      },
    }
  }

  #counted<T>(work: Promise<T>): Promise<T> {
    this.#traffic.transactions++
    return work.finally(() => this.#traffic.transactions--)
  }

  #whenAwake(callback: () => void): void {
    this.#traffic.steps++
    if (this.#dead) return
    if (this.#held) this.#held.push(callback)
    else callback()
  }

  #awake(): Promise<void> {
    return new Promise((resolve) => this.#whenAwake(resolve))
  }
}
