import { applyCalendars } from '../maintenance/calendar-changes.ts'
import { FailedRunPruner } from '../maintenance/failed-run-pruner.ts'
import { prune } from '../maintenance/retention.ts'
import type { Operation } from '../transaction/operation.ts'
import type { Turn } from '../transaction/turn.ts'
import { SCAN_EVERY } from './committer.ts'
import type { Presence } from './presence.ts'

/** Periodic work that no run waits for: reporting this Heart's presence, pruning records past their retention, and applying a changed calendar. */
export class Housekeeping {
  readonly failedRuns = new FailedRunPruner()
  readonly #presence: Presence
  #prunedAt = Number.NEGATIVE_INFINITY

  constructor(presence: Presence) {
    this.#presence = presence
  }

  /**
   * Reports that this Heart is alive, and prunes one batch of old records, if it is time to.
   * Returns whether more records are left to prune, and in that case asks the engine for another scan at once.
   */
  *run(turn: Turn): Operation<boolean> {
    yield* this.#presence.report(turn)
    if (Math.abs(turn.now - this.#prunedAt) < SCAN_EVERY) return false
    const { unfinished } = yield* applyCalendars(turn)
    const hasMore = [unfinished, yield* this.failedRuns.prune(turn), yield* prune(turn)].includes(true)
    if (hasMore) turn.wakeBy(turn.now)
    else turn.afterCommit.push(() => (this.#prunedAt = turn.now))
    return hasMore
  }
}
