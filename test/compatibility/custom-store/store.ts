import { setImmediate as nextTick } from 'node:timers/promises'
import {
  type HeartbeatStore,
  HeartError,
  type Row,
  type StoreHost,
  type Transaction,
  type TransactionMode,
} from '../../../index.ts'
import { NotInFormat1, Table } from './table.ts'
import { FORMAT_1 } from './tables.ts'

const failed = (message: string) => new HeartError('STORE_FAILED', message)

/**
 * A store as a user wrote it for release 0.1, from docs/stores.md. It shares no code with the built-in stores, knows
 * only the tables of format 1, ignores the fields of a query that format 1 lacks, and answers with promises.
 *
 * Users cannot update their stores when Heart gains a feature. So if a test fails here, change the feature, not this.
 */
export class CustomStore implements HeartbeatStore {
  readonly durable = true
  /** What it was asked for that format 1 does not have. A Heart retries or logs a failure, so tests check this list. */
  readonly beyondFormat1 = new Set<string>()
  readonly #tables = new Map(Object.entries(FORMAT_1).map(([name, layout]) => [name, new Table(name, layout)]))
  readonly #hosts = new Set<StoreHost>()
  #opened = 0
  #last: Promise<unknown> = Promise.resolve()

  async open(host: StoreHost): Promise<void> {
    this.#opened++
    this.#hosts.add(host)
  }

  async close(): Promise<void> {
    this.#opened = Math.max(0, this.#opened - 1)
    if (!this.#opened) this.#hosts.clear()
    await this.#last
  }

  /** Transactions take turns, so each is exclusive and no row needs a lock. */
  async transact<T>(mode: TransactionMode, work: (transaction: Transaction) => T | Promise<T>): Promise<T> {
    if (!this.#opened) throw failed('The store is closed.')
    const result = this.#last.then(() => this.#run(mode, work))
    this.#last = result.catch(() => {})
    return result
  }

  async #run<T>(mode: TransactionMode, work: (transaction: Transaction) => T | Promise<T>): Promise<T> {
    const undo: (() => void)[] = []
    let failure: HeartError | undefined
    let ended = false
    let notified = false

    const onTable = async <Result>(name: string, act: (table: Table) => Result): Promise<Result> => {
      if (ended) throw failed('The transaction has ended.')
      try {
        const table = this.#tables.get(name)
        if (!table) throw new NotInFormat1(`There is no table ${name}`)
        return act(table)
      } catch (error) {
        if (error instanceof NotInFormat1) this.beyondFormat1.add(error.message)
        failure ??= error instanceof NotInFormat1 ? error : failed(error.message)
        throw failure
      }
    }
    const write = (table: Table, id: unknown, row: Row | undefined): void => {
      if (mode === 'read') throw new Error("Use the mode 'write' to write.")
      const old = table.get(id)
      undo.push(() => table.set(id, old))
      table.set(id, row)
    }

    const transaction: Transaction = {
      find: (query) => onTable(query.table, (table) => table.find(query).map((row) => ({ ...row }))),
      count: (query) => onTable(query.table, (table) => table.find(query).length),
      insert: (name, rows) =>
        onTable(name, (table) => {
          for (const row of rows) {
            if (table.get(row.id)) throw new Error(`The id ${row.id} is taken.`)
            // The contract has a store ignore such keys rather than fail, so their values would be lost in silence.
            for (const key of table.strayKeys(row)) this.beyondFormat1.add(`${name} has no column ${key}`)
            write(table, row.id, table.newRow(row))
          }
        }),
      update: (name, columns, rows) =>
        onTable(name, (table) => {
          for (const row of rows) {
            const [old, cells] = [table.get(row.id), table.cells(columns, row)]
            if (old) write(table, row.id, { ...old, ...cells })
          }
        }),
      remove: (name, ids) =>
        onTable(name, (table) => {
          for (const id of ids) write(table, id, undefined)
        }),
      async notify() {
        notified = true
      },
    }

    try {
      const result = await work(transaction)
      // A commit takes time, during which the Heart gets on with other things.
      await nextTick()
      if (failure) throw failure
      if (notified && this.#opened > 1) for (const host of this.#hosts) host.wake()
      return result
    } catch (error) {
      for (const step of undo.reverse()) step()
      throw error
    } finally {
      ended = true
    }
  }
}
