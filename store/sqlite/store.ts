import type { Database } from 'better-sqlite3'
import { HeartError } from '../../events/contract/errors.ts'
import { notOpen, storeFailed } from '../failures.ts'
import { SharedConnection } from '../shared-connection.ts'
import type { Awaitable, HeartbeatStore, StoreHost, Transaction, TransactionMode } from '../store.ts'
import { SynchronousTransaction } from '../synchronous-transaction.ts'
import { isBusy, sqliteFailure } from './failures.ts'
import { copyDatabase, IN_MEMORY, LOCK_TIMEOUT, openDatabase, sleepBeforeLockRetry } from './file.ts'
import { SqliteRows } from './rows.ts'

/** How often to check whether another connection has committed, in ms. */
const POLL_INTERVAL = 100

// Captured when the module loads, so that fake timers in an application's tests do not stop the polling.
const { setInterval, clearInterval } = globalThis

interface Connection {
  database: Database
  rows: SqliteRows
  pollTimer: NodeJS.Timeout
}

/** Keeps everything in one SQLite file, which other Hearts and the application itself may also use. */
export class SqliteStore implements HeartbeatStore {
  readonly durable: boolean
  readonly #path: string
  readonly #toFailure = (error: unknown): HeartError => sqliteFailure(this.#path, error)
  readonly #connection = new SharedConnection<Connection>(
    () => this.#connect(),
    ({ database, pollTimer }) => {
      clearInterval(pollTimer)
      database.close()
    },
  )

  constructor(path: string) {
    if (typeof path !== 'string') {
      throw new HeartError('VALIDATION_FAILED', `SqliteStore takes the path of a file: new SqliteStore('heart.db').`)
    }
    this.#path = path
    this.durable = path !== IN_MEMORY
  }

  open(host: StoreHost): Promise<void> {
    return this.#connection.open(host)
  }

  close(): Promise<void> {
    return this.#connection.close()
  }

  async transact<T>(mode: TransactionMode, work: (transaction: Transaction) => Awaitable<T>): Promise<T> {
    for (let waited = 0; ; waited += await sleepBeforeLockRetry()) {
      if (!this.#connection.current) throw notOpen()
      const { database, rows } = this.#connection.current
      const transaction = new SynchronousTransaction(rows, mode, this.#toFailure)
      const control = (sql: string): void => {
        try {
          rows.run(sql)
        } catch (error) {
          transaction.failure = this.#toFailure(error)
          throw transaction.failure
        }
      }
      let result: T
      try {
        control(mode === 'read' ? 'BEGIN' : 'BEGIN IMMEDIATE')
        try {
          result = transaction.run(work)
          control('COMMIT')
        } finally {
          // After some failures, such as a full disk, SQLite has rolled back by itself.
          if (database.inTransaction) control('ROLLBACK')
        }
      } catch (error) {
        if (isBusy(transaction.failure) && waited < LOCK_TIMEOUT) continue
        throw error
      }
      if (transaction.notified) this.#connection.wakeIfShared()
      return result
    }
  }

  /** Writes a consistent copy to a new file, while Hearts go on writing. The store need not be open. */
  async backup(destination: string): Promise<void> {
    if (!this.durable) throw storeFailed('A SQLite store in memory has no file to copy. Give the store a path.')
    await copyDatabase(this.#path, destination)
  }

  async #connect(): Promise<Connection> {
    const database = await openDatabase(this.#path)
    const rows = new SqliteRows(database)
    const version = (): unknown => {
      try {
        return rows.dataVersion()
      } catch {
        // Ignore the error: if it persists, the next transaction reports it.
        return undefined
      }
    }
    let seen = version()
    const pollTimer = setInterval(() => {
      const current = version() ?? seen
      if (current === seen) return
      seen = current
      this.#connection.wake()
    }, POLL_INTERVAL).unref()
    return { database, rows, pollTimer }
  }
}
