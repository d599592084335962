import { messageOf } from '../../events/contract/errors.ts'
import { sleep } from '../../events/runtime/clock.ts'
import { eventsOf, type LoggedEvent } from '../../heart/log/event-log.ts'
import { fromRow } from '../../heart/records/row-codec.ts'
import type { Stored, StoredRun } from '../../heart/records/stored.ts'
import { storeFailed } from '../../store/failures.ts'
import { MemoryStore } from '../../store/memory/store.ts'
import type { HeartbeatStore, Row, Transaction, TransactionMode, Value } from '../../store/store.ts'
import type { History } from './history.ts'
import type { Host } from './timeline.ts'

/** What one transaction changed, read from the store's rows before and after it. */
export interface Commit {
  step: number
  now: number
  latest: number
  events: LoggedEvent[]
  runs: { before: StoredRun | undefined; after: StoredRun }[]
  receipts: Stored<'receipts'>[]
}

type Work<Result> = (transaction: Transaction) => Result
type Written = Record<'events' | 'runs' | 'receipts', Set<Value>>

const ROLLED_BACK = storeFailed('The simulation failed this commit.')

/**
 * A real `MemoryStore` that the Hearts share over a simulated slow and unreliable connection. Its commits are recorded
 * in `commits`, for the invariants to check.
 */
export class Database {
  readonly commits: Commit[] = []
  readonly #store = new MemoryStore()
  readonly #wakeCallbacks = new Map<Host, () => void>()
  readonly #runs = new Map<Value, StoredRun>()

  constructor(private readonly history: History) {}

  open(): Promise<void> {
    return this.#store.open({ logger: undefined, wake() {} })
  }

  rows(table: 'heartbeats' | 'runs' | 'events'): Promise<Row[]> {
    return this.#store.transact('read', (transaction) => transaction.find({ table, order: { column: 'id' } }))
  }

  storeOf(host: Host): HeartbeatStore {
    return {
      durable: true,
      open: async ({ wake }) => void this.#wakeCallbacks.set(host, wake),
      close: async () => void this.#wakeCallbacks.delete(host),
      transact: (mode, work) => this.#transact(host, mode, work),
    }
  }

  /**
   * Sleeps before the commit and again before its answer, so that a Heart can crash or freeze just before or just after
   * committing.
   */
  async #transact<Result>(host: Host, mode: TransactionMode, work: Work<Result>): Promise<Awaited<Result>> {
    const { history } = this
    const networkDelay = () => sleep(host, history.chance.between(1, history.injects('stall') ? 5000 : 3))
    await networkDelay()
    const fails = history.injects('failBefore')
    if (fails || history.injects('conflict')) {
      history.note(host.name, () => `has a transaction ${fails ? 'fail' : 'taken again'}`)
      await this.#rollBack(host, mode, work)
      if (fails) throw ROLLED_BACK
    }
    const result = await this.#apply(host, mode, work)
    await networkDelay()
    if (!history.injects('failAfter')) return result
    history.note(host.name, () => 'is told that its commit failed, though it did not')
    throw storeFailed('The simulation lost the answer to this commit.')
  }

  async #rollBack(host: Host, mode: TransactionMode, work: Work<unknown>): Promise<void> {
    await this.#store
      .transact(mode, (transaction) => {
        work(transaction)
        throw ROLLED_BACK
      })
      .catch((error) => error === ROLLED_BACK || this.#reportUnexpectedError(host, error))
  }

  async #apply<Result>(host: Host, mode: TransactionMode, work: Work<Result>): Promise<Result> {
    try {
      return await this.#store.transact(mode, (transaction) => {
        const written: Written = { events: new Set(), runs: new Set(), receipts: new Set() }
        const result = work(this.#trackingWrites(host, transaction, written))
        this.#journal(host, transaction, written)
        return result
      })
    } catch (error) {
      this.#reportUnexpectedError(host, error)
      throw error
    }
  }

  #reportUnexpectedError(host: Host, error: unknown): void {
    this.history.violate('no transaction fails by itself', `${host.name}: ${messageOf(error)}`)
  }

  #trackingWrites(host: Host, transaction: Transaction, written: Written): Transaction {
    const mark = (table: string, rows: Row[]) => {
      for (const { id } of rows) written[table]?.add(id)
      return rows
    }
    return {
      find: (query) => transaction.find(query),
      count: (query) => transaction.count(query),
      insert: (table, rows) => transaction.insert(table, mark(table, rows)),
      update: (table, columns, rows) => transaction.update(table, columns, mark(table, rows)),
      remove: (table, ids) => transaction.remove(table, ids),
      notify: () => {
        for (const [other, wake] of this.#wakeCallbacks)
          if (other !== host && !other.dead && !this.history.injects('drop')) other.after(2, wake)
      },
    }
  }

  #journal(host: Host, transaction: Transaction, written: Written): void {
    if (!written.events.size && !written.runs.size && !written.receipts.size) return
    const read = (table: keyof Written) =>
      transaction.find({ table, match: { column: 'id', values: [...written[table]] } }) as Row[]
    const { steps: step, now, latest } = this.history.timeline
    const events = read('events')
      .flatMap(eventsOf)
      .sort((a, b) => a.seq - b.seq)
    const runs = read('runs').map((row) => ({ before: this.#runs.get(row.id), after: fromRow('runs', row) }))
    const receipts = read('receipts').map((row) => fromRow('receipts', row))
    this.commits.push({ step, now, latest, events, runs, receipts })
    for (const { seq, type, message } of events) {
      this.history.count(type)
      this.history.note(host.name, () => `logs ${seq}: ${message}`)
    }
    for (const { before, after } of runs) {
      this.#runs.set(after.id, after)
      if (before?.state === after.state) continue
      this.history.count(after.losses > (before?.losses ?? 0) ? 'lease expired' : `run ${after.state}`)
      this.history.note(host.name, () => `commits run ${after.id} (${after.job}): ${after.state}`)
    }
  }
}
