import { hostname } from 'node:os'
import type { Tally } from '../../events/contract/status.ts'
import { DAY, SECOND } from '../../events/contract/time.ts'
import { minuteOf } from '../queries/activity.ts'
import { PRESENT_FOR } from '../queries/status.ts'
import { getNote, removeNote, setNote } from '../transaction/notes.ts'
import type { Step } from '../transaction/operation.ts'
import type { Turn } from '../transaction/turn.ts'

const REPORT_EVERY = PRESENT_FOR / 3

function noActivity(): Tally {
  return { fired: 0, skipped: 0, refused: 0, started: 0, completed: 0, failed: 0, latenessSum: 0, latenessMax: 0 }
}

function addTo(sum: Tally, tally: Tally): Tally {
  for (const key of Object.keys(tally) as (keyof Tally)[]) {
    sum[key] = key === 'latenessMax' ? Math.max(sum[key], tally[key]) : sum[key] + tally[key]
  }
  return sum
}

/** Tells the store that this Heart is running, and what it has done, for `status` and the dashboard's charts. */
export class Presence {
  readonly #id: string
  readonly #startedAt: number
  #reportedAt = Number.NEGATIVE_INFINITY
  #tally: Tally | undefined
  /** What a turn is reporting. A side turn may be counted before that one commits. */
  #reporting: Tally | undefined

  constructor(id: string, startedAt: number) {
    this.#id = id
    this.#startedAt = startedAt
  }

  /** Adds up a turn that has committed. */
  count({ entries, reports }: Turn): void {
    if (!reports.length && entries.every(({ facts }) => facts[0]?.type === 'HeartbeatRequested')) return
    this.#tally ??= noActivity()
    const tally = this.#tally
    for (const { facts } of entries) {
      for (const fact of facts) {
        if (fact.type === 'HeartbeatFired') tally.fired++
        else if (fact.type === 'HeartbeatFireFailed') tally.refused++
        else if (fact.type === 'HeartbeatSkipped') tally.skipped += fact.count
      }
    }
    for (const { fact } of reports) {
      if (fact.type === 'JobCompleted') tally.completed++
      if (fact.type === 'JobFailed') tally.failed++
      if (fact.type !== 'JobStarted') continue
      tally.started++
      tally.latenessSum += fact.lateness
      tally.latenessMax = Math.max(tally.latenessMax, fact.lateness)
    }
  }

  *report(turn: Turn): Step {
    const { ledger, now } = turn
    if (Math.abs(now - this.#reportedAt) < (this.#tally || this.#reporting ? SECOND : REPORT_EVERY)) return
    yield* setNote(
      ledger,
      'heart',
      this.#id,
      { host: hostname(), startedAt: this.#startedAt, seenAt: now },
      now + PRESENT_FOR,
    )
    yield* this.#addTally(turn)
  }

  *leave(turn: Turn): Step {
    yield* removeNote(turn.ledger, 'heart', this.#id)
    yield* this.#addTally(turn)
  }

  *#addTally({ ledger, now, afterCommit }: Turn): Step {
    if (this.#tally) this.#reporting = addTo(this.#reporting ?? noActivity(), this.#tally)
    this.#tally = undefined
    afterCommit.push(() => {
      this.#reportedAt = now
      this.#reporting = undefined
    })
    if (!this.#reporting) return
    const sum = addTo((yield* getNote(ledger, 'activity', minuteOf(now))) ?? noActivity(), this.#reporting)
    yield* setNote(ledger, 'activity', minuteOf(now), sum, now + DAY)
  }
}
