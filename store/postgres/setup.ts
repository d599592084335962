import { messageOf } from '../../events/contract/errors.ts'
import { sleep, systemClock } from '../../events/runtime/clock.ts'
import type { Logger } from '../../events/runtime/logger.ts'
import { storeFailed } from '../failures.ts'
import { upgradeSql } from '../sql/upgrade.ts'
import { PostgresSession, RESPONSE_TIMEOUT } from './session.ts'
import { ADVISORY_LOCK_NAMESPACE } from './transaction.ts'
import type { PostgresPool } from './types.ts'

const MIGRATION_TIMEOUT = 600_000
const CLOCK_TOLERANCE = 2000
const CLOCK_CHECK_INTERVAL = 60_000

/** A pool that the store created from a URL, and must therefore end. */
export type OwnPool = PostgresPool & { end(): Promise<void> }

export async function createPool(url: string): Promise<OwnPool> {
  // Check the URL first. Given a malformed one, the driver can mistake part of the password for the host or the
  // database name, and print it in an error.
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
    connectionTimeoutMillis: RESPONSE_TIMEOUT,
    keepAlive: true,
    pipeline: true,
  })
  // An unhandled 'error' event would crash the process. This listener is never removed, because connections can still
  // fail while they are ending, after the store has closed.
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

/** Runs any pending migrations in one transaction, under an advisory lock that keeps other Hearts from writing. */
export async function migrate(session: PostgresSession): Promise<void> {
  if ((await pendingMigrationSql(session)) === '') return
  try {
    await session.query(
      `BEGIN ISOLATION LEVEL READ COMMITTED;
       SET LOCAL idle_in_transaction_session_timeout = 5000;
       SET LOCAL lock_timeout = 0;
       SET LOCAL statement_timeout = ${MIGRATION_TIMEOUT};
       SELECT pg_advisory_xact_lock(${ADVISORY_LOCK_NAMESPACE}, 1)`,
      MIGRATION_TIMEOUT,
    )
    // Read the schema version again under the lock: another Heart may have migrated in the meantime.
    await session.query(`${await pendingMigrationSql(session)} COMMIT`, MIGRATION_TIMEOUT)
  } catch (error) {
    await session.rollBack()
    throw error
  }
}

async function pendingMigrationSql(session: PostgresSession): Promise<string> {
  // Query `pg_tables`, because the cache behind `to_regclass` can miss a table that was created while this transaction
  // waited for its lock.
  const [migrated] = await session.query(
    `SELECT 1 FROM pg_tables WHERE tablename = 'heart_migrations' AND schemaname = current_schema()`,
  )
  const [row] = migrated ? await session.query('SELECT max(version) AS version FROM heart_migrations') : []
  return upgradeSql('postgres', Number(row?.version ?? 0), 'The PostgreSQL store')
}

/**
 * The SQL that sets `tcp_user_timeout` for a transaction, or `''` if the server does not run on Linux.
 *
 * If a Heart freezes while it receives a large result, its transaction is not idle, so the idle timeout does not apply
 * and only the TCP timeout frees its locks. Servers on other systems lack the setting, and log a complaint each time
 * that it is set.
 */
export async function tcpTimeoutSql(session: PostgresSession): Promise<string> {
  const [linux] = await session.query(`SELECT 1 WHERE version() LIKE '%linux%'`)
  return linux ? `SET LOCAL tcp_user_timeout = ${RESPONSE_TIMEOUT};` : ''
}

/** Logs a warning if this machine's clock is more than `CLOCK_TOLERANCE` ms from the database's. */
export async function checkClock(session: PostgresSession, logger: Logger): Promise<void> {
  const before = Date.now()
  const [row] = await session.query('SELECT (extract(epoch FROM clock_timestamp()) * 1000)::bigint AS now')
  const databaseNow = Number(row?.now)
  // The database read its clock between the two local readings. Only a time outside that range counts as an offset, so
  // a slow response is not mistaken for a wrong clock.
  const offset = Math.max(0, before - databaseNow) + Math.min(0, Date.now() - databaseNow)
  if (Math.abs(offset) <= CLOCK_TOLERANCE) return
  logger.warn(
    { offset },
    `This machine's clock is ${(Math.abs(offset) / 1000).toFixed(1)} s ${offset > 0 ? 'ahead of' : 'behind'} ` +
      `the database's. Hearts that disagree about the time fire and expire leases early or late: ` +
      'synchronise the clocks',
  )
}

export async function watchClock(pool: PostgresPool, logger: Logger, signal: AbortSignal): Promise<void> {
  while (true) {
    await sleep(systemClock, CLOCK_CHECK_INTERVAL, signal)
    if (signal.aborted) return
    // Ignore errors: if the database is down, the failing transactions already report that.
    await withSession(pool, (session) => checkClock(session, logger)).catch(() => {})
  }
}
