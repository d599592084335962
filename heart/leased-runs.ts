import { LRUCache } from 'lru-cache'
import type { Row } from '../store/store.ts'
import type { StoredRun } from './stored.ts'

const MOST_RUNS = 2000
const MOST_CHARACTERS = 2_000_000

/**
 * The runs that this Heart leased lately, so that their JSON need not be parsed and checked again when they end.
 * The store stays the only truth: a run is handed out only for a row that still is as it was written.
 */
export class LeasedRuns {
  readonly #runs = new LRUCache<string, { row: Row; run: StoredRun }>({
    max: MOST_RUNS,
    maxSize: MOST_CHARACTERS,
    sizeCalculation: ({ row }) => String(row.data).length + String(row.progress).length,
  })

  keep(run: StoredRun, row: Row): void {
    this.#runs.set(run.id, { row, run })
  }

  /** Only once, since the taker changes it in place, and may yet be rolled back. */
  take(row: Row): StoredRun | undefined {
    const kept = this.#runs.peek(String(row.id))
    if (!kept) return undefined
    this.#runs.delete(kept.run.id)
    for (const column in row) if (column !== 'position' && row[column] !== kept.row[column]) return undefined
    kept.run.position = Number(row.position)
    return kept.run
  }
}
