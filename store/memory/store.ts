import { type HeartError, messageOf } from '../../events/contract/errors.ts'
import { notOpen, storeFailed } from '../failures.ts'
import { SharedConnection } from '../shared-connection.ts'
import type { Awaitable, HeartbeatStore, StoreHost, Transaction, TransactionMode } from '../store.ts'
import { type SynchronousRows, SynchronousTransaction } from '../synchronous-transaction.ts'
import type { TableName } from '../tables.ts'
import { MemoryTable, type UndoLog } from './table.ts'

/** Keeps everything in this process, for as long as the instance lives. Several Hearts may share one. */
export class MemoryStore implements HeartbeatStore {
  readonly durable = false
  readonly #tables: Partial<Record<TableName, MemoryTable>> = {}
  /** There is nothing to connect to. This only tracks whether the store is open, and which Hearts to wake. */
  readonly #connection = new SharedConnection(
    () => true,
    () => {},
  )

  open(host: StoreHost): Promise<void> {
    return this.#connection.open(host)
  }

  close(): Promise<void> {
    return this.#connection.close()
  }

  async transact<T>(mode: TransactionMode, work: (transaction: Transaction) => Awaitable<T>): Promise<T> {
    if (!this.#connection.current) throw notOpen()
    const undo: UndoLog = []
    const transaction = new SynchronousTransaction(this.#rows(undo), mode, memoryFailure)
    let result: T
    try {
      result = transaction.run(work)
    } catch (error) {
      for (const step of undo.reverse()) step()
      throw error
    }
    if (transaction.notified) this.#connection.wakeIfShared()
    return result
  }

  #rows(undo: UndoLog): SynchronousRows {
    return {
      find: (query) =>
        this.#table(query.table)
          .select(query)
          .map((row) => ({ ...row })),
      count: (query) => this.#table(query.table).select(query).length,
      insert: (table, rows) => this.#table(table).insert(rows, undo),
      update: (table, columns, rows) => this.#table(table).update(columns, rows, undo),
      remove: (table, ids) => this.#table(table).remove(ids, undo),
    }
  }

  #table(name: TableName): MemoryTable {
    this.#tables[name] ??= new MemoryTable(name)
    return this.#tables[name]
  }
}

function memoryFailure(error: unknown): HeartError {
  return storeFailed(`The memory store refused a transaction: ${messageOf(error)}. Nothing was written.`, error)
}
