import { MAX_BATCH } from '../../events/contract/limits.ts'
import { MINUTE } from '../../events/contract/time.ts'
import type { KeyState } from '../records/queue-state.ts'
import { noteId } from '../transaction/notes.ts'
import type { Turn } from '../transaction/turn.ts'
import { Allowance, type Limits } from './allowance.ts'
import { runIdOf, timedItem, timeOf } from './names.ts'
import type { Contender } from './share.ts'
import { SortedSet } from './sorted-set.ts'

const RUNS_IN_NOTE = 16
const NO_RUNS = { items: [] }

/**
 * A key with nothing to do is forgotten after this long, and a new key counts as served this long ago. So it goes
 * before the keys that are being served, but a stream of newcomers cannot keep those waiting for ever.
 */
export const REMEMBERED_FOR = MINUTE

/** The queued runs of one key of a job, and what the key is using of its limits. */
export class KeyQueue implements Contender {
  readonly name: string
  readonly state: KeyState
  readonly allowance: Allowance
  readonly runs: SortedSet
  readonly priority = 0
  /** How many of its runs this turn has picked, only to find that they could not start. */
  misses = 0
  /** How many of its running runs have left their slots, and are about to be settled. */
  ending = 0
  readonly #turn: Turn
  readonly #noteName: string

  constructor(turn: Turn, name: string, noteName: string, stored: Partial<KeyState> | undefined, limits: Limits) {
    this.#turn = turn
    this.#noteName = noteName
    this.name = name
    const {
      running = 0,
      served = turn.nextSerial(REMEMBERED_FOR),
      starts,
      heldUntil,
      runs,
      ready,
      timed,
    } = stored ?? {}
    this.state = { running, served, starts, heldUntil, runs: runs ?? NO_RUNS, ready, timed }
    this.allowance = new Allowance(this.state, limits, turn.now)
    this.runs = new SortedSet(turn.records, `runs/${noteName}`, this.state.runs, RUNS_IN_NOTE)
  }

  get running(): number {
    return Math.max(0, this.state.running - this.ending)
  }

  get served(): number {
    return this.state.served
  }

  /** How many runs it can start, at most. */
  get room(): number {
    const due = this.#dueCount
    const mayHaveMore = due === this.runs.items.length && !this.runs.isLoaded
    return mayHaveMore ? this.allowance.room : Math.min(due, this.allowance.room)
  }

  /** When its first run may start, if that depends on time alone. The first run must be loaded. */
  get readyAt(): number | undefined {
    const [first] = this.runs.items
    return first === undefined ? undefined : this.allowance.startTime(timeOf(first))
  }

  /**
   * How many runs to look at in order to fill `slots`. Where one run could not start, as when its budget is spent,
   * there are often thousands more, so each miss widens the search.
   */
  candidatesFor(slots: number): number {
    return slots + Math.min(4 * this.misses, MAX_BATCH)
  }

  /** Up to `count` of the loaded runs that are due. */
  dueRuns(count: number): { item: string; id: string }[] {
    return this.runs.items.slice(0, Math.min(count, this.#dueCount)).map((item) => ({ item, id: runIdOf(item) }))
  }

  /** Writes the key's note. With `unlessQuiet`, a quiet key is left without one, and the result is false. */
  save({ unlessQuiet }: { unlessQuiet: boolean }): boolean {
    const { now, records } = this.#turn
    const runs = this.runs.save()
    const hasRuns = runs.items.length > 0 || runs.more
    if (unlessQuiet && !hasRuns && this.allowance.mattersUntil <= now) return false
    const isIdle = this.state.running === 0 && !hasRuns
    const expiresAt = isIdle ? Math.max(now + REMEMBERED_FOR, this.allowance.mattersUntil) : undefined
    records.put('notes', { id: noteId('key', this.#noteName), value: { ...this.state, runs }, expiresAt })
    return true
  }

  get #dueCount(): number {
    return this.runs.countBefore(timedItem(this.#turn.now + 1, ''))
  }
}
