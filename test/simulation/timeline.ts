import { setImmediate as promisesSettled } from 'node:timers/promises'
import type { Clock } from '../../events/runtime/clock.ts'
import type { Chance } from './chance.ts'

interface Step {
  at: number
  host: Host | undefined
  callback: (() => void) | undefined
}

/**
 * The order of all that happens. A step is one callback and the promises that it sets off. Timers, messages and
 * the store's answers are each a step, and nothing else runs, so the seed alone decides the order.
 */
export class Timeline {
  elapsed = 0
  steps = 0
  /** The latest time that the wall clock has shown. */
  latest: number
  afterStep = (_host: Host): void => {}
  #wallOffset: number
  /** The next step is the last. */
  readonly #queue: Step[] = []

  constructor(start: number) {
    this.#wallOffset = start
    this.latest = start
  }

  get now(): number {
    return this.#wallOffset + this.elapsed
  }

  stepClock(by: number): void {
    this.#wallOffset += by
    this.latest = Math.max(this.latest, this.now)
  }

  after(delay: number, callback: () => void, host?: Host): () => void {
    const step: Step = { at: this.elapsed + Math.ceil(delay), host, callback }
    this.#insert(step)
    return () => {
      step.callback = undefined
    }
  }

  async advance(by: number): Promise<void> {
    const end = this.elapsed + by
    const mostSteps = this.steps + 200_000
    while (this.#queue.length && this.#queue[this.#queue.length - 1].at <= end) {
      const step = this.#queue.pop() as Step
      const { host, callback } = step
      if (!callback || host?.dead) continue
      if (host && host.frozenUntil > step.at) {
        this.#insert(Object.assign(step, { at: host.frozenUntil }))
        continue
      }
      if (++this.steps > mostSteps) throw new Error(`${host?.name} spins at ${this.elapsed} ms`)
      this.#moveTo(step.at)
      callback()
      await promisesSettled()
      if (host && !host.dead) this.afterStep(host)
    }
    this.#moveTo(end)
  }

  #moveTo(elapsed: number): void {
    this.elapsed = elapsed
    this.latest = Math.max(this.latest, this.now)
  }

  #insert(step: Step): void {
    this.#queue.splice(this.#queue.findLastIndex(({ at }) => at > step.at) + 1, 0, step)
  }
}

/** One life of a process, and its clock. All that reaches it is one of its steps, so a dead one does nothing more. */
export class Host implements Clock {
  dead = false
  frozenUntil = 0
  cutOffUntil = 0

  constructor(
    readonly name: string,
    private readonly timeline: Timeline,
    private readonly chance: Chance,
  ) {}

  now(): number {
    return this.timeline.now
  }

  after(delay: number, callback: () => void): () => void {
    return this.timeline.after(Math.max(1, delay), callback, this)
  }

  soon(callback: () => void): void {
    this.timeline.after(0, callback, this)
  }

  random(): number {
    return this.chance.random()
  }
}
