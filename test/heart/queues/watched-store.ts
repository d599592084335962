import type { HeartbeatStore, Row, Transaction } from '../../../index.ts'
import { sizeOf } from '../../../store/row-size.ts'

/** Transactions, each attempt counted, and the queries in them. `rows` and `bytes` are those read and written. */
export type Cost = Record<'transactions' | 'queries' | 'rows' | 'bytes', number>

/** One write of a transaction, such as `insert runs`, with its rows. A removed row has only its id. */
export type Write = { action: string; rows: Row[] }

const nothing = (): Cost => ({ transactions: 0, queries: 0, rows: 0, bytes: 0 })

/** Counts what is asked of a store. On a store that answers with promises, it can also delay a commit. */
export class WatchedStore implements HeartbeatStore {
  readonly durable = true
  /** Called when a transaction has done its work, and still holds its locks. */
  beforeCommit = (_writes: Write[]): Promise<void> | undefined => undefined
  readonly #store: HeartbeatStore
  #cost = nothing()

  constructor(store: HeartbeatStore) {
    this.#store = store
  }

  async costOf(action: () => Promise<unknown>): Promise<Cost> {
    this.#cost = nothing()
    await action()
    return { ...this.#cost }
  }

  open(host): Promise<void> {
    return this.#store.open(host)
  }

  close(): Promise<void> {
    return this.#store.close()
  }

  transact(mode, work) {
    return this.#store.transact(mode, (transaction) => {
      this.#cost.transactions++
      const writes: Write[] = []
      const result = work(this.#watch(transaction, writes))
      return result instanceof Promise
        ? result.then(async (value) => (await this.beforeCommit(writes)) ?? value)
        : result
    })
  }

  #watch(transaction: Transaction, writes: Write[]): Transaction {
    const note = (rows: Row[]): Row[] => {
      this.#cost.queries++
      this.#cost.rows += rows.length
      for (const row of rows) this.#cost.bytes += sizeOf(row)
      return rows
    }
    const noteCount = (count: number): number => {
      this.#cost.queries++
      this.#cost.rows += count
      return count
    }
    const write = (action: string, rows: Row[]): Row[] => {
      writes.push({ action, rows })
      return note(rows)
    }
    const through = (result, use) => (result instanceof Promise ? result.then(use) : use(result))
    return {
      find: (query) => through(transaction.find(query), note),
      count: (query) => through(transaction.count(query), noteCount),
      insert: (table, rows) => transaction.insert(table, write(`insert ${table}`, rows)),
      update: (table, columns, rows) => transaction.update(table, columns, write(`update ${table}`, rows)),
      remove(table, ids) {
        const rows = ids.map((id) => ({ id }))
        write(`remove ${table}`, rows)
        return transaction.remove(table, ids)
      },
      notify: () => transaction.notify(),
    }
  }
}
