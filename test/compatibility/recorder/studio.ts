import { setImmediate as nextTick } from 'node:timers/promises'
import { pino } from 'pino'
import { type Interceptor, ProcessWiring, type Traffic } from '../../support/process-wiring.ts'
import { VirtualClock } from '../../support/virtual-clock.ts'
import { heartOptions, START, type Step } from '../recording.ts'

const logger = pino({ level: 'silent' })

/**
 * The release's Heart and dispatchers on a virtual clock. Requests reach the Heart one at a time, each when all is
 * idle, so that a replay can send them in the same way.
 */
export class Studio {
  readonly steps: Step[] = []
  readonly events: Record<string, string>[] = []
  readonly clock = new VirtualClock(START)
  readonly #traffic: Traffic = { steps: 0, transactions: 0 }
  readonly #unsent: (() => void)[] = []
  #lastStep = this.clock.now()
  /** The release's own store, which its Heart uses. */
  store
  #release
  #bus

  static async open(release, LocalBus, eventTypes: string[]): Promise<Studio> {
    const studio = new Studio()
    studio.#release = release
    studio.#bus = new LocalBus(studio.clock)
    for (const type of eventTypes) {
      studio.#bus.subscribe(`heart.v1.events.${type}`, (body) => studio.events.push(...[JSON.parse(body)].flat()))
    }
    const wiring = new ProcessWiring(studio.clock, studio.#traffic)
    studio.store = new release.SqliteStore(':memory:')
    const options = { ...heartOptions, logger, store: wiring.wrapStore(studio.store) }
    await new release.Heart(options, { clock: wiring.clock, bus: () => wiring.wrapBus(studio.#bus) }).start()
    return studio
  }

  async dispatcher(options: object, { recorded = true } = {}) {
    const wiring = new ProcessWiring(this.clock, this.#traffic)
    if (recorded) wiring.intercept = this.#record
    const dispatcher = new this.#release.JobDispatcher(
      { logger, nats: 'in-process', ...options },
      { clock: wiring.clock, bus: () => wiring.wrapBus(this.#bus) },
    )
    await this.finish(dispatcher.start())
    return Object.assign(dispatcher, { wiring })
  }

  /** Lets time pass until the call has settled, and gives its result or its error. */
  async finish(call: Promise<unknown>) {
    let done = false
    const outcome = call.catch((error) => error).finally(() => (done = true))
    for (await this.#settle(); !done; ) await this.advance(50)
    return outcome
  }

  advance(by: number): Promise<void> {
    return this.clock.advance(by, () => this.#settle())
  }

  jumpTo(time: string): void {
    this.steps.push({ wait: this.#waited(), jumpTo: time })
    this.clock.setWallTime(time)
    this.#lastStep = this.clock.now()
  }

  readonly #record: Interceptor = async (subject, body, send) => {
    await new Promise<void>((resolve) => this.#unsent.push(resolve))
    const step = { wait: this.#waited(), subject, request: JSON.parse(body), reply: undefined }
    this.steps.push(step)
    const reply = await send()
    step.reply = JSON.parse(reply)
    return reply
  }

  #waited(): number {
    const wait = this.clock.now() - this.#lastStep
    this.#lastStep += wait
    return wait
  }

  async #settle(): Promise<void> {
    for (let quiet = 0; quiet < 3 || this.#unsent.length; quiet++) {
      if (quiet >= 3) {
        this.#unsent.shift()()
        quiet = 0
      }
      const before = this.#traffic.steps
      await nextTick()
      if (before !== this.#traffic.steps || this.#traffic.transactions || this.clock.pending) quiet = 0
    }
  }
}
