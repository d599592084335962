import { HOUR, MINUTE, SECOND } from '../../events/contract/time.ts'
import { progressOf } from '../records/row-codec.ts'
import type { Operation } from '../transaction/operation.ts'
import type { Turn } from '../transaction/turn.ts'
import type { Search } from '../transaction/unit-of-work.ts'
import { pruneUnlessNeeded, ROWS_PER_TURN } from './retention.ts'

/** A pass over many runs is followed by a rest of this much for each page after the first, to keep passes cheap. */
const REST_PER_PAGE = 10 * SECOND
/** A pass cannot foresee an import, or a run that was locked when it came by. The next one starts within this time. */
const LONGEST_REST = HOUR

/** A pass that is under way. */
interface Pass {
  /** The position at which the next page starts. */
  from: number
  pages: number
  /** The earliest time at which a run that this pass leaves behind, or that fails after it began, can be removed. */
  nextDue: number
}

/**
 * Applies `retention.failed`. No index orders failed runs by their end, so this goes through all of them, one page to a
 * turn and without their inputs. A pass learns when the next run is due, and nothing is read until then.
 */
export class FailedRunPruner {
  #pass: Pass | undefined
  #rest = { from: 0, until: 0 }

  /** Makes the next call of `prune` start a pass. */
  restart(): void {
    this.#pass = undefined
    this.#rest = { from: 0, until: 0 }
  }

  /** Removes the expired runs of one page, if a pass is due or under way. Returns whether the pass has more pages. */
  *prune(turn: Turn): Operation<boolean> {
    const { now } = turn
    const retention = turn.settings.retention.failed
    if (retention === undefined || (!this.#pass && now >= this.#rest.from && now < this.#rest.until)) return false
    const pass = this.#pass ?? { from: 0, pages: 0, nextDue: now + retention }
    const page = yield* prunePage(turn, pass.from, retention)
    const nextDue = Math.min(pass.nextDue, page.nextDue)
    turn.afterCommit.push(() => {
      this.#pass = page.next === undefined ? undefined : { from: page.next, pages: pass.pages + 1, nextDue }
      const rest = Math.min(Math.max(nextDue - now, pass.pages * REST_PER_PAGE), LONGEST_REST)
      this.#rest = { from: now, until: now + rest }
    })
    return page.next !== undefined
  }
}

function failedRuns(from: number, to?: number): Search {
  return {
    match: { column: 'state', values: ['failed'] },
    order: { column: 'position', from, to },
    limit: ROWS_PER_TURN,
  }
}

/** Prunes the page that starts at the position `from`. `next` is where the following page starts, if there is one. */
function* prunePage(
  turn: Turn,
  from: number,
  retention: number,
): Operation<{ next: number | undefined; nextDue: number }> {
  const { records, now } = turn
  // A run whose end is unknown, because its record is damaged, is left to an operator.
  const expiryOf = (endedAt = Number.POSITIVE_INFINITY): number => endedAt + retention
  const rows = yield* records.findRows('runs', failedRuns(from))
  const next = rows.length === ROWS_PER_TURN ? Number(rows.at(-1)?.position) + 1 : undefined
  const expired: number[] = []
  let nextDue = Number.POSITIVE_INFINITY
  for (const row of rows) {
    const expiry = expiryOf(progressOf(row)?.endedAt)
    if (expiry <= now) expired.push(Number(row.position))
    else nextDue = Math.min(nextDue, expiry)
  }
  const [first] = expired
  if (first === undefined) return { next, nextDue }

  // Judge the runs again once they are locked, since one may have been retried and failed again in between.
  const { items: runs, hasMore } = yield* records.findPage('runs', {
    ...failedRuns(first, expired.at(-1)),
    lock: 'skip',
  })
  const { kept, stoppedAt } = yield* pruneUnlessNeeded(
    turn,
    runs.filter(({ endedAt }) => expiryOf(endedAt) <= now),
  )
  return {
    next: stoppedAt?.position ?? (hasMore ? Number(runs.at(-1)?.position) + 1 : next),
    nextDue: kept.length ? Math.min(nextDue, now + MINUTE) : nextDue,
  }
}
