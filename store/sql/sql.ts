import { keyOf, layoutOf, typeOf } from '../columns.ts'
import { bulkyColumnOf } from '../row-size.ts'
import type { Query } from '../store.ts'
import type { TableName } from '../tables.ts'

/** One SQL dialect's placeholders for a query's parameters. Values are bound in the order of these fields. */
export interface Parameters {
  /** What follows the matched column, such as `= ?`. */
  match: string
  from: string
  to: string
  limit: string
}

/**
 * The leading expression of an index that does not begin with the matched column, and a subquery that lists every value
 * of that expression. SQLite's segmented indexes need this.
 */
export interface IndexPrefix {
  expression: string
  values: string
}

export function tableSql(table: TableName): string {
  return `heart_${table}`
}

/** A column's name in SQL. Throws for a column that is not in `tables`, which rules out SQL injection. */
export function columnSql(table: TableName, column: string): string {
  typeOf(table, column)
  return column.replace(/[A-Z]/g, (capital) => `_${capital.toLowerCase()}`)
}

export function columnListSql(table: TableName, columns: string[]): string {
  return columns.map((column) => columnSql(table, column)).join(', ')
}

/**
 * A cache key for prepared statements: queries with the same key differ only in their parameter values. The key leaves
 * out `lock` and `bytes`, so a store whose SQL depends on those must add them.
 */
export function shapeOf({ table, match, order, limit, withoutData }: Query): string {
  const flags =
    (order?.from === undefined ? 0 : 1) +
    (order?.to === undefined ? 0 : 2) +
    (order?.descending ? 4 : 0) +
    (limit === undefined ? 0 : 8) +
    (withoutData ? 16 : 0)
  return `${table} ${match?.column} ${order?.column} ${flags}`
}

/** The query's `from`, `to` and `limit` in the order of binding, leaving out those that are not set. */
export function boundsOf({ order, limit }: Query): (string | number)[] {
  return [order?.from, order?.to, limit].filter((value) => value !== undefined)
}

export function selectListSql({ table, withoutData }: Query): string {
  return layoutOf(table)
    .columns.map(
      (column) =>
        `${withoutData && column === bulkyColumnOf(table) ? 'NULL' : columnSql(table, column)} AS "${column}"`,
    )
    .join(', ')
}

/**
 * The part of a SELECT from `FROM` onwards. `ORDER BY` lists every column of the intended index, so that the planner
 * chooses that index: any other would need an extra sort.
 */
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
