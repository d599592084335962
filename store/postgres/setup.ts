import { messageOf } from '../../events/contract/errors.ts'
import { sleep, systemClock } from '../../events/runtime/clock.ts'
import type { Logger } from '../../events/runtime/logger.ts'
import { storeFailed } from '../failures.ts'
import { upgradeSql } from '../sql/upgrade.ts'
import { ANSWER_TIMEOUT, PostgresSession } from './session.ts'
import { LOCK_SPACE } from './transaction.ts'
import type { PostgresPool } from './types.ts'

const MIGRATION_TIMEOUT = 600_000
const CLOCK_TOLERANCE = 2000
const CLOCK_CHECK_INTERVAL = 60_000

export type OwnPool = PostgresPool & { end(): Promise<void> }

export async function createPool(url: string): Promise<OwnPool> {
  // In a malformed URL, the driver takes part of the password for a host or a database, and names it in its errors.
  if (!/^postgres(ql)?:\/\/[^/?#]*(\/[^@?#]*)?(\?([^=@#]*=[^#]*)?)?$/.test(url)) {
    throw storeFailed(
      'The PostgreSQL URL is malformed. Write postgres://user:password@host:5432/database, ' +
        'with any of / ? # @ in the password percent-encoded.',
    )
  }
  const { default: pg } = await import('pg').catch((error: unknown) => {
    throw storeFailed(`PostgresStore needs the package "pg": run \`npm install pg\`. (${messageOf(error)})`, error)
  })
  const pool = new pg.Pool({
    connectionString: url,
    fallback_application_name: 'heart',
    connectionTimeoutMillis: ANSWER_TIMEOUT,
    keepAlive: true,
    pipeline: true,
  })
  // Also after the store has closed, while the last connections are ending.
  return pool.on('error', () => {})
}

export async function withSession<T>(pool: PostgresPool, use: (session: PostgresSession) => Promise<T>): Promise<T> {
  const session = await PostgresSession.from(pool)
  try {
    return await use(session)
  } finally {
    session.release()
  }
}

export async function migrate(session: PostgresSession): Promise<void> {
  if ((await pendingSql(session)) === '') return
  try {
    await session.query(
      `BEGIN ISOLATION LEVEL READ COMMITTED;
       SET LOCAL idle_in_transaction_session_timeout = 5000;
       SET LOCAL lock_timeout = 0;
       SET LOCAL statement_timeout = ${MIGRATION_TIMEOUT};
       SELECT pg_advisory_xact_lock(${LOCK_SPACE}, 1)`,
      MIGRATION_TIMEOUT,
    )
    // Asked again under the lock, since another Heart may have migrated meanwhile.
    await session.query(`${await pendingSql(session)} COMMIT`, MIGRATION_TIMEOUT)
  } catch (error) {
    await session.rollBack()
    throw error
  }
}

async function pendingSql(session: PostgresSession): Promise<string> {
  // Not `to_regclass`, whose cache can miss a table that was created while this transaction waited for its lock.
  const [migrated] = await session.query(
    `SELECT 1 FROM pg_tables WHERE tablename = 'heart_migrations' AND schemaname = current_schema()`,
  )
  const [row] = migrated ? await session.query('SELECT max(version) AS version FROM heart_migrations') : []
  return upgradeSql('postgres', Number(row?.version ?? 0), 'The PostgreSQL store')
}

/**
 * A setting for each transaction, where the server has it. A frozen Heart that stops reading a large answer is
 * not idle, so only this frees its locks. Other systems than Linux log a complaint each time that it is set.
 */
export async function stalledReaderSql(session: PostgresSession): Promise<string> {
  const [linux] = await session.query(`SELECT 1 WHERE version() LIKE '%linux%'`)
  return linux ? `SET LOCAL tcp_user_timeout = ${ANSWER_TIMEOUT};` : ''
}

export async function checkClock(session: PostgresSession, logger: Logger): Promise<void> {
  const before = Date.now()
  const [row] = await session.query('SELECT (extract(epoch FROM clock_timestamp()) * 1000)::bigint AS now')
  const theirs = Number(row?.now)
  // The database read its clock between our two readings, so a slow answer is not taken for a wrong clock.
  const offset = Math.max(0, before - theirs) + Math.min(0, Date.now() - theirs)
  if (Math.abs(offset) <= CLOCK_TOLERANCE) return
  logger.warn(
    { offset },
    `This machine's clock is ${(Math.abs(offset) / 1000).toFixed(1)} s ${offset > 0 ? 'ahead of' : 'behind'} ` +
      `the database's. Hearts that disagree about the time fire and expire leases early or late: synchronise the clocks`,
  )
}

export async function watchClock(pool: PostgresPool, logger: Logger, signal: AbortSignal): Promise<void> {
  while (true) {
    await sleep(systemClock, CLOCK_CHECK_INTERVAL, signal)
    if (signal.aborted) return
    // An outage is reported by the transactions that it fails.
    await withSession(pool, (session) => checkClock(session, logger)).catch(() => {})
  }
}
