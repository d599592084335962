import { randomUUID } from 'node:crypto'
import { HeartError, messageOf } from '../../events/contract/errors.ts'
import { sleep, systemClock } from '../../events/runtime/clock.ts'
import { notOpen } from '../failures.ts'
import { SharedConnection } from '../shared-connection.ts'
import type { Awaitable, HeartbeatStore, StoreHost, Transaction, TransactionMode } from '../store.ts'
import { postgresFailure } from './failures.ts'
import { listen } from './listener.ts'
import { PostgresSession } from './session.ts'
import { checkClock, createPool, migrate, stalledReaderSql, watchClock, withSession } from './setup.ts'
import { beginSql, PostgresTransaction } from './transaction.ts'
import type { PostgresPool } from './types.ts'

const CHANNEL = 'heart_wake'

/** Enough to outlast a frozen Heart's locks, and to go through a default pool of dead connections. */
const ATTEMPTS = 12

interface Connection {
  pool: PostgresPool
  /** What this server adds to the start of each transaction. */
  settings: string
  end(): Promise<void>
}

/** Keeps everything in PostgreSQL, which any number of Hearts may share. A pool that it is given is never ended. */
export class PostgresStore implements HeartbeatStore {
  readonly durable = true
  readonly #source: string | PostgresPool
  /** Marks this instance's notifications, which it ignores. */
  readonly #id = randomUUID()
  readonly #running = new Set<Promise<unknown>>()
  readonly #connection = new SharedConnection<Connection>(
    (host) => this.#connect(host),
    async (connection) => {
      await Promise.allSettled(this.#running)
      await connection.end()
    },
  )

  constructor(source: string | PostgresPool) {
    if (typeof source !== 'string' && typeof source?.totalCount !== 'number') {
      throw new HeartError('VALIDATION_FAILED', 'PostgresStore takes a postgres:// URL or a pg.Pool.')
    }
    this.#source = source
  }

  open(host: StoreHost): Promise<void> {
    return this.#connection.open(host)
  }

  close(): Promise<void> {
    return this.#connection.close()
  }

  async transact<T>(mode: TransactionMode, work: (transaction: Transaction) => Awaitable<T>): Promise<T> {
    const { connection } = this.#connection
    if (!connection) throw notOpen()
    const running = this.#attempt(connection, mode, work)
    this.#running.add(running)
    try {
      return await running
    } finally {
      this.#running.delete(running)
    }
  }

  async #attempt<T>(
    { pool, settings }: Connection,
    mode: TransactionMode,
    work: (transaction: Transaction) => Awaitable<T>,
  ): Promise<T> {
    for (let attempt = 1; ; attempt++) {
      const session = await PostgresSession.from(pool).catch((error: unknown) => {
        throw postgresFailure(error)
      })
      const transaction = new PostgresTransaction(session, mode)
      try {
        const result = await transaction.run(
          work,
          beginSql(mode, attempt) + settings,
          `NOTIFY ${CHANNEL}, '${this.#id}'`,
        )
        if (transaction.notified) this.#connection.wakeIfShared()
        return result
      } catch (error) {
        if (!transaction.repeatable || attempt === ATTEMPTS) throw error
      } finally {
        session.release()
      }
      await sleep(systemClock, systemClock.random() * Math.min(2 ** attempt, 100))
    }
  }

  async #connect({ logger }: StoreHost): Promise<Connection> {
    const ownPool = typeof this.#source === 'string' ? await createPool(this.#source) : undefined
    const pool = ownPool ?? (this.#source as PostgresPool)
    // Without a listener, an idle connection that breaks would end the process.
    const onError = (error: Error): void => logger.debug({ reason: messageOf(error) }, 'Lost an idle connection')
    pool.on('error', onError)
    const leavePool = async (): Promise<void> => {
      pool.off('error', onError)
      await ownPool?.end()
    }

    const settings = await withSession(pool, async (session) => {
      await migrate(session)
      await checkClock(session, logger)
      return stalledReaderSql(session)
    }).catch(async (error: unknown) => {
      await leavePool()
      throw postgresFailure(error)
    })

    const onNotify = (sender: string): void => {
      if (sender !== this.#id) this.#connection.wake()
    }
    const listener = listen(pool, CHANNEL, onNotify, logger)
    await listener.ready
    const closing = new AbortController()
    const watching = watchClock(pool, logger, closing.signal)
    return {
      pool,
      settings,
      async end() {
        closing.abort()
        await Promise.all([listener.stop(), watching])
        await leavePool()
      },
    }
  }
}
