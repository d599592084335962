import type { By } from '../../events/contract/events.ts'
import { SYSTEM_USER } from '../../events/contract/values.ts'
import type { Transaction } from '../../store/store.ts'
import type { EventBody, JobEventBody, LogEntry } from '../records/event-bodies.ts'
import type { Settings } from '../records/settings.ts'
import type { StoredHeartbeat, StoredRun } from '../records/stored.ts'
import { type HeartbeatView, heartbeatView } from '../records/views.ts'
import type { LeasedRunCache } from './leased-run-cache.ts'
import { OpenRuns } from './open-runs.ts'
import { UnitOfWork } from './unit-of-work.ts'

/** The asker of whatever the Heart does by its own rules. */
export const BY_SYSTEM: By = { userId: SYSTEM_USER }

/** What stays the same from turn to turn. */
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

/** One transaction as the rules see it: one moment in time, the records, and what to tell once it has committed. */
export class Turn {
  readonly now: number
  readonly records: UnitOfWork
  readonly openRuns: OpenRuns
  readonly settings: Settings
  readonly newId: () => string
  readonly replyRoom: number
  readonly logEntries: LogEntry[] = []
  readonly jobEvents: JobEventEntry[] = []
  readonly afterCommit: (() => void)[] = []
  /** The soonest time at which something that this turn saw or wrote needs another. */
  wakeAt = Number.POSITIVE_INFINITY
  /** The soonest time at which a run that this turn wrote, or made room for, can be leased. */
  readyAt = Number.POSITIVE_INFINITY

  constructor(transaction: Transaction, now: number, context: TurnContext) {
    this.now = now
    this.records = new UnitOfWork(transaction, context.leased)
    this.openRuns = new OpenRuns(this.records)
    this.settings = context.settings
    this.newId = context.newId
    this.replyRoom = context.replyRoom()
  }

  /** Logs events about a heartbeat as it is now, and returns that view of it. */
  logEvents(heartbeat: StoredHeartbeat, ...events: EventBody[]): HeartbeatView {
    const view = heartbeatView(heartbeat)
    this.logEntries.push({ heartbeatId: heartbeat.id, userId: heartbeat.userId, heartbeat: view, events })
    return view
  }

  /** Tells live observers about a run. */
  reportJobEvent(run: StoredRun, event: JobEventBody): void {
    this.jobEvents.push({ event, run, attempt: run.attempts })
  }

  wakeBy(time: number | undefined): void {
    if (time !== undefined && time < this.wakeAt) this.wakeAt = time
  }

  readyBy(time: number | undefined): void {
    if (time === undefined) return
    this.readyAt = Math.min(this.readyAt, time)
    if (time > this.now) this.wakeBy(time)
  }
}
