import { keyOf, layoutOf, typeOf } from '../columns.ts'
import type { Query } from '../store.ts'
import type { TableName } from '../tables.ts'

/** How a database writes the parts of a read that take parameters, which it binds in this order. */
export interface Parameters {
  /** What follows the matched column, such as `= ?`. */
  match: string
  from: string
  to: string
  limit: string
}

/** What an index begins with, before the matched column: an expression, and a query for its values. */
export interface IndexPrefix {
  expression: string
  values: string
}

export function tableSql(table: TableName): string {
  return `heart_${table}`
}

/** Throws for a name that is not in `tables`, so no other text can reach a statement. */
export function columnSql(table: TableName, column: string): string {
  typeOf(table, column)
  return column.replace(/[A-Z]/g, (capital) => `_${capital.toLowerCase()}`)
}

export function columnListSql(table: TableName, columns: string[]): string {
  return columns.map((column) => columnSql(table, column)).join(', ')
}

/** Equal for two queries when one statement serves both. */
export function shapeOf({ table, match, order, limit }: Query): string {
  const flags =
    (order?.from === undefined ? 0 : 1) +
    (order?.to === undefined ? 0 : 2) +
    (order?.descending ? 4 : 0) +
    (limit === undefined ? 0 : 8)
  return `${table} ${match?.column} ${order?.column} ${flags}`
}

/** The bounds and the limit, as far as the query has them. */
export function boundsOf({ order, limit }: Query): (string | number)[] {
  return [order?.from, order?.to, limit].filter((value) => value !== undefined)
}

export function selectListSql(table: TableName): string {
  return layoutOf(table)
    .columns.map((column) => `${columnSql(table, column)} AS "${column}"`)
    .join(', ')
}

/** A read from `FROM` on. It orders by all of an index's columns, so that no other index can serve it unsorted. */
export function sourceSql({ table, match, order, limit }: Query, parameters: Parameters, prefix?: IndexPrefix): string {
  const conditions = match ? [`${columnSql(table, match.column)} ${parameters.match}`] : []
  if (prefix) conditions.push(`${prefix.expression} IN (${prefix.values})`)
  if (order) {
    const column = columnSql(table, order.column)
    if (order.from !== undefined) conditions.push(`${column} >= ${parameters.from}`)
    if (order.to !== undefined) conditions.push(`${column} <= ${parameters.to}`)
    if (order.from === undefined && order.to === undefined) conditions.push(`${column} IS NOT NULL`)
  }
  const sorted = [...new Set([match?.column, order?.column, keyOf(table)])].filter((column) => column !== undefined)
  const unique = sorted.findIndex((column) => column === 'id' || column === 'position')
  const terms = sorted.slice(0, unique + 1).map((column) => `${tableSql(table)}.${columnSql(table, column)}`)
  const sorting = [...(prefix ? [prefix.expression] : []), ...terms].map(
    (term) => `${term}${order?.descending ? ' DESC' : ''}`,
  )
  return [
    `FROM ${tableSql(table)}`,
    conditions.length > 0 && `WHERE ${conditions.join(' AND ')}`,
    `ORDER BY ${sorting.join(', ')}`,
    limit !== undefined && `LIMIT ${parameters.limit}`,
  ]
    .filter(Boolean)
    .join(' ')
}
