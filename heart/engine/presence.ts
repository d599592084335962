import { hostname } from 'node:os'
import type { Tally } from '../../events/contract/status.ts'
import { DAY, SECOND } from '../../events/contract/time.ts'
import { minuteOf } from '../queries/activity.ts'
import { PRESENT_FOR, REPORT_EVERY } from '../queries/status.ts'
import { lockNote, removeNote, setNote } from '../transaction/notes.ts'
import type { Operation } from '../transaction/operation.ts'
import type { Turn } from '../transaction/turn.ts'
import { SCAN_EVERY } from './committer.ts'
import { recordOutage, recordStop } from './outages.ts'

/** A longer gap between two scans means that this Heart was frozen, or could not reach the store. */
const AWAY_AFTER = 2 * SCAN_EVERY

function noActivity(): Tally {
  return { fired: 0, skipped: 0, refused: 0, started: 0, completed: 0, failed: 0, latenessSum: 0, latenessMax: 0 }
}

function addTo(sum: Tally, tally: Tally): Tally {
  for (const key of Object.keys(tally) as (keyof Tally)[]) {
    sum[key] = key === 'latenessMax' ? Math.max(sum[key], tally[key]) : sum[key] + tally[key]
  }
  return sum
}

/**
 * Records in the store that this Heart is alive, and when no Heart was. It also counts what this Heart does, for
 * `status` and the dashboard's charts.
 */
export class Presence {
  readonly #id: string
  readonly #startedAt: number
  #reportedAt = Number.NEGATIVE_INFINITY
  #scannedAt: number | undefined
  #tally: Tally | undefined
  /**
   * The activity counts that a turn is writing to the store, until that turn commits.
   * They are moved out of `#tally`, because a concurrent turn may add new counts to `#tally` in the meantime.
   */
  #reporting: Tally | undefined

  constructor(id: string, startedAt: number) {
    this.#id = id
    this.#startedAt = startedAt
  }

  /** Adds a committed turn's events to the counts. */
  count({ logEntries, jobEvents }: Turn): void {
    if (!jobEvents.length && logEntries.every(({ events }) => events[0]?.type === 'HeartbeatRequested')) return
    this.#tally ??= noActivity()
    const tally = this.#tally
    for (const { events } of logEntries) {
      for (const event of events) {
        if (event.type === 'HeartbeatFired') tally.fired++
        else if (event.type === 'HeartbeatFireFailed') tally.refused++
        else if (event.type === 'HeartbeatSkipped') tally.skipped += event.count
      }
    }
    for (const { event } of jobEvents) {
      if (event.type === 'JobCompleted') tally.completed++
      if (event.type === 'JobFailed') tally.failed++
      if (event.type !== 'JobStarted') continue
      tally.started++
      tally.latenessSum += event.lateness
      tally.latenessMax = Math.max(tally.latenessMax, event.lateness)
    }
  }

  /** The first step of every scan on a timer. If this Heart was away, it checks whether all others were too. */
  *noteOutage(turn: Turn): Operation {
    const scannedAt = this.#scannedAt
    turn.afterCommit.push(() => (this.#scannedAt = turn.now))
    if (scannedAt !== undefined && turn.now - scannedAt <= AWAY_AFTER) return
    const returnedAt = scannedAt === undefined ? this.#startedAt : turn.now
    yield* recordOutage(turn, { id: this.#id, scannedAt, returnedAt })
  }

  *report(turn: Turn): Operation {
    const { records, now } = turn
    if (Math.abs(now - this.#reportedAt) < (this.#tally || this.#reporting ? SECOND : REPORT_EVERY)) return
    yield* setNote(
      records,
      'heart',
      this.#id,
      { host: hostname(), startedAt: this.#startedAt, seenAt: now },
      now + PRESENT_FOR,
    )
    yield* this.#addTally(turn)
  }

  *leave(turn: Turn): Operation {
    if (this.#scannedAt !== undefined) yield* recordStop(turn, this.#scannedAt)
    yield* removeNote(turn.records, 'heart', this.#id)
    yield* this.#addTally(turn)
  }

  *#addTally({ records, now, afterCommit }: Turn): Operation {
    if (this.#tally) this.#reporting = addTo(this.#reporting ?? noActivity(), this.#tally)
    this.#tally = undefined
    afterCommit.push(() => {
      this.#reportedAt = now
      this.#reporting = undefined
    })
    if (!this.#reporting) return
    const sum = addTo((yield* lockNote(records, 'activity', minuteOf(now))) ?? noActivity(), this.#reporting)
    yield* setNote(records, 'activity', minuteOf(now), sum, now + DAY)
  }
}
