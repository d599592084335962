import type { Row } from './store.ts'
import { type Table, type TableName, tables } from './tables.ts'

/** The columns that an insert writes. `position` is not among them, because the store assigns it. */
export function columnsOf(table: TableName): string[] {
  return Object.keys(tables[table].columns)
}

/** The column that gives a table's rows their order of insertion. */
export function keyOf(table: TableName): 'id' | 'position' {
  return table === 'events' ? 'id' : 'position'
}

/** The type of a column. Throws if the table has no such column. */
export function typeOf(table: TableName, column: string): 'text' | 'integer' {
  const { columns }: Table = tables[table]
  const type = column === keyOf(table) ? 'integer' : columns[column]
  if (!type) throw new Error(`${table} has no column "${column}"`)
  return type
}

/**
 * The shape of the rows that a read returns: their columns, and a template row with `null` in each. Rows copied from
 * `blank` share one V8 hidden class, which makes them fast to fill and to read.
 */
export interface Layout {
  columns: string[]
  blank: Row
}

const layouts: Partial<Record<TableName, Layout>> = {}

export function layoutOf(table: TableName): Layout {
  if (!layouts[table]) {
    const columns = [...new Set([...columnsOf(table), keyOf(table)])]
    layouts[table] = { columns, blank: Object.fromEntries(columns.map((column) => [column, null])) }
  }
  return layouts[table]
}
