import type { StoredRun } from '../records/stored.ts'
import type { Operation } from './operation.ts'
import type { UnitOfWork } from './unit-of-work.ts'

/** Heartbeats' runs that are pending or running, as one transaction has them. */
export class OpenRuns {
  readonly #records: UnitOfWork
  readonly #byHeartbeat = new Map<string, Set<StoredRun>>()

  constructor(records: UnitOfWork) {
    this.#records = records
  }

  /** Reads and locks those of several heartbeats in one go. */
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

  /** For a run that was just saved, which may have opened since its heartbeat's were read. */
  note(run: StoredRun): void {
    if (run.openFor !== undefined) this.#byHeartbeat.get(run.openFor)?.add(run)
  }
}
