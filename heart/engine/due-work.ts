import type { Bus } from '../../events/bus/bus.ts'
import type { HeartError } from '../../events/contract/errors.ts'
import { SECOND } from '../../events/contract/time.ts'
import type { Logger } from '../../events/runtime/logger.ts'
import type { Admission } from '../access/admit-hook.ts'
import type { Verdict } from '../access/door.ts'
import { fireAdmitted, fireDue, type PendingFire } from '../heartbeats/fire.ts'
import { prune } from '../maintenance/retention.ts'
import type { Settings } from '../records/settings.ts'
import { expireRuns } from '../runs/lease-expiry.ts'
import type { Step } from '../transaction/operation.ts'
import type { Turn } from '../transaction/turn.ts'
import { LOOK_EVERY, type Task } from './committer.ts'
import type { Presence } from './presence.ts'

/** So that a burst does not make the application's own checks time out, only so many fires wait for `admit` at once. */
const MAX_ASKING = 1000
/** A Heart that could not look at the store for this long was frozen or cut off, and so were its workers' renewals. */
const OUTAGE = 3 * SECOND

export interface TimerParts {
  bus: Bus
  settings: Settings
  admission: Admission
  presence: Presence
  /** Asks for a turn. */
  wake(): void
  failed(error: HeartError): void
}

/** The work that time brings: firing, expiring leases, pruning. */
export class Timers {
  readonly #parts: TimerParts
  readonly #logger: Logger
  readonly #asking = new Set<Promise<void>>()
  #admitted: (PendingFire & { verdict: Verdict })[] = []
  #lookedAt: number
  #reachableSince: number
  #prunedAt = Number.NEGATIVE_INFINITY

  constructor(parts: TimerParts, now: number) {
    this.#parts = parts
    this.#logger = parts.settings.logger
    this.#lookedAt = now
    this.#reachableSince = now
  }

  get hasVerdicts(): boolean {
    return this.#admitted.length > 0
  }

  /** Resolves when `admit` has answered, or run out of time, for every fire that waits for it. */
  async asked(): Promise<void> {
    await Promise.all(this.#asking)
  }

  /** Fires whose verdicts are in. If their turn fails, they are asked again once their hold has passed. */
  admittedTasks(): Task<PendingFire[]>[] {
    const fires = this.#admitted.splice(0)
    return fires.length ? [this.#task((turn) => fireAdmitted(turn, fires))] : []
  }

  /** Apart, so that when one of them cannot be done the others still are. `share` is the most heartbeats to fire. */
  dueTasks(share: number, { tidies }: { tidies: boolean }): Task<PendingFire[]>[] {
    return [
      this.#task((turn) => this.#expire(turn)),
      ...(tidies ? [this.#task((turn) => this.#tidy(turn))] : []),
      this.#task((turn) => this.#fire(turn, share)),
    ]
  }

  #task(run: (turn: Turn) => Step<PendingFire[]>): Task<PendingFire[]> {
    return { run, done: (pending) => pending.forEach(this.#ask, this), fail: this.#parts.failed }
  }

  *#expire(turn: Turn): Step<PendingFire[]> {
    const { now } = turn
    const steppedBack = this.#lookedAt - now
    const wasAway = !this.#parts.bus.connected || steppedBack > 0 || now - this.#lookedAt > OUTAGE
    const reachableSince = wasAway ? now : this.#reachableSince
    turn.afterCommit.push(() => {
      if (steppedBack > 100)
        this.#logger.warn({ by: steppedBack }, 'The clock stepped back; no occurrence will be repeated')
      this.#lookedAt = now
      this.#reachableSince = reachableSince
    })
    yield* expireRuns(turn, reachableSince)
    return []
  }

  *#fire(turn: Turn, share: number): Step<PendingFire[]> {
    const limit = this.#parts.settings.admit ? Math.min(share, MAX_ASKING - this.#asking.size) : share
    const pending = limit > 0 ? yield* fireDue(turn, limit) : []
    // Amid a burst the next turn follows at once, and it is soon enough to look ahead after the last.
    for (const table of turn.wakeAt > turn.now ? (['heartbeats', 'runs'] as const) : []) {
      const [next] = yield* turn.ledger.rows(table, {
        order: { column: 'wakeAt', from: turn.now + 1 },
        limit: 1,
        writtenOnly: true,
      })
      if (next) turn.wakeBy(Number(next.wakeAt))
    }
    return pending
  }

  *#tidy(turn: Turn): Step<PendingFire[]> {
    yield* this.#parts.presence.report(turn)
    if (Math.abs(turn.now - this.#prunedAt) < LOOK_EVERY) return []
    if (yield* prune(turn)) turn.wakeBy(turn.now)
    else turn.afterCommit.push(() => (this.#prunedAt = turn.now))
    return []
  }

  #ask(fire: PendingFire): void {
    const asking = this.#parts.admission.ask(fire.question).then((verdict) => {
      this.#asking.delete(asking)
      this.#admitted.push({ ...fire, verdict })
      this.#parts.wake()
    })
    this.#asking.add(asking)
  }
}
