import type { Task } from './committer.ts'

/** About how many requests share one commit. */
const REQUESTS_PER_TURN = 1000

export interface Queued extends Task {
  /** How many requests it holds, if not one. */
  requests?: number
  /** Its sender keeps its own order, so it need not wait for the turn that is under way. */
  independent?: boolean
}

/** The messages that wait for a turn, in the order in which they came. */
export class RequestQueue {
  readonly #queue: Queued[] = []

  /** The one that has waited longest. */
  get first(): Queued | undefined {
    return this.#queue[0]
  }

  add(task: Queued): void {
    this.#queue.push(task)
  }

  /** As many as one turn takes, up to the first that is not `wanted`. */
  take(wanted: (task: Queued) => unknown = () => true): Task[] {
    let requests = 0
    const end = this.#queue.findIndex((task, index) => {
      requests += task.requests ?? 1
      return !wanted(task) || (index > 0 && requests > REQUESTS_PER_TURN)
    })
    return this.#queue.splice(0, end < 0 ? this.#queue.length : end)
  }
}
