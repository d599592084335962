import type { Row } from '../../store/store.ts'
import type { StoredRun } from '../records/stored.ts'

/** Runs that end at another Heart are never taken, so all are forgotten whenever they hold this much JSON. */
const MOST_CHARACTERS = 2_000_000

/**
 * The runs that this Heart leased lately, so that their JSON need not be parsed and checked again when they end.
 * The store stays the only truth: a run is handed out only for a row that still is as it was written.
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

  /** Only once, since the taker changes it in place, and may yet be rolled back. */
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
