import type { PoolClient, QueryConfig } from 'pg'
import { systemClock, within } from '../../events/runtime/clock.ts'
import type { Row } from '../store.ts'
import type { Statement } from './statements.ts'
import type { PostgresPool, PostgresPoolClient } from './types.ts'

/** How long the database may stay silent, in ms. */
export const ANSWER_TIMEOUT = 10_000

const BIGINT = 20

/** Given with each statement, since the driver's global parsers are the application's. */
const types = { getTypeParser: (oid: number) => (oid === BIGINT ? Number : String) } as QueryConfig['types']

/** A connection out of the pool, on which no wait is endless. */
export class PostgresSession {
  readonly #client: PostgresPoolClient
  readonly #onError = (error: Error): void => {
    this.#broken ??= error
  }
  #broken: Error | undefined
  /** What the next statement waits for, on a connection that takes one at a time. */
  #last: Promise<Row[]> = Promise.resolve([])
  /** Whether it was given up because the database did not answer. */
  silent = false

  static async from(pool: PostgresPool): Promise<PostgresSession> {
    const connecting = pool.connect().then((client) => new PostgresSession(client))
    if (await within(systemClock, ANSWER_TIMEOUT, connecting)) return connecting
    connecting.then((late) => late.release()).catch(() => {})
    throw new Error(`its pool gave no connection within ${ANSWER_TIMEOUT / 1000} s`)
  }

  private constructor(client: PostgresPoolClient) {
    this.#client = client
    client.on('error', this.#onError)
  }

  /** The rows of a prepared statement, or of a script of one statement. They run in the order of the calls. */
  query(statement: Statement | string, timeout = ANSWER_TIMEOUT): Promise<Row[]> {
    const ask = (): Promise<Row[]> => this.#ask(statement, timeout)
    if (this.#client.pipeline) return ask()
    this.#last = this.#last.then(ask, ask)
    return this.#last
  }

  /** Never throws: a connection that cannot roll back is closed on release, which has the same effect. */
  async rollBack(): Promise<void> {
    await this.query('ROLLBACK').catch(this.#onError)
  }

  release(): void {
    this.#client.release(this.#broken !== undefined)
    this.#client.off('error', this.#onError)
  }

  async #ask(statement: Statement | string, timeout: number): Promise<Row[]> {
    if (this.#broken) throw this.#broken
    const config = typeof statement === 'string' ? { text: statement, types } : { ...statement, types }
    const answer = (this.#client as PoolClient).query<Row>(config)
    if (await within(systemClock, timeout, answer)) return (await answer).rows
    this.silent = true
    this.#broken = new Error(`the database did not answer within ${timeout / 1000} s`)
    throw this.#broken
  }
}
