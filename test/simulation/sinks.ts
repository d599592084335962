import { sleep } from '../../events/runtime/clock.ts'
import { type Gap, type HeartbeatEvent, Stethoscope } from '../../index.ts'
import type { History } from './history.ts'
import type { Host } from './timeline.ts'

/** A durable sink that is slow, throws, and buffers until `flush`: so a crash loses what it has not saved. */
export class BufferingSink extends Stethoscope {
  readonly #buffer: HeartbeatEvent[] = []

  constructor(
    private readonly host: Host,
    private readonly history: History,
    private readonly saved: HeartbeatEvent[],
  ) {
    super()
  }

  override async onEvent(event: HeartbeatEvent) {
    if (this.history.chance.happens(0.2)) await this.#stumble()
    this.#buffer.push(event)
  }

  override async flush() {
    await this.#stumble()
    this.saved.push(...this.#buffer.splice(0))
  }

  override onGap({ from, to }: Gap) {
    this.history.violate('a durable sink sees every event, in order', `It was told of a gap from ${from} to ${to}.`)
  }

  async #stumble() {
    await sleep(this.host, this.history.chance.between(1, 30))
    if (this.history.strikes('misbehave')) throw new Error('The sink failed.')
  }
}

/** A live listener, which is due each event once from the moment that it listens. */
export class LiveListener extends Stethoscope {
  #last: number | undefined

  constructor(
    private readonly host: Host,
    private readonly history: History,
  ) {
    super()
  }

  override onEvent({ seq }: HeartbeatEvent) {
    if (this.#last !== undefined && seq !== this.#last + 1)
      this.history.violate('a listener hears each event once', `${this.host.name} heard ${seq} after ${this.#last}.`)
    this.#last = seq
  }
}
