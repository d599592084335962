import type { ConversationState } from '../records/queue-state.ts'
import type { StoredRun } from '../records/stored.ts'
import { noteId } from '../transaction/notes.ts'
import type { Place } from '../transaction/queue-changes.ts'
import type { UnitOfWork } from '../transaction/unit-of-work.ts'

type QueuedRun = NonNullable<ConversationState['next']>[number]

/**
 * A limit of one run at a time, shared across jobs and keys.
 *
 * Only the first due run of each job is queued. The others are parked: they leave their keys' queues, so that they
 * delay no other run, and are found by their `gate` column when their turn comes. Each job queues one, so that a job
 * without a worker does not block the conversation's other jobs.
 */
export class Conversation {
  readonly #id: string
  #holder: string | undefined
  #next: QueuedRun[]
  readonly #parkedJobs: Set<string>
  readonly #isStored: boolean

  constructor(id: string, stored: ConversationState | undefined) {
    this.#id = id
    this.#holder = stored?.holder
    this.#next = stored?.next ?? []
    this.#parkedJobs = new Set(stored?.jobs)
    this.#isStored = stored !== undefined
  }

  get isTaken(): boolean {
    return this.#holder !== undefined
  }

  /** The jobs whose first parked run should now be queued. */
  get jobsToCall(): string[] {
    return this.isTaken ? [] : [...this.#parkedJobs].filter((job) => !this.#hasQueued(job))
  }

  /** The `gate` of a job's parked runs. */
  gateOf(job: string): string {
    return `conversation:${JSON.stringify([this.#id, job])}`
  }

  /** Whether a run that has just become due has others before it. */
  hasLineFor(job: string): boolean {
    return this.isTaken || this.#parkedJobs.has(job) || this.#hasQueued(job)
  }

  /** The queued runs that were created before `run`, oldest first. */
  runsAheadOf({ filed }: StoredRun): QueuedRun[] {
    return this.#next.filter(({ serial }) => serial < (filed?.serial ?? 0)).sort((a, b) => a.serial - b.serial)
  }

  leave({ id }: StoredRun): void {
    if (this.#holder === id) this.#holder = undefined
    this.#next = this.#next.filter((run) => run.id !== id)
  }

  /** A run that is not due yet has no place in the line. If it finds the conversation taken later, it is parked then. */
  enter({ id, job }: StoredRun, { state, serial, dueAt = 0 }: Place, now: number): void {
    if (state === 'running') this.#holder = id
    else if (state === 'parked') this.#parkedJobs.add(job)
    else if (state === 'queued' && dueAt <= now) this.#next = [...this.#next, { id, job, serial }]
  }

  noteNoneParked(job: string): void {
    this.#parkedJobs.delete(job)
  }

  save(records: UnitOfWork): void {
    const id = noteId('conversation', this.#id)
    const value: ConversationState = { holder: this.#holder, next: this.#next, jobs: [...this.#parkedJobs] }
    if (this.isTaken || this.#next.length || this.#parkedJobs.size) records.put('notes', { id, value })
    else if (this.#isStored) records.remove('notes', id)
  }

  #hasQueued(job: string): boolean {
    return this.#next.some((run) => run.job === job)
  }
}
