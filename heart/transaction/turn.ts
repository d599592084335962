import type { By } from '../../events/contract/events.ts'
import { SYSTEM_USER } from '../../events/contract/values.ts'
import type { Transaction } from '../../store/store.ts'
import type { Entry, Fact, JobFact } from '../records/event-bodies.ts'
import type { Settings } from '../records/settings.ts'
import type { StoredHeartbeat, StoredRun } from '../records/stored.ts'
import { type HeartbeatView, heartbeatView } from '../records/views.ts'
import type { LeasedRuns } from './leased-run-cache.ts'
import { OpenRuns } from './open-runs.ts'
import { Ledger } from './unit-of-work.ts'

/** The asker of whatever the Heart does by its own rules. */
export const BY_SYSTEM: By = { userId: SYSTEM_USER }

/** What stays the same from turn to turn. */
export interface Surroundings {
  readonly settings: Settings
  readonly leased: LeasedRuns
  newId(): string
  /** How many bytes of records one reply may hold. */
  replyRoom(): number
}

export interface JobReport {
  fact: JobFact
  run: StoredRun
  attempt: number
}

/** One transaction as the rules see it: one moment in time, the records, and what to tell once it has committed. */
export class Turn {
  readonly now: number
  readonly ledger: Ledger
  readonly openRuns: OpenRuns
  readonly settings: Settings
  readonly newId: () => string
  readonly replyRoom: number
  readonly entries: Entry[] = []
  readonly reports: JobReport[] = []
  readonly afterCommit: (() => void)[] = []
  /** The soonest time at which something that this turn saw or wrote needs another. */
  wakeAt = Number.POSITIVE_INFINITY
  /** The soonest time at which a run that this turn wrote, or made room for, can be leased. */
  readyAt = Number.POSITIVE_INFINITY

  constructor(transaction: Transaction, now: number, surroundings: Surroundings, writes: boolean) {
    this.now = now
    this.ledger = new Ledger(transaction, { locks: writes, leased: surroundings.leased })
    this.openRuns = new OpenRuns(this.ledger)
    this.settings = surroundings.settings
    this.newId = surroundings.newId
    this.replyRoom = surroundings.replyRoom()
  }

  /** Logs events about a heartbeat as it is now, and returns that view of it. */
  record(heartbeat: StoredHeartbeat, ...facts: Fact[]): HeartbeatView {
    const view = heartbeatView(heartbeat)
    this.entries.push({ heartbeatId: heartbeat.id, userId: heartbeat.userId, heartbeat: view, facts })
    return view
  }

  /** Tells live observers about a run. */
  report(run: StoredRun, fact: JobFact): void {
    this.reports.push({ fact, run, attempt: run.attempts })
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
