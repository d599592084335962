import type { Row } from '../../store/store.ts'
import type { StoredRun } from '../records/stored.ts'

/** The cache is emptied at this size. Entries would otherwise pile up for runs that are settled at another Heart. */
const MOST_CHARACTERS = 2_000_000

/**
 * Caches the runs that this Heart has leased, so that settling one need not parse and validate its JSON again.
 * The row is still read from the store, and the cached run is only used if that row is unchanged.
 */
export class LeasedRunCache {
  readonly #runs = new Map<unknown, { row: Row; run: StoredRun; size: number }>()
  #size = 0

  keep(run: StoredRun, row: Row): void {
    const size = String(row.data).length + String(row.progress).length
    if (this.#size > MOST_CHARACTERS) {
      this.#runs.clear()
      this.#size = 0
    }
    this.#size += size
    this.#runs.set(row.id, { row, run, size })
  }

  /**
   * Removes a run from the cache and returns it.
   * It cannot stay cached: the caller mutates it, and may then roll back.
   */
  take(row: Row): StoredRun | undefined {
    const kept = this.#runs.get(row.id)
    if (!kept) return undefined
    this.#runs.delete(row.id)
    this.#size -= kept.size
    for (const column in row) if (column !== 'position' && row[column] !== kept.row[column]) return undefined
    kept.run.position = Number(row.position)
    return kept.run
  }
}
