import type { SavedEntry } from '../../events/contract/journal.ts'
import { MAX_BATCH } from '../../events/contract/limits.ts'
import type { PastRequests, Remembered } from '../publishing/past-requests.ts'
import { tooManyRequests } from './step-errors.ts'

/** The most characters of replies in one entry, unless a single one is longer. It fits the smallest useful bus. */
const CHARACTERS_PER_ENTRY = 8000

/** A moment in an execution: how many failures it had met by then, and how many requests it had made. */
export interface Mark {
  failures: number
  requests: number
}

/**
 * What an execution has done that only counts once the handler has gone on: failures, which it must then have caught, and
 * requests made outside steps. They are saved with a step or wait that began after them. If the attempt fails before
 * that, the next one does them again.
 */
export class Unsaved {
  readonly #failures: SavedEntry[] = []
  readonly #requests: PastRequests
  #taken: Mark = { failures: 0, requests: 0 }

  constructor(requests: PastRequests) {
    this.#requests = requests
  }

  get now(): Mark {
    return { failures: this.#failures.length, requests: this.#requests.made.length }
  }

  addFailure(entry: SavedEntry): void {
    this.#failures.push(entry)
  }

  /** The entries for what happened before `mark`, less those that have been taken already. */
  take(mark: Mark): SavedEntry[] {
    if (mark.requests > 0 && this.#requests.hasOverflowed) throw tooManyRequests()
    const failures = this.#failures.slice(this.#taken.failures, mark.failures)
    const requests = this.#requests.made.slice(this.#taken.requests, mark.requests)
    this.#taken = { failures: this.#taken.failures + failures.length, requests: this.#taken.requests + requests.length }
    return [...inGroups(requests).map((replies): SavedEntry => ({ type: 'requestsMade', replies })), ...failures]
  }
}

function inGroups(requests: Remembered[]): Remembered[][] {
  const groups: Remembered[][] = []
  let room = 0
  for (const request of requests) {
    const size = request[0].length + request[1].length
    if (size > room || groups.at(-1)?.length === MAX_BATCH) {
      groups.push([])
      room = CHARACTERS_PER_ENTRY
    }
    groups.at(-1)?.push(request)
    room -= size
  }
  return groups
}
