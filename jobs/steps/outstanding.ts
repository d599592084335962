import { keyText, type StepKey, type StepRecord } from '../../events/contract/journal.ts'
import { run as runSchema } from '../../events/contract/records.ts'
import { tolerant } from '../../events/contract/tolerant.ts'
import { RunFailed } from '../definition/results.ts'
import { revived } from './step-errors.ts'

/** A step or wait that the handler has asked for, and has not been answered. */
export interface Asked extends StepKey {
  kind: StepRecord['kind']
  /** The step's function is executing, or a request for it is under way. */
  isBusy: boolean
  resolve(result: unknown): void
  reject(error: unknown): void
  /** Calls `action` once the handler has awaited the answer, or chained something to it. */
  onceAwaited(action: () => void): void
}

/** Where a record comes in the order of answers. A failure lies between two positions of the journal. */
function turnOf({ endedIn = 0, follows }: StepRecord): number {
  return follows === undefined ? endedIn : follows - 0.5
}

/**
 * The steps and waits that are in flight in one execution. Those that have ended are answered one at a time, in the order
 * of the journal. So a replay sees them end in the order in which they did, and a `Promise.race` has the same winner.
 */
export class Outstanding {
  /** The handler has been given no answer from this position of the journal, or from a later one. */
  answeredUpTo = 0
  /** By name, since no two of one name may be in flight. */
  readonly #asked = new Map<string, Asked>()
  readonly #counts = new Map<string, number>()
  /** The records of those that have ended, the latest first. */
  readonly #ended: StepRecord[] = []
  #isSorted = true

  get size(): number {
    return this.#asked.size
  }

  get hasEnded(): boolean {
    return this.#ended.length > 0
  }

  get all(): Asked[] {
    return [...this.#asked.values()]
  }

  get(name: string): Asked | undefined {
    return this.#asked.get(name)
  }

  /** The key that the next step or wait of this name gets. */
  nextKey(name: string): StepKey {
    return { name, nth: this.#counts.get(name) ?? 0 }
  }

  add(asked: Asked): void {
    this.#counts.set(asked.name, asked.nth + 1)
    this.#asked.set(asked.name, asked)
  }

  /** Lines up an answer, if the record has ended and the handler has asked for it. */
  noteRecord(record: StepRecord): void {
    const asked = this.#asked.get(record.name)
    if (record.endedIn === undefined || !asked || keyText(asked) !== keyText(record)) return
    this.#ended.push(record)
    this.#isSorted = false
  }

  /** Takes the record that ended first. Pass it to `answer`. */
  takeEnded(): StepRecord | undefined {
    if (!this.#isSorted) this.#ended.sort((a, b) => turnOf(b) - turnOf(a) || Number(b.endedIn) - Number(a.endedIn))
    this.#isSorted = true
    return this.#ended.pop()
  }

  answer({ name, result, error, failedRun, endedIn = 0, follows }: StepRecord): void {
    this.answeredUpTo = Math.max(this.answeredUpTo, follows ?? endedIn + 1)
    if (failedRun) this.reject(name, new RunFailed(tolerant(runSchema).parse(failedRun)))
    else if (error) this.reject(name, revived(error))
    else this.#remove(name)?.resolve(result)
  }

  reject(name: string, error: unknown): void {
    this.#remove(name)?.reject(error)
  }

  #remove(name: string): Asked | undefined {
    const asked = this.#asked.get(name)
    this.#asked.delete(name)
    return asked
  }
}
