import type { Bus } from '../../events/bus/bus.ts'
import { SECOND } from '../../events/contract/time.ts'
import type { Logger } from '../../events/runtime/logger.ts'
import type { AdmitHook } from '../access/admit-hook.ts'
import type { AdmitAnswer } from '../access/door.ts'
import { fireAdmitted, fireDue, type PendingFire } from '../heartbeats/fire.ts'
import type { Settings } from '../records/settings.ts'
import { expireRuns } from '../runs/lease-expiry.ts'
import type { Operation } from '../transaction/operation.ts'
import type { Turn } from '../transaction/turn.ts'
import type { Task } from './committer.ts'
import type { StoreHealth } from './store-health.ts'

/**
 * The most calls of `admit` that may be in flight for due heartbeats.
 * Without a limit, a burst of fires could overload the application's `admit` until the calls time out.
 */
const MAX_ADMIT_CALLS = 1000
/** No more heartbeats are fired while the fires that wait for `admit` hold this many bytes of input. */
const MAX_ADMIT_BYTES = 4 * 1024 * 1024
/**
 * A gap this long between scans means that the Heart was frozen or cut off, so workers could not renew their leases.
 */
const OUTAGE = 3 * SECOND

export interface DueWorkParts {
  bus: Bus
  settings: Settings
  admitHook: AdmitHook
  health: StoreHealth
  requestTurn(): void
}

/** The work of a scan: expiring leases, and firing due heartbeats. Also calls `admit` for fires that need it. */
export class DueWork {
  readonly #parts: DueWorkParts
  readonly #logger: Logger
  readonly #admitCalls = new Set<Promise<void>>()
  #admitted: (PendingFire & { admitAnswer: AdmitAnswer })[] = []
  #admitBytes = 0
  #scannedAt: number
  #reachableSince: number

  constructor(parts: DueWorkParts, now: number) {
    this.#parts = parts
    this.#logger = parts.settings.logger
    this.#scannedAt = now
    this.#reachableSince = now
  }

  get hasAdmitAnswers(): boolean {
    return this.#admitted.length > 0
  }

  /** Resolves when `admit` has answered, or run out of time, for every fire that waits for it. */
  async admitAnswered(): Promise<void> {
    await Promise.all(this.#admitCalls)
  }

  /**
   * The task that finishes the fires for which `admit` has answered. While `admit` is asked, a heartbeat is only
   * postponed until its `heldUntil`. So if this task's turn fails, the heartbeat comes due again, and `admit` is asked
   * again.
   */
  admittedTasks(): Task<PendingFire[]>[] {
    const fires = this.#admitted.splice(0)
    for (const { admitNeeded } of fires) this.#admitBytes -= admitNeeded.submission.length
    return fires.length ? [this.#task((turn) => fireAdmitted(turn, fires))] : []
  }

  /** The task that fires up to `limit` due heartbeats. */
  fireTask(limit: number): Task<PendingFire[]> {
    return this.#task((turn) => this.#fire(turn, limit))
  }

  /** Takes back expired leases, and cancels runs that no worker took within their `maxLateness`. */
  *expire(turn: Turn): Operation {
    const { now } = turn
    const steppedBack = this.#scannedAt - now
    const wasAway = !this.#parts.bus.connected || steppedBack > 0 || now - this.#scannedAt > OUTAGE
    const reachableSince = wasAway ? now : this.#reachableSince
    turn.afterCommit.push(() => {
      if (steppedBack > 100)
        this.#logger.warn({ by: steppedBack }, 'The clock stepped back; no occurrence will be repeated')
      this.#scannedAt = now
      this.#reachableSince = reachableSince
    })
    yield* expireRuns(turn, reachableSince)
  }

  #task(run: (turn: Turn) => Operation<PendingFire[]>): Task<PendingFire[]> {
    return {
      run,
      done: (pending) => pending.forEach(this.#ask, this),
      fail: (error) => this.#parts.health.noteFailure(error),
    }
  }

  *#fire(turn: Turn, limit: number): Operation<PendingFire[]> {
    const allowed = this.#parts.settings.admit ? Math.min(limit, MAX_ADMIT_CALLS - this.#admitCalls.size) : limit
    const pending = allowed > 0 && this.#admitBytes < MAX_ADMIT_BYTES ? yield* fireDue(turn, allowed) : []
    // Find out when the next work is due. Skip that during a burst, when another turn follows at once anyway.
    for (const table of turn.wakeAt > turn.now ? (['heartbeats', 'runs'] as const) : []) {
      const [next] = yield* turn.records.findRows(table, {
        order: { column: 'wakeAt', from: turn.now + 1 },
        limit: 1,
        writtenOnly: true,
      })
      if (next) turn.wakeBy(Number(next.wakeAt))
    }
    return pending
  }

  #ask(fire: PendingFire): void {
    this.#admitBytes += fire.admitNeeded.submission.length
    const call = this.#parts.admitHook.ask(fire.admitNeeded).then((admitAnswer) => {
      this.#admitCalls.delete(call)
      this.#admitted.push({ ...fire, admitAnswer })
      this.#parts.requestTurn()
    })
    this.#admitCalls.add(call)
  }
}
