import Database from 'better-sqlite3'
import pg from 'pg'
import { pino } from 'pino'
import { onTestFinished } from 'vitest'
import {
  type DispatcherOptions,
  type HeartbeatStore,
  JobDispatcher,
  PostgresStore,
  SqliteStore,
} from '../../../index.ts'
import { onlyInFullSuite } from '../../support/quick-suite.ts'
import { freshPostgresUrl, freshSqlitePath } from '../../support/stores.ts'

/** An application's database, with the table `rooms`, behind either driver. */
export interface Application {
  /** Its path or URL. */
  location: string
  database: Database.Database | pg.Pool
  query(sql: string): Promise<Record<string, unknown>[]>
  /** Runs `work` after BEGIN, and then ends the transaction this way. */
  transact<T>(work: (tx, run: (sql: string) => unknown) => T, end?: 'COMMIT' | 'ROLLBACK'): Promise<Awaited<T>>
  /** A store in the very same file or pool. */
  ownStore(): HeartbeatStore
}

const SCHEMA = 'CREATE TABLE IF NOT EXISTS rooms (name TEXT)'

export async function sqliteApplication(location = freshSqlitePath()) {
  const database = new Database(location)
  onTestFinished(() => void database.close())
  database.exec(SCHEMA)
  return {
    location,
    database,
    query: async (sql) => database.prepare(sql).all(),
    async transact(work, end = 'COMMIT') {
      database.exec('BEGIN')
      try {
        return await work(database, (sql) => database.exec(sql))
      } finally {
        database.exec(end)
      }
    },
    ownStore: () => new SqliteStore(location),
  } satisfies Application
}

export async function postgresApplication(url?: string) {
  const location = url ?? (await freshPostgresUrl())
  // Dropping the database can reach a connection that is still closing.
  const database = new pg.Pool({ connectionString: location, max: 2 }).on('error', () => {})
  onTestFinished(() => database.end())
  await database.query(SCHEMA)
  return {
    location,
    database,
    query: async (sql) => (await database.query(sql)).rows,
    async transact(work, end = 'COMMIT') {
      const client = await database.connect()
      await client.query('BEGIN')
      try {
        return await work(client, (sql) => client.query(sql))
      } finally {
        await client.query(end).finally(() => client.release())
      }
    },
    ownStore: () => new PostgresStore(database),
  } satisfies Application
}

export const drivers = [
  { driver: 'better-sqlite3', open: sqliteApplication },
  ...onlyInFullSuite({ driver: 'pg', open: postgresApplication }),
]

export function outboxOf(application: Application): Promise<Record<string, unknown>[]> {
  return application.query('SELECT role, refusal FROM heart_outbox ORDER BY position')
}

export const silent = pino({ level: 'silent' })

/** A dispatcher on the real clock, which stops when the test finishes. */
export async function startDispatcher(options: DispatcherOptions): Promise<JobDispatcher> {
  const dispatcher = new JobDispatcher({ logger: silent, requestTimeout: '60s', ...options })
  onTestFinished(() => dispatcher.stop({ timeout: 0 }))
  await dispatcher.start()
  return dispatcher
}
