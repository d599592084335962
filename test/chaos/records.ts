import { closeSync, openSync, readdirSync, readFileSync } from 'node:fs'
import { join } from 'node:path'

/** One thing that the producer or a worker observed directly. */
export interface Entry {
  /**
   * `unknown` is a request that failed in an outage. `stale` is a request made by a run that had lost its lease.
   * `stepped` is a step that really runs. `seen` is the `value` that a step or a `receive` gave, or that it must give.
   */
  type: 'acknowledged' | 'unknown' | 'stale' | 'started' | 'asleep' | 'finished' | 'stepped' | 'seen'
  /** Names one occurrence: a one-shot, an enqueue, a parent's nth child, or one time of a recurrence. Or names a step. */
  key: string
  runId?: string
  value?: string
  /** The pid of the worker that wrote this entry. */
  worker?: number
  /** When a worker wrote this entry. */
  at?: number
  /** For `started` and `finished`: whose run of which job it is, and when its handler started. */
  job?: string
  userId?: string
  since?: number
}

/** Follows the files that the workers append to. */
export class Records implements Disposable {
  readonly #folder: string
  readonly #files = new Map<string, { descriptor: number; rest: string }>()

  constructor(folder: string) {
    this.#folder = folder
  }

  /** The entries written since the last call. An incomplete last line is kept until the rest of it is written. */
  read(): Entry[] {
    return readdirSync(this.#folder)
      .filter((name) => name.endsWith('.jsonl'))
      .flatMap((name) => {
        const file = this.#files.get(name) ?? { descriptor: openSync(join(this.#folder, name), 'r'), rest: '' }
        this.#files.set(name, file)
        const lines = (file.rest + readFileSync(file.descriptor, 'utf8')).split('\n')
        file.rest = lines.pop() ?? ''
        return lines.map((line) => JSON.parse(line))
      })
  }

  [Symbol.dispose](): void {
    for (const { descriptor } of this.#files.values()) closeSync(descriptor)
  }
}
