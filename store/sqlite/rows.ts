import type { Database, Statement } from 'better-sqlite3'
import { columnsOf, type Layout, layoutOf } from '../columns.ts'
import { bulkyColumnOf, sizeOf } from '../row-size.ts'
import { boundsOf, columnListSql, columnSql, selectListSql, shapeOf, sourceSql, tableSql } from '../sql/sql.ts'
import type { Query, Row, Value } from '../store.ts'
import type { SynchronousRows } from '../synchronous-transaction.ts'
import type { TableName } from '../tables.ts'
import { segmentsOf } from './segments.ts'

const IN_LIST = 'IN (SELECT value FROM json_each(?))'
const ROWS_PER_INSERT = 16
/** In `'small rows'`, a value of more than `SMALL_BYTES` is replaced by `WITHHELD`, which no text equals. */
const SMALL_BYTES = 4096
const WITHHELD = 0

type Result = 'rows' | 'small rows' | 'count'

/** The SELECT for a query. It matches a single value or, with `list`, any value in a JSON array. */
export function readSql(query: Query, result: Result, list: boolean): string {
  // The CAST is for speed: with a bare `LIMIT ?`, SQLite recompiles the statement each time that a limit is bound.
  const parameters = { match: list ? IN_LIST : '= ?', from: '?', to: '?', limit: 'CAST(? AS INTEGER)' }
  const source = sourceSql(query, parameters, segmentsOf(query))
  if (result === 'count') return `SELECT count(*) FROM (SELECT 1 ${source})`
  const column = bulkyColumnOf(query.table)
  const ifSmall = `iif(octet_length(${column}) > ${SMALL_BYTES}, ${WITHHELD}, ${column})`
  return `SELECT ${selectListSql(query, result === 'small rows' ? ifSmall : column)} ${source}`
}

/** Reads and writes on one SQLite connection, each statement prepared once. */
export class SqliteRows implements SynchronousRows {
  readonly #database: Database
  readonly #statements = new Map<string, Statement>()

  constructor(database: Database) {
    this.#database = database
  }

  /**
   * Fetching rows one at a time, so as to stop at `bytes`, is slower than fetching them all. So such a query first
   * fetches all with their large values withheld, and is only repeated the slow way if there was one.
   */
  find(query: Query): Row[] {
    if (query.bytes === undefined) return this.#findAll(query, 'rows')
    const mostRows = (query.limit ?? Number.POSITIVE_INFINITY) * (query.match?.values.length ?? 1)
    if (mostRows * SMALL_BYTES > query.bytes) return this.#findUpTo(query, query.bytes)
    const column = bulkyColumnOf(query.table)
    const rows = this.#findAll(query, 'small rows')
    return rows.some((row) => row[column] === WITHHELD) ? this.#findUpTo(query, query.bytes) : rows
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

  /** Fetches raw arrays and builds the row objects here, which is faster than letting the driver build them. */
  #findAll(query: Query, result: Result): Row[] {
    const layout = layoutOf(query.table)
    const found = this.#read(query, result, (statement, values) => statement.raw().all(...values) as Value[][])
    const rows: Row[] = []
    for (const part of found) for (const values of part) rows.push(rowOf(layout, values))
    return rows
  }

  #findUpTo(query: Query, bytes: number): Row[] {
    const rows: Row[] = []
    let room = bytes
    this.#read(query, 'rows', (statement, parameters) => {
      for (const values of room > 0 ? statement.raw().iterate(...parameters) : []) {
        const row = rowOf(layoutOf(query.table), values as Value[])
        rows.push(row)
        room -= sizeOf(row)
        if (room <= 0) break
      }
    })
    return rows
  }

  #read<T>(query: Query, result: Result, execute: (statement: Statement, values: Value[]) => T): T[] {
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

function rowOf({ columns, blank }: Layout, values: Value[]): Row {
  const row = { ...blank }
  for (let at = 0; at < columns.length; at++) row[columns[at] as string] = values[at] ?? null
  return row
}

function valuesOf(columns: string[], rows: Row[]): Row[string][] {
  const values: Row[string][] = []
  for (const row of rows) for (const column of columns) values.push(row[column] ?? null)
  return values
}
