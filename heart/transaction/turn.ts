import type { By } from '../../events/contract/events.ts'
import { SYSTEM_USER } from '../../events/contract/values.ts'
import type { Transaction } from '../../store/store.ts'
import type { EventBody, JobEventBody, LogEntry } from '../records/event-bodies.ts'
import type { Settings } from '../records/settings.ts'
import type { StoredHeartbeat, StoredRun } from '../records/stored.ts'
import { type HeartbeatView, heartbeatView } from '../records/views.ts'
import type { LeasedRunCache } from './leased-run-cache.ts'
import { OpenRuns } from './open-runs.ts'
import type { Operation } from './operation.ts'
import { QueueChanges } from './queue-changes.ts'
import { UnitOfWork } from './unit-of-work.ts'

/** The `by` of events that the Heart causes itself, such as a pause after too many failures. */
export const BY_SYSTEM: By = { userId: SYSTEM_USER }

export const SERIALS_PER_MS = 1000

/** The notes that rules expect to find loaded until the turn ends: the unfinished clearings, and the turn's tallies. */
const NOTES_IN_USE = /^(clearings|tally):/

/** What all the turns of one Heart share. */
export interface TurnContext {
  readonly settings: Settings
  readonly leased: LeasedRunCache
  /** The latest result of `nextSerial`. */
  serial: number
  newId(): string
  /** How many bytes of records one reply may hold. */
  replyRoom(): number
}

export interface JobEventEntry {
  event: JobEventBody
  run: StoredRun
  attempt: number
}

/** One transaction as the rules see it: a fixed `now`, the records, and the events to publish once it has committed. */
export class Turn {
  readonly now: number
  readonly records: UnitOfWork
  readonly openRuns: OpenRuns
  readonly queueChanges: QueueChanges
  readonly settings: Settings
  readonly newId: () => string
  readonly replyRoom: number
  readonly logEntries: LogEntry[] = []
  readonly jobEvents: JobEventEntry[] = []
  /**
   * Effects outside the store, such as log lines.
   * They run once, after the commit, however often the turn is retried.
   */
  readonly afterCommit: (() => void)[] = []
  /** When the engine must next scan: the earliest due time that this turn has seen or written. */
  wakeAt = Number.POSITIVE_INFINITY
  /** The soonest time at which a job can start a run because of this turn. */
  readyAt = Number.POSITIVE_INFINITY
  readonly #context: TurnContext

  constructor(transaction: Transaction, now: number, context: TurnContext) {
    this.now = now
    this.records = new UnitOfWork(transaction, context.leased)
    this.openRuns = new OpenRuns(this.records)
    this.queueChanges = new QueueChanges(this.records)
    this.#context = context
    this.settings = context.settings
    this.newId = context.newId
    this.replyRoom = context.replyRoom()
  }

  /** Adds events to the log, with a snapshot of the heartbeat as it is now. Returns that snapshot. */
  logEvents(heartbeat: StoredHeartbeat, ...events: EventBody[]): HeartbeatView {
    const view = heartbeatView(heartbeat)
    this.logEntries.push({ heartbeatId: heartbeat.id, userId: heartbeat.userId, heartbeat: view, events })
    return view
  }

  /** Publishes a job event after the commit. Job events are not stored. */
  reportJobEvent(run: StoredRun, event: JobEventBody): void {
    this.jobEvents.push({ event, run, attempt: run.attempts })
  }

  /** Writes all changes, and frees the memory of heartbeats and runs. The queues must be up to date: see `makeRoom`. */
  *evict(): Operation {
    yield* this.records.evict(NOTES_IN_USE)
    this.openRuns.clear()
    this.queueChanges.clear()
  }

  /**
   * A number above all that this Heart has given before, and close to what other Hearts give now: the time in µs.
   * With `ago`, it sorts among the numbers of that many ms ago.
   */
  nextSerial(ago = 0): number {
    this.#context.serial = Math.max(this.#context.serial + 1, this.now * SERIALS_PER_MS)
    return this.#context.serial - ago * SERIALS_PER_MS
  }

  /** Those of these runs that are running, as far as this Heart knows. They must not be changed. */
  *runningAmong(ids: string[]): Operation<StoredRun[]> {
    const known = (id: string): StoredRun | undefined =>
      this.records.loaded('runs', id) ?? this.#context.leased.peek(id)
    const unknown = ids.filter((id) => !known(id) && !this.#context.leased.wasSettled(id))
    yield* this.records.readAll('runs', unknown)
    return ids.flatMap((id) => known(id) ?? []).filter(({ state }) => state === 'running')
  }

  /** Asks the engine to scan for due work no later than `time`. */
  wakeBy(time: number | undefined): void {
    if (time !== undefined && time < this.wakeAt) this.wakeAt = time
  }

  /** Notes that a run can be leased from `time` on, so that waiting workers and other Hearts learn of it. */
  readyBy(time: number | undefined): void {
    if (time === undefined) return
    this.readyAt = Math.min(this.readyAt, time)
    if (time > this.now) this.wakeBy(time)
  }
}
