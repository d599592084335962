import type { StoredRun } from '../records/stored.ts'
import type { Operation } from './operation.ts'
import type { UnitOfWork } from './unit-of-work.ts'

/** One transaction's cache of each heartbeat's open runs: those that are pending or running. */
export class OpenRuns {
  readonly #records: UnitOfWork
  readonly #byHeartbeat = new Map<string, Set<StoredRun>>()

  constructor(records: UnitOfWork) {
    this.#records = records
  }

  /** Loads and locks the open runs of several heartbeats with one query. */
  *load(heartbeatIds: string[]): Operation {
    if (!heartbeatIds.length) return
    const values = [...new Set(heartbeatIds)].filter((id) => !this.#byHeartbeat.has(id))
    if (!values.length) return
    const runs = yield* this.#records.find('runs', { match: { column: 'openFor', values }, lock: 'wait' })
    for (const id of values) this.#byHeartbeat.set(id, new Set())
    for (const run of runs) this.note(run)
  }

  *of(heartbeatId: string): Operation<StoredRun[]> {
    if (!this.#byHeartbeat.has(heartbeatId)) yield* this.load([heartbeatId])
    const runs = this.#byHeartbeat.get(heartbeatId)
    return runs?.size ? [...runs].filter((run) => run.openFor !== undefined) : []
  }

  /** Adds a run that was just saved, since it may have become open after its heartbeat's runs were loaded. */
  note(run: StoredRun): void {
    if (run.openFor !== undefined) this.#byHeartbeat.get(run.openFor)?.add(run)
  }
}
