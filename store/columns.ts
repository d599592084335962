import type { Row } from './store.ts'
import { type Table, type TableName, tables } from './tables.ts'

/** The columns that a row is written with. */
export function columnsOf(table: TableName): string[] {
  return Object.keys(tables[table].columns)
}

/** The column that gives a table's rows their order of insertion. */
export function keyOf(table: TableName): 'id' | 'position' {
  return table === 'events' ? 'id' : 'position'
}

export function typeOf(table: TableName, column: string): 'text' | 'integer' {
  const { columns }: Table = tables[table]
  const type = column === keyOf(table) ? 'integer' : columns[column]
  if (!type) throw new Error(`${table} has no column "${column}"`)
  return type
}

/** A row as it is read. Copies of `blank` share one hidden class, which keeps them quick to fill and to use. */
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
