import type { Row } from './store.ts'
import type { TableName } from './tables.ts'

/** The one column of a table that can be large. The others hold numbers, ids, or a run's progress. */
export function bulkyColumnOf(table: TableName): 'data' | 'reply' {
  return table === 'receipts' ? 'reply' : 'data'
}

/** The bytes of a row's bulky column in UTF-8, as a query's `bytes` counts them. */
export function sizeOf(row: Row): number {
  const text = row.data ?? row.reply
  return typeof text === 'string' ? Buffer.byteLength(text) : 0
}
