import { setImmediate as promisesSettled } from 'node:timers/promises'
import type { Clock } from '../../events/runtime/clock.ts'
import type { Chance } from './chance.ts'

interface Task {
  at: number
  host: Host | undefined
  callback: (() => void) | undefined
}

/** A point in a history. `order` tells apart the points that have the same `elapsed` time. */
export interface Moment {
  order: number
  step: number
  elapsed: number
  /** What the wall clock shows, and the latest time that it has shown. */
  now: number
  latest: number
  /** `elapsed` plus the clock's steps forward. No period that a Heart measures passes faster than this. */
  hurried: number
}

/**
 * The simulation's event loop and virtual clock. Every timer, message and answer from the store is a task: one
 * callback, with the promise callbacks that it triggers. Tasks run one at a time and nothing else runs, so the seed
 * alone decides the order.
 */
export class Timeline {
  elapsed = 0
  /** How many tasks have run. Traces and violations give this count as the step at which something happened. */
  steps = 0
  /** The latest time that the wall clock has shown. */
  latest: number
  afterTask = (_host: Host): void => {}
  #wallOffset: number
  #steppedForward = 0
  #moments = 0
  readonly #realWork: Promise<unknown>[] = []
  /** Sorted by time, latest first, so that the next task to run is at the end. */
  readonly #queue: Task[] = []

  constructor(start: number) {
    this.#wallOffset = start
    this.latest = start
  }

  get now(): number {
    return this.#wallOffset + this.elapsed
  }

  moment(): Moment {
    const { steps: step, elapsed, now, latest } = this
    return { order: ++this.#moments, step, elapsed, now, latest, hurried: elapsed + this.#steppedForward }
  }

  /** Holds the next task back until real I/O has finished, so that the I/O takes no virtual time. */
  standStillFor<Result>(work: Promise<Result>): Promise<Result> {
    this.#realWork.push(work)
    return work
  }

  stepClock(by: number): void {
    this.#wallOffset += by
    this.#steppedForward += Math.max(0, by)
    this.latest = Math.max(this.latest, this.now)
  }

  after(delay: number, callback: () => void, host?: Host): () => void {
    const task: Task = { at: this.elapsed + Math.ceil(delay), host, callback }
    this.#insert(task)
    return () => {
      task.callback = undefined
    }
  }

  async advance(by: number): Promise<void> {
    const end = this.elapsed + by
    const maxSteps = this.steps + 200_000
    while (this.#queue.length && this.#queue[this.#queue.length - 1].at <= end) {
      const task = this.#queue.pop() as Task
      const { host, callback } = task
      if (!callback || host?.dead) continue
      if (host && host.frozenUntil > task.at) {
        this.#insert(Object.assign(task, { at: host.frozenUntil }))
        continue
      }
      if (++this.steps > maxSteps) throw new Error(`${host?.name} is in a busy loop at ${this.elapsed} ms`)
      this.#moveTo(task.at)
      callback()
      await promisesSettled()
      while (this.#realWork.length) await Promise.allSettled(this.#realWork.splice(0)).then(() => promisesSettled())
      if (host && !host.dead) this.afterTask(host)
    }
    this.#moveTo(end)
  }

  #moveTo(elapsed: number): void {
    this.elapsed = elapsed
    this.latest = Math.max(this.latest, this.now)
  }

  #insert(task: Task): void {
    this.#queue.splice(this.#queue.findLastIndex(({ at }) => at > task.at) + 1, 0, task)
  }
}

/**
 * One simulated process from its start to its death, and that process's clock. Its code runs only in tasks that belong
 * to this host, so setting `died` stops it completely.
 */
export class Host implements Clock {
  readonly name: string
  died: Moment | undefined
  frozenUntil = 0
  cutOffUntil = 0

  constructor(
    readonly role: 'heart' | 'worker' | 'audit',
    /** What this process shares with those that it replaces, and that replace it. */
    readonly machine: string,
    incarnation: number,
    private readonly timeline: Timeline,
    private readonly chance: Chance,
  ) {
    this.name = `${machine}.${incarnation}`
  }

  get dead(): boolean {
    return this.died !== undefined
  }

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
