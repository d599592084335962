import { keyOf } from '../columns.ts'
import { columnSql, type IndexPrefix, tableSql } from '../sql/sql.ts'
import type { Query } from '../store.ts'
import type { TableName } from '../tables.ts'

/**
 * The columns whose indexes are split into segments, to keep commits small.
 *
 * New rows have values in no particular order in these columns, so in a plain index each row of a commit would rewrite
 * a different page. These indexes therefore begin with a segment number, `position >> 13` (`id >> 13` for events),
 * which 8,192 consecutive rows share. A commit then touches only the few pages of the newest segment. The cost is that
 * a read needs one lookup in each segment.
 */
const SEGMENTED: Partial<Record<TableName, string[]>> = {
  heartbeats: ['userId'],
  runs: ['userId', 'heartbeatId'],
  events: ['heartbeatId'],
}

/** The SQL that makes a query search every segment of its index, or `undefined` if the index is not segmented. */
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
