import type { Row } from '../../store/store.ts'
import type { StoredRun } from '../records/stored.ts'
import type { UnitOfWork } from './unit-of-work.ts'

/** Where an open run is counted: in its key's queue, parked behind its conversation, in a slot, or just as waiting. */
export interface Place {
  state: 'queued' | 'parked' | 'running' | 'waiting'
  /** Absent if the run has not been filed yet, or its record is damaged. */
  key: string | undefined
  serial: number
  /** For a queued run. */
  dueAt: number | undefined
}

/** A change to the allowances of a run's job and key. */
export interface Adjustment {
  run: StoredRun
  hold?: { of: 'key' | 'job'; until: number }
  /** The run's handler has started, under the lease that was granted at this time. */
  leasedAt?: number
}

/** The place that follows from a run's columns, which may be those of its stored row. */
export function placeOf({ filed }: StoredRun, { state, readyAt, gate }: StoredRun | Row): Place | undefined {
  const { key, serial = 0 } = filed ?? {}
  if (typeof readyAt === 'number') return { state: 'queued', key, serial, dueAt: readyAt }
  if (state === 'running') return { state, key, serial, dueAt: undefined }
  return state === 'pending' ? { state: gate ? 'parked' : 'waiting', key, serial, dueAt: undefined } : undefined
}

/**
 * What one turn's rules have done that concerns the queues. Rules never lock a queue themselves: the turn applies all
 * of this near its end, and so holds the queues' locks briefly, and takes them in one order.
 */
export class QueueChanges {
  /** The jobs whose definitions have changed. */
  readonly jobs = new Set<string>()
  readonly adjustments: Adjustment[] = []
  readonly #records: UnitOfWork
  /** By run id, where the queues have each run that was saved. */
  readonly #places = new Map<string, Place | undefined>()
  readonly #saved = new Map<string, StoredRun>()

  constructor(records: UnitOfWork) {
    this.#records = records
  }

  /** Called whenever a run is saved. */
  note(run: StoredRun): void {
    this.#saved.set(run.id, run)
    if (this.#places.has(run.id)) return
    const row = this.#records.rowOf('runs', run.id)
    this.#places.set(run.id, row && placeOf(run, row))
  }

  /** Where the queues have a run that has been saved. */
  placeOf({ id }: StoredRun): Place | undefined {
    return this.#places.get(id)
  }

  noteFiled({ id }: StoredRun, place: Place | undefined): void {
    this.#places.set(id, place)
    this.#saved.delete(id)
  }

  /** The saved runs that are not where the queues have them, in the order in which they were first saved. */
  get moved(): StoredRun[] {
    const moved: StoredRun[] = []
    for (const run of this.#saved.values()) {
      const [from, to] = [this.placeOf(run), placeOf(run, run)]
      const hasMoved = from?.state !== to?.state || from?.key !== to?.key || from?.dueAt !== to?.dueAt
      if (hasMoved || (to && !run.filed)) moved.push(run)
      else this.#saved.delete(run.id)
    }
    return moved
  }

  /** Frees memory. Every change must have been applied, and written to the store. */
  clear(): void {
    this.#places.clear()
  }
}
