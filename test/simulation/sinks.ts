import { sleep } from '../../events/runtime/clock.ts'
import { type Gap, type HeartbeatEvent, Stethoscope } from '../../index.ts'
import type { History } from './history.ts'
import type { Host } from './timeline.ts'

/** A durable sink that is slow and sometimes throws. It buffers events until `flush`, so a crash loses the buffer. */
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
    if (this.history.chance.happens(0.2)) await this.#delayAndMaybeThrow()
    this.#buffer.push(event)
  }

  override async flush() {
    await this.#delayAndMaybeThrow()
    this.saved.push(...this.#buffer.splice(0))
  }

  override onGap({ from, to }: Gap) {
    this.history.violate('a durable sink sees every event, in order', `The sink missed events ${from} to ${to}.`)
  }

  async #delayAndMaybeThrow() {
    await sleep(this.host, this.history.chance.between(1, 30))
    if (this.history.injects('misbehave')) throw new Error('The sink failed.')
  }
}

/** A live listener. Checks that, from its first event on, it receives every event exactly once and in order. */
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
