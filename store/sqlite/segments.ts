import { keyOf } from '../columns.ts'
import { columnSql, type IndexPrefix, tableSql } from '../sql/sql.ts'
import type { Query } from '../store.ts'
import type { TableName } from '../tables.ts'

/**
 * The values of these columns come in no order, so in a plain index each row of a commit would rewrite a page of its
 * own. Their indexes begin instead with the row's segment, which it shares with the 8,191 rows written around it:
 * a commit touches only the newest segment's few pages, and a read looks once into each segment.
 */
const SEGMENTED: Partial<Record<TableName, string[]>> = {
  heartbeats: ['userId'],
  runs: ['userId', 'heartbeatId'],
  events: ['heartbeatId'],
}

/** The segments that a read must look into, if its index has any. */
export function segmentsOf({ table, match }: Query): IndexPrefix | undefined {
  if (!match || !SEGMENTED[table]?.includes(match.column)) return undefined
  const expression = `${keyOf(table)} >> 13`
  const firstAfter = (segment: string): string =>
    `(SELECT ${expression} FROM ${tableSql(table)}
      WHERE ${columnSql(table, match.column)} IS NOT NULL AND ${expression} > ${segment} ORDER BY 1 LIMIT 1)`
  const values = `WITH RECURSIVE segments(segment) AS (
    SELECT ${firstAfter('-1')} UNION ALL SELECT ${firstAfter('segment')} FROM segments WHERE segment IS NOT NULL
  ) SELECT segment FROM segments`
  return { expression, values }
}
