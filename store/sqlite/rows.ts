import type { Database, Statement } from 'better-sqlite3'
import { columnsOf, layoutOf } from '../columns.ts'
import { sizeOf } from '../row-size.ts'
import { boundsOf, columnListSql, columnSql, selectListSql, shapeOf, sourceSql, tableSql } from '../sql/sql.ts'
import type { Query, Row, Value } from '../store.ts'
import type { SynchronousRows } from '../synchronous-transaction.ts'
import type { TableName } from '../tables.ts'
import { segmentsOf } from './segments.ts'

const IN_LIST = 'IN (SELECT value FROM json_each(?))'
const ROWS_PER_INSERT = 16

/** The SELECT for a query. It matches a single value or, with `list`, any value in a JSON array. */
export function readSql(query: Query, result: 'rows' | 'count', list: boolean): string {
  // The CAST is for speed: with a bare `LIMIT ?`, SQLite recompiles the statement each time that a limit is bound.
  const parameters = { match: list ? IN_LIST : '= ?', from: '?', to: '?', limit: 'CAST(? AS INTEGER)' }
  const source = sourceSql(query, parameters, segmentsOf(query))
  return result === 'rows' ? `SELECT ${selectListSql(query)} ${source}` : `SELECT count(*) FROM (SELECT 1 ${source})`
}

/** Reads and writes on one SQLite connection, each statement prepared once. */
export class SqliteRows implements SynchronousRows {
  readonly #database: Database
  readonly #statements = new Map<string, Statement>()

  constructor(database: Database) {
    this.#database = database
  }

  find(query: Query): Row[] {
    const { columns, blank } = layoutOf(query.table)
    const rows: Row[] = []
    let room = query.bytes ?? Number.POSITIVE_INFINITY
    // An iterator is slow to make and to collect, so it is only used where it can stop before a further large row.
    const mayStopEarly = query.bytes !== undefined && query.limit !== 1 && !isOneId(query)
    this.#read(query, 'rows', (statement, parameters) => {
      if (room <= 0) return
      // Fetch raw arrays and build the row objects here, which is faster than letting the driver build them.
      const found = statement.raw()[mayStopEarly ? 'iterate' : 'all'](...parameters)
      for (const values of found as Iterable<Value[]>) {
        const row = { ...blank }
        for (let at = 0; at < columns.length; at++) row[columns[at] as string] = values[at] ?? null
        rows.push(row)
        room -= sizeOf(row)
        if (room <= 0) return
      }
    })
    return rows
  }

  count(query: Query): number {
    const counts = this.#read(query, 'count', (statement, values) => statement.pluck().get(...values) as number)
    return counts.reduce((sum, count) => sum + count, 0)
  }

  /**
   * Uses `INSERT OR FAIL`, so that SQLite need not keep a statement journal to undo a half-done insert. That is safe
   * because any failure rolls back the whole transaction.
   */
  insert(table: TableName, rows: Row[]): void {
    const columns = columnsOf(table)
    for (let from = 0; from < rows.length; ) {
      const count = rows.length - from < ROWS_PER_INSERT ? 1 : ROWS_PER_INSERT
      const statement = this.#prepared(`insert ${table} ${count}`, () => {
        const tuples = Array(count).fill(`(${columns.map(() => '?')})`)
        return `INSERT OR FAIL INTO ${tableSql(table)} (${columnListSql(table, columns)}) VALUES ${tuples}`
      })
      statement.run(...valuesOf(columns, rows.slice(from, from + count)))
      from += count
    }
  }

  update(table: TableName, columns: string[], rows: Row[]): void {
    if (columns.length === 0) return
    const statement = this.#prepared(
      `update ${table} ${columns}`,
      () => `UPDATE ${tableSql(table)} SET ${columns.map((column) => `${columnSql(table, column)} = ?`)} WHERE id = ?`,
    )
    const bound = [...columns, 'id']
    for (const row of rows) statement.run(...valuesOf(bound, [row]))
  }

  remove(table: TableName, ids: Value[]): void {
    this.#prepared(`remove ${table}`, () => `DELETE FROM ${tableSql(table)} WHERE id ${IN_LIST}`).run(
      JSON.stringify(ids),
    )
  }

  /** Runs a statement without parameters. */
  run(sql: string): void {
    this.#prepared(sql, () => sql).run()
  }

  /** A number that changes when another connection commits. */
  dataVersion(): unknown {
    return this.#prepared('version', () => 'PRAGMA data_version')
      .pluck()
      .get()
  }

  #read<T>(query: Query, result: 'rows' | 'count', execute: (statement: Statement, values: Value[]) => T): T[] {
    const { match } = query
    const list = match !== undefined && match.values.length > 1 && query.limit === undefined && !segmentsOf(query)
    const statement = this.#prepared(`${result} ${list} ${shapeOf(query)}`, () => readSql(query, result, list))
    const bounds = boundsOf(query)
    if (!match) return [execute(statement, bounds)]
    if (list) return [execute(statement, [JSON.stringify(match.values), ...bounds])]
    return match.values.map((value) => execute(statement, [value, ...bounds]))
  }

  #prepared(key: string, sql: () => string): Statement {
    let statement = this.#statements.get(key)
    if (!statement) {
      statement = this.#database.prepare(sql())
      this.#statements.set(key, statement)
    }
    return statement
  }
}

function isOneId({ match }: Query): boolean {
  return match?.column === 'id' && match.values.length === 1
}

function valuesOf(columns: string[], rows: Row[]): Row[string][] {
  const values: Row[string][] = []
  for (const row of rows) for (const column of columns) values.push(row[column] ?? null)
  return values
}
