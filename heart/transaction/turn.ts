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
import { UnitOfWork } from './unit-of-work.ts'

/** The `by` of events that the Heart causes itself, such as a pause after too many failures. */
export const BY_SYSTEM: By = { userId: SYSTEM_USER }

/** What all the turns of one Heart share. */
export interface TurnContext {
  readonly settings: Settings
  readonly leased: LeasedRunCache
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
  /** The soonest time at which a run can be leased because of this turn, which saved it or freed a slot for it. */
  readyAt = Number.POSITIVE_INFINITY

  constructor(transaction: Transaction, now: number, context: TurnContext) {
    this.now = now
    this.records = new UnitOfWork(transaction, context.leased)
    this.openRuns = new OpenRuns(this.records)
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

  /**
   * For a rule that goes through any number of records: if the turn is full, this writes its changes and frees their
   * memory. The rule must hold no heartbeat or run across the call.
   */
  *makeRoom(): Operation {
    if (!this.records.isFull) return
    yield* this.records.evict()
    this.openRuns.clear()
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
