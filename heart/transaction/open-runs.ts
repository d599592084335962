import type { StoredRun } from '../records/stored.ts'
import type { Operation } from './operation.ts'
import type { Search, UnitOfWork } from './unit-of-work.ts'

/** One transaction's cache of each heartbeat's open runs: those that are pending or running. */
export class OpenRuns {
  readonly #records: UnitOfWork
  readonly #byHeartbeat = new Map<string, Set<StoredRun>>()

  constructor(records: UnitOfWork) {
    this.#records = records
  }

  /** Loads and locks the open runs of several heartbeats with one query, if they fit a page. This is only for speed. */
  *load(heartbeatIds: string[]): Operation {
    if (!heartbeatIds.length) return
    const values = [...new Set(heartbeatIds)].filter((id) => !this.#byHeartbeat.has(id))
    if (!values.length) return
    const { items, hasMore } = yield* this.#records.findPage('runs', searchFor(values))
    if (!hasMore) this.#keep(values, items)
  }

  *of(heartbeatId: string): Operation<StoredRun[]> {
    if (!this.#byHeartbeat.has(heartbeatId))
      this.#keep([heartbeatId], yield* this.#records.find('runs', searchFor([heartbeatId])))
    const runs = this.#byHeartbeat.get(heartbeatId)
    return runs?.size ? [...runs].filter((run) => run.openFor !== undefined) : []
  }

  /** Adds a run that was just saved, since it may have become open after its heartbeat's runs were loaded. */
  note(run: StoredRun): void {
    if (run.openFor !== undefined) this.#byHeartbeat.get(run.openFor)?.add(run)
  }

  clear(): void {
    this.#byHeartbeat.clear()
  }

  #keep(heartbeatIds: string[], runs: StoredRun[]): void {
    for (const id of heartbeatIds) this.#byHeartbeat.set(id, new Set())
    for (const run of runs) this.note(run)
  }
}

function searchFor(heartbeatIds: string[]): Search {
  return { match: { column: 'openFor', values: heartbeatIds }, lock: 'wait' }
}
