import { MAX_BATCH } from '../../events/contract/limits.ts'
import { emptyJob, type JobState, openRunsIn, type QuietKey } from '../records/queue-state.ts'
import type { StoredJob } from '../records/stored.ts'
import { idPart, noteId } from '../transaction/notes.ts'
import { type Operation, together } from '../transaction/operation.ts'
import type { Place } from '../transaction/queue-changes.ts'
import { SERIALS_PER_MS, type Turn } from '../transaction/turn.ts'
import { Allowance } from './allowance.ts'
import { lockState, QueuesDamaged } from './damage.ts'
import { listJob } from './job-index.ts'
import { KeyQueue, REMEMBERED_FOR } from './key-queue.ts'
import { keyNoteName, nameOf, rankItem, runItem, timedItem, timeOf } from './names.ts'
import type { Contender } from './share.ts'
import { SortedSet } from './sorted-set.ts'

const READY_KEYS_IN_NOTE = 128
const TIMED_KEYS_IN_NOTE = 16
/** While a job keeps up with its work, all its keys are quiet. Keeping them in its note saves a row for each, in every turn. */
const QUIET_KEYS_IN_NOTE = 128

/**
 * One job's keys, and what the job is using of its limits. Its note is the lock for all of them.
 *
 * A key is in `ready` while it can start a run, and in `timed` while it waits for a time. A key that is at its
 * `concurrency` is in neither, until one of its runs ends. So blocked runs cost a lease nothing, however many they are.
 */
export class JobQueue implements Contender {
  readonly name: string
  /** Absent if the job has been forgotten, or a run was imported without it. */
  readonly job: StoredJob | undefined
  readonly state: JobState
  readonly allowance: Allowance
  readonly ready: SortedSet
  readonly timed: SortedSet
  readonly #turn: Turn
  readonly #keys = new Map<string, KeyQueue>()
  /** The keys whose place in `ready` or `timed` may be out of date. */
  readonly #unranked = new Set<KeyQueue>()
  readonly #quiet = new Map<string, QuietKey>()
  /** The name of each key's note starts with this. */
  readonly #keyPrefix: string
  #ending = 0

  constructor(turn: Turn, name: string, job: StoredJob | undefined, stored: JobState | undefined) {
    this.#turn = turn
    this.name = name
    this.job = job
    this.state = stored ? { ...stored } : emptyJob({ running: 0, served: turn.nextSerial(REMEMBERED_FOR) })
    this.allowance = new Allowance(this.state, job ?? {}, turn.now)
    this.ready = new SortedSet(turn.records, `ready/${idPart(name)}`, this.state.ready, READY_KEYS_IN_NOTE)
    this.timed = new SortedSet(turn.records, `timed/${idPart(name)}`, this.state.timed, TIMED_KEYS_IN_NOTE)
    this.#keyPrefix = keyNoteName(name, '')
    for (const key of this.state.quiet ?? []) this.#quiet.set(key[0], key)
  }

  get priority(): number {
    return this.job?.priority ?? 0
  }

  /** Another turn may have settled a run that this one takes to be ending, so the difference can be negative. */
  get running(): number {
    return Math.max(0, this.state.running - this.#ending)
  }

  get served(): number {
    return this.state.served
  }

  /** How many runs it can start, at most. */
  get room(): number {
    return this.ready.items.length ? Math.min(this.allowance.room, Math.max(1, this.state.queued)) : 0
  }

  /** The loaded keys whose time has come. */
  get wokenKeys(): string[] {
    const due = this.timed.countBefore(timedItem(this.#turn.now + 1, ''))
    return this.timed.items.slice(0, due).map(nameOf)
  }

  /** Loads a page of the keys whose time has come. */
  *loadWokenKeys(): Operation {
    if (this.wokenKeys.length === this.timed.items.length) yield* this.timed.load(MAX_BATCH)
  }

  /** A key that has been opened. */
  key(name: string): KeyQueue | undefined {
    return this.#keys.get(name)
  }

  /** The id of the note that `openKey` will read, if it needs one. */
  noteToLoad(key: string): string | undefined {
    return this.#keys.has(key) || this.#quiet.has(key) ? undefined : noteId('key', this.#keyPrefix + key)
  }

  *openKey(name: string): Operation<KeyQueue> {
    let key = this.#keys.get(name)
    if (!key) {
      const noteName = this.#keyPrefix + name
      const quiet = this.#quiet.get(name)
      const stored = quiet ? { running: quiet[1], served: quiet[2] } : yield* lockState(this.#turn, 'key', noteName)
      key = new KeyQueue(this.#turn, name, noteName, stored, this.job?.per ?? {})
      this.#keys.set(name, key)
    }
    this.#unranked.add(key)
    return key
  }

  /** Counts a run in (`by` is 1) or out of (-1) a place. No other code changes these counts. */
  count(key: KeyQueue, id: string, { state, dueAt = 0, serial }: Place, by: 1 | -1): void {
    this.state[state] = Math.max(0, (this.state[state] ?? 0) + by)
    if (state === 'running') key.state.running = Math.max(0, key.state.running + by)
    else if (state === 'queued' && by > 0) key.runs.add(runItem(dueAt, serial, id))
    else if (state === 'queued') key.runs.remove(runItem(dueAt, serial, id))
    this.#unranked.add(key)
  }

  /** Leaves a run out of the shares, though not out of the limits, because its handler is known to have returned. */
  countEnding(key: KeyQueue): void {
    key.ending++
    this.#ending++
  }

  /** The keys among which `slots` slots are shared. They must have been opened. */
  contendersFor(slots: number): KeyQueue[] {
    const first = this.firstReadyKeys(slots).flatMap((name) => this.key(name) ?? [])
    return this.#ending ? [...new Set([...first, ...[...this.#keys.values()].filter(({ ending }) => ending)])] : first
  }

  /** A ready key can use at least one slot, so no key after the first `slots` can get any. */
  firstReadyKeys(slots: number): string[] {
    return this.ready.items.slice(0, slots).map(nameOf)
  }

  /** Sends the job and one of its keys behind their equals. */
  markServed(key: KeyQueue): void {
    key.state.served = this.#turn.nextSerial()
    this.state.served = key.served
    this.#unranked.add(key)
  }

  /** Puts each key that has been opened or changed where it now belongs. */
  *rankKeys(): Operation {
    const keys = [...this.#unranked]
    this.#unranked.clear()
    yield* together(...keys.filter(({ runs }) => !runs.isLoaded).map(({ runs }) => runs.load(1)))
    for (const key of keys) {
      const { name, state, readyAt } = key
      const isReady = readyAt !== undefined && readyAt <= this.#turn.now
      state.ready = replace(this.ready, state.ready, isReady ? rankItem(state, name) : undefined)
      state.timed = replace(
        this.timed,
        state.timed,
        isReady || readyAt === undefined ? undefined : timedItem(readyAt, name),
      )
    }
    for (const set of ['ready', 'timed'] as const) this.#checkFirst(set)
    yield* together(this.ready.load(1), this.timed.load(1))
  }

  /** Writes the job, its keys and its place in the job index. The keys must have been ranked. */
  save(): void {
    const readyAt = this.#readyAt
    const listedAs = listJob(this.#turn, this, readyAt)
    const quiet = this.#saveKeys()
    const value: JobState = {
      ...this.state,
      ready: this.ready.save(),
      timed: this.timed.save(),
      quiet,
      listedAs,
      readyAt,
    }
    const id = noteId('queue', this.name)
    const isForgotten = !this.job && openRunsIn(value) === 0
    if (isForgotten) this.#turn.records.remove('notes', id)
    else this.#turn.records.put('notes', { id, value })
  }

  /** Returns the keys to keep in the job's note. */
  #saveKeys(): QuietKey[] {
    const { records, now } = this.#turn
    const forgottenUpTo = (now - REMEMBERED_FOR) * SERIALS_PER_MS
    const quiet = [...this.#quiet.values()].filter(
      ([name, running, served]) => !this.#keys.has(name) && (running > 0 || served > forgottenUpTo),
    )
    for (const key of this.#keys.values()) {
      if (key.save({ unlessQuiet: quiet.length < QUIET_KEYS_IN_NOTE })) continue
      quiet.push([key.name, key.state.running, key.served])
      if (!this.#quiet.has(key.name)) records.remove('notes', noteId('key', this.#keyPrefix + key.name))
    }
    return quiet
  }

  /** A first item that its key does not know of, as after the key's note was deleted, would stay first for ever. */
  #checkFirst(set: 'ready' | 'timed'): void {
    const [item] = this[set].items
    const key = item === undefined ? undefined : this.#keys.get(nameOf(item))
    if (key && key.state[set] !== item) throw new QueuesDamaged(noteId('queue', this.name))
  }

  get #readyAt(): number | undefined {
    const [soonest] = this.timed.items
    const dueAt = this.ready.items.length ? 0 : soonest === undefined ? undefined : timeOf(soonest)
    return dueAt === undefined || this.job?.app === undefined ? undefined : this.allowance.startTime(dueAt)
  }
}

function replace(set: SortedSet, before: string | undefined, after: string | undefined): string | undefined {
  if (before === after) return after
  if (before !== undefined) set.remove(before)
  if (after !== undefined) set.add(after)
  return after
}
