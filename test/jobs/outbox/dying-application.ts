// An application whose Heart shares its database. It commits two requests, and is killed at the moment that it is given.
import Database from 'better-sqlite3'
import pg from 'pg'
import { defineJob, JobDispatcher, PostgresStore, SqliteStore } from '../../../index.ts'

const [driver, location, moment] = process.argv.slice(2)
const die = (): number => Number(process.kill(process.pid, 'SIGKILL'))

const close = defineJob({ name: 'close', run() {} })
const database = driver === 'pg' ? new pg.Pool({ connectionString: location }) : new Database(location)
const store = database instanceof pg.Pool ? new PostgresStore(location) : new SqliteStore(location)
const dispatcher = new JobDispatcher({ jobs: [close], worker: false, database, heart: { store } })
await dispatcher.start()

const ask = (tx) => [
  close.enqueue('enqueued', { tx }),
  dispatcher.scheduleHeartbeat({ id: 'room', job: close, input: 'scheduled', after: '1h' }, 'ann', { tx }),
]

if (database instanceof pg.Pool) {
  const query = database.query.bind(database)
  database.query = async (sql, values) => {
    if (sql.startsWith('DELETE')) die()
    const result = await query(sql, values)
    if (moment === 'commit' && result.rows.length) die()
    return result
  }
  const client = await database.connect()
  await client.query('BEGIN')
  await Promise.all(ask(client))
  await client.query('COMMIT')
} else {
  database.function('die', die)
  database.exec('CREATE TEMP TRIGGER dying BEFORE DELETE ON heart_outbox BEGIN SELECT die(); END')
  database.transaction(ask)(database)
  if (moment === 'commit') die()
}
