import type { Task } from './committer.ts'

/** About how many requests share one commit. */
const REQUESTS_PER_TURN = 1000

export interface Queued extends Task {
  /** How many requests the task holds, if it is a batch. */
  requests?: number
  /**
   * The task may go in a concurrent turn, and so commit before earlier tasks. That is safe for a batch: order only
   * matters within its lane, and the lane's locked receipt refuses a batch that a later one has overtaken.
   */
  independent?: boolean
}

/** The messages that wait for a turn, in the order in which they came. */
export class RequestQueue {
  readonly #queue: Queued[] = []

  /** The task that has waited longest. */
  get first(): Queued | undefined {
    return this.#queue[0]
  }

  add(task: Queued): void {
    this.#queue.push(task)
  }

  /** Removes one turn's worth of tasks from the front of the queue, stopping at the first that is not `wanted`. */
  take(wanted: (task: Queued) => unknown = () => true): Task[] {
    let requests = 0
    const end = this.#queue.findIndex((task, index) => {
      requests += task.requests ?? 1
      return !wanted(task) || (index > 0 && requests > REQUESTS_PER_TURN)
    })
    return this.#queue.splice(0, end < 0 ? this.#queue.length : end)
  }
}
