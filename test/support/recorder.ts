import { type Gap, type HeartbeatEvent, Stethoscope } from '../../index.ts'

/** The whole numbers from one to another, both included. */
export function range(from: number, to: number): number[] {
  return Array.from({ length: to - from + 1 }, (_, index) => from + index)
}

/** Records each event's `seq`, and each gap, in `heard`. After each event it awaits the callback, if given one. */
export class Recorder extends Stethoscope {
  readonly heard: (number | Gap)[] = []
  readonly #then: (event: HeartbeatEvent) => unknown

  constructor(then: (event: HeartbeatEvent) => unknown = () => {}) {
    super()
    this.#then = then
  }

  override async onEvent(event: HeartbeatEvent): Promise<void> {
    this.heard.push(event.seq)
    await this.#then(event)
  }

  override onGap(gap: Gap): void {
    this.heard.push(gap)
  }
}
