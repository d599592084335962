import type { Client } from '../../events/client/client.ts'
import {
  applyEntry,
  type JournalEntry,
  keyText,
  type SavedEntry,
  type StepKey,
  type StepRecord,
} from '../../events/contract/journal.ts'
import type { Reply, Request } from '../../events/contract/protocol.ts'
import type { CallingRun } from '../publishing/current-run.ts'

type Fields<Whole> = Whole extends unknown ? Omit<Whole, 'run'> : never
export type WaitRequest = Fields<Request<'work.wait'>>

/** A step's result must not be lost to an outage that the lease outlasts. */
const UNTIL_ANSWERED = { untilAnswered: true }

/**
 * A worker's copy of one run's journal. The Heart appends to the journal too, so every reply gives its length, and
 * whatever this copy lacks is then read. Each method resolves once the copy is as long as that.
 */
export class Journal {
  /** How many entries this copy has. */
  length = 0
  /** The steps and waits, by `keyText`. */
  readonly records = new Map<string, StepRecord>()
  readonly #run: CallingRun
  readonly #client: Client
  readonly #onEntry: (entry: JournalEntry, record: StepRecord | undefined) => void
  #reading: Promise<void> | undefined

  constructor(run: CallingRun, client: Client, onEntry: (entry: JournalEntry, record: StepRecord | undefined) => void) {
    this.#run = run
    this.#client = client
    this.#onEntry = onEntry
  }

  get(key: StepKey): StepRecord | undefined {
    return this.records.get(keyText(key))
  }

  async load(): Promise<void> {
    await this.#readUpTo(await this.#readPage())
  }

  /** Each entry is a request of its own, so that none is too large. They share a message if they fit. */
  async saveEach(entries: SavedEntry[]): Promise<void> {
    await Promise.all(entries.map((entry) => this.#save([entry])))
  }

  /** Learns which waits have ended. It fails if the lease has been lost. */
  refresh(): Promise<void> {
    return this.#save([])
  }

  async beginWait(request: WaitRequest): Promise<void> {
    const { kind, name, nth } = request
    const own = { type: 'waitBegan', kind, name, nth, startedAt: this.#client.clock.now() } as const
    await this.#catchUp(await this.#send('work.wait', request), [own])
  }

  async waitAgain({ name, nth }: StepKey, childId: string): Promise<void> {
    await this.#catchUp(await this.#send('work.waitAgain', { name, nth, childId }), [])
  }

  async #save(entries: SavedEntry[]): Promise<void> {
    await this.#catchUp(await this.#send('work.save', { entries }), entries)
  }

  #send<V extends 'work.save' | 'work.wait' | 'work.waitAgain' | 'work.journal'>(
    verb: V,
    fields: Fields<Request<V>>,
  ): Promise<Reply<V>> {
    return this.#run.sendWithLease((run) => this.#client.call(verb, { ...fields, run } as Request<V>, UNTIL_ANSWERED))
  }

  /** As a rule the request's own entries come next, and nothing needs to be read. */
  #catchUp({ position, length }: Reply<'work.save'>, own: JournalEntry[]): Promise<void> {
    this.#add(position, own)
    return this.#readUpTo(length)
  }

  async #readUpTo(length: number): Promise<void> {
    while (this.length < length) {
      this.#reading ??= this.#readPage()
        .then(() => {})
        .finally(() => {
          this.#reading = undefined
        })
      await this.#reading
    }
  }

  /** Resolves to the length of the whole journal. */
  async #readPage(): Promise<number> {
    const from = this.length
    const { entries, length } = await this.#send('work.journal', { from })
    this.#add(from, entries)
    return length
  }

  /** Takes those of the entries that continue this copy. The first of them is at `from`. */
  #add(from: number, entries: JournalEntry[]): void {
    for (const [index, entry] of entries.entries()) {
      if (from + index === this.length) this.#onEntry(entry, applyEntry(this.records, entry, this.length++))
    }
  }
}
