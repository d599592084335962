import { messageOf } from '../../events/contract/errors.ts'
import { sleep, systemClock } from '../../events/runtime/clock.ts'
import type { Logger } from '../../events/runtime/logger.ts'
import { storeFailed } from '../failures.ts'
import { upgradeSql } from '../sql/upgrade.ts'
import { storeSchema, useSchemaSql } from './schema.ts'
import { type PostgresSession, RESPONSE_TIMEOUT, withSession } from './session.ts'
import { ADVISORY_LOCK_NAMESPACE, BEGIN } from './transaction.ts'
import type { PostgresPool } from './types.ts'
import { checkUrl, splitSearchPath } from './url.ts'

const MIGRATION_TIMEOUT = 600_000
const CLOCK_TOLERANCE = 2000
const CLOCK_CHECK_INTERVAL = 60_000

export interface OpenPool {
  pool: PostgresPool
  /** The search_path that the URL asks for, if the pool's connections do not have it. */
  searchPath?: string
  /** Ends the pool if the store created it. */
  release(): Promise<void>
}

export async function openPool(source: string | PostgresPool, pooler: boolean, logger: Logger): Promise<OpenPool> {
  // The pool emits 'error' when an idle connection breaks. Without a listener, that would crash the process.
  const onError = (error: Error): void => logger.debug({ reason: messageOf(error) }, 'Lost an idle connection')
  if (typeof source !== 'string') {
    source.on('error', onError)
    return { pool: source, release: async () => void source.off('error', onError) }
  }
  checkUrl(source)
  const { url, searchPath } = pooler ? splitSearchPath(source) : { url: source }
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
  // The listener is never removed, because connections can still fail while they are ending.
  pool.on('error', onError)
  return { pool, searchPath, release: () => pool.end() }
}

/**
 * Finds the store's schema, runs any pending migrations in it, and resolves to its name. This is one transaction, so
 * that a pooler keeps it on one connection.
 */
export async function setUpTables(
  session: PostgresSession,
  searchPath: string | undefined,
  logger: Logger,
): Promise<string> {
  await session.query(BEGIN)
  if (searchPath) await session.query({ text: `SELECT set_config('search_path', $1, true)`, values: [searchPath] })
  const schema = await storeSchema(session, logger)
  await session.query(useSchemaSql(schema))
  if (await pendingMigrationSql(session)) await migrate(session)
  await session.query('COMMIT', MIGRATION_TIMEOUT)
  return schema
}

/** Migrates under the advisory lock that keeps other Hearts from writing. */
async function migrate(session: PostgresSession): Promise<void> {
  await session.query(
    `SET LOCAL idle_in_transaction_session_timeout = 5000;
     SET LOCAL lock_timeout = 0;
     SET LOCAL statement_timeout = ${MIGRATION_TIMEOUT};
     SELECT pg_advisory_xact_lock(${ADVISORY_LOCK_NAMESPACE}, 1)`,
    MIGRATION_TIMEOUT,
  )
  // Read the schema version again under the lock: another Heart may have migrated in the meantime.
  await session.query(await pendingMigrationSql(session), MIGRATION_TIMEOUT)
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
