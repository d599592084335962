import { readFileSync } from 'node:fs'
import { join } from 'node:path'
import Database from 'better-sqlite3'
import pg from 'pg'
import { pino } from 'pino'
import { type HeartbeatStore, PostgresStore, type Row, SqliteStore } from '../../index.ts'
import { sql as postgresTables } from '../../store/sql/migrations/001-postgres.ts'
import { sql as sqliteTables } from '../../store/sql/migrations/001-sqlite.ts'
import { closedAfterTest, freshPostgresUrl, freshSqlitePath } from '../support/stores.ts'
import { CustomStore } from './custom-store/store.ts'

export type Line = { table: string; row: Row }

/** The rows that release 0.1 wrote in recorder/backlog.ts, which says what state each run is in. */
export function recordedRows(): Line[] {
  const text = readFileSync(join(import.meta.dirname, 'release-0.1-backlog/rows.jsonl'), 'utf8')
  return JSON.parse(`[${text.trim().split('\n')}]`)
}

export function labelOf({ table, row }: Line): string | undefined {
  return table === 'runs' ? JSON.parse(String(row.data)).input : undefined
}

/** A script that makes a database of format 1 with these rows, in either dialect. */
function script(tables: string, lines: Line[]): string {
  const columnOf = (field: string) => field.replace(/[A-Z]/g, (letter) => `_${letter.toLowerCase()}`)
  const literal = (value: Row[string]) => (typeof value === 'string' ? `'${value.replaceAll("'", "''")}'` : `${value}`)
  const inserts = [...new Set(lines.map(({ table }) => table))].map((table) => {
    const rows = lines.filter((line) => line.table === table).map(({ row }) => row)
    const values = rows.map((row) => `(${Object.values(row).map(literal)})`)
    return `INSERT INTO heart_${table} (${Object.keys(rows[0]).map(columnOf)}) VALUES ${values};`
  })
  return [tables, 'INSERT INTO heart_migrations (version) VALUES (1);', ...inserts].join('\n')
}

/** Stores that hold these rows, and that no newer Heart has opened. */
export const storeOfRelease: Record<string, (lines: Line[]) => Promise<HeartbeatStore>> = {
  async sqlite(lines) {
    const path = freshSqlitePath()
    new Database(path).exec(`BEGIN; ${script(sqliteTables, lines)} COMMIT;`).close()
    return closedAfterTest(new SqliteStore(path))
  },
  async postgres(lines) {
    const url = await freshPostgresUrl()
    const client = new pg.Client(url)
    await client.connect()
    await client.query(script(postgresTables, lines)).finally(() => client.end())
    return closedAfterTest(new PostgresStore(url))
  },
  async custom(lines) {
    const store = new CustomStore()
    await store.open({ logger: pino({ level: 'silent' }), wake() {} })
    await store.transact('write', (transaction) =>
      Promise.all(lines.map(({ table, row }) => transaction.insert(table, [row]))),
    )
    await store.close()
    return closedAfterTest(store)
  },
}
