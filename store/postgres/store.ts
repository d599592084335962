import { randomUUID } from 'node:crypto'
import { HeartError, messageOf } from '../../events/contract/errors.ts'
import { sleep, systemClock } from '../../events/runtime/clock.ts'
import { notOpen } from '../failures.ts'
import { SharedConnection } from '../shared-connection.ts'
import type { Awaitable, HeartbeatStore, StoreHost, Transaction, TransactionMode } from '../store.ts'
import { postgresFailure } from './failures.ts'
import { listen } from './listener.ts'
import { PostgresSession } from './session.ts'
import { checkClock, createPool, migrate, tcpTimeoutSql, watchClock, withSession } from './setup.ts'
import { beginSql, PostgresTransaction } from './transaction.ts'
import type { PostgresPool } from './types.ts'

const CHANNEL = 'heart_wake'

/**
 * How many times a transaction is tried. The lock timeouts of twelve attempts add up to more than the time for which a
 * frozen Heart keeps its locks. Twelve also gets past a default pool whose ten connections have all died.
 */
const MAX_ATTEMPTS = 12

export interface PostgresStoreOptions {
  /** Set this if the connections go through a pooler in transaction mode, such as PgBouncer. */
  pooler?: boolean
}

interface Connection {
  pool: PostgresPool
  /** Extra `SET LOCAL` statements for the start of each transaction. They depend on the server's platform. */
  settingsSql: string
  end(): Promise<void>
}

/**
 * Keeps everything in PostgreSQL, which any number of Hearts may share. The store never ends a pool that the
 * application passed in.
 */
export class PostgresStore implements HeartbeatStore {
  readonly durable = true
  readonly #source: string | PostgresPool
  readonly #pooler: boolean
  /** Sent as the payload of each NOTIFY, so that this instance can recognise and ignore its own notifications. */
  readonly #id = randomUUID()
  /** The transactions in progress, which `close` waits for. */
  readonly #running = new Set<Promise<unknown>>()
  readonly #connection = new SharedConnection<Connection>(
    (host) => this.#connect(host),
    async (connection) => {
      await Promise.allSettled(this.#running)
      await connection.end()
    },
  )

  constructor(source: string | PostgresPool, { pooler = false }: PostgresStoreOptions = {}) {
    if (typeof source !== 'string' && typeof source?.totalCount !== 'number') {
      throw new HeartError('VALIDATION_FAILED', 'PostgresStore takes a postgres:// URL or a pg.Pool.')
    }
    this.#source = source
    this.#pooler = pooler
  }

  open(host: StoreHost): Promise<void> {
    return this.#connection.open(host)
  }

  close(): Promise<void> {
    return this.#connection.close()
  }

  async transact<T>(mode: TransactionMode, work: (transaction: Transaction) => Awaitable<T>): Promise<T> {
    const connection = this.#connection.current
    if (!connection) throw notOpen()
    const running = this.#runWithRetries(connection, mode, work)
    this.#running.add(running)
    try {
      return await running
    } finally {
      this.#running.delete(running)
    }
  }

  async #runWithRetries<T>(
    { pool, settingsSql }: Connection,
    mode: TransactionMode,
    work: (transaction: Transaction) => Awaitable<T>,
  ): Promise<T> {
    for (let attempt = 1; ; attempt++) {
      const session = await PostgresSession.from(pool).catch((error: unknown) => {
        throw postgresFailure(error)
      })
      const transaction = new PostgresTransaction(session, mode, this.#pooler)
      try {
        const result = await transaction.run(
          work,
          beginSql(mode, attempt) + settingsSql,
          `NOTIFY ${CHANNEL}, '${this.#id}'`,
        )
        if (transaction.notified) this.#connection.wakeIfShared()
        return result
      } catch (error) {
        if (!transaction.retryable || attempt === MAX_ATTEMPTS) throw error
      } finally {
        session.release()
      }
      await sleep(systemClock, systemClock.random() * Math.min(2 ** attempt, 100))
    }
  }

  async #connect({ logger }: StoreHost): Promise<Connection> {
    const ownPool = typeof this.#source === 'string' ? await createPool(this.#source) : undefined
    const pool = ownPool ?? (this.#source as PostgresPool)
    // The pool emits 'error' when an idle connection breaks. Without a listener, that would crash the process.
    const onError = (error: Error): void => logger.debug({ reason: messageOf(error) }, 'Lost an idle connection')
    pool.on('error', onError)
    const releasePool = async (): Promise<void> => {
      pool.off('error', onError)
      await ownPool?.end()
    }

    const settingsSql = await withSession(pool, async (session) => {
      await migrate(session)
      await checkClock(session, logger)
      return tcpTimeoutSql(session)
    }).catch(async (error: unknown) => {
      await releasePool()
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
      settingsSql,
      async end() {
        closing.abort()
        await Promise.all([listener.stop(), watching])
        await releasePool()
      },
    }
  }
}
