import Table from 'cli-table3'
import { printable } from './terminal.ts'

const BORDERS = ['top', 'bottom', 'mid'].flatMap((edge) => [edge, `${edge}-mid`, `${edge}-left`, `${edge}-right`])
const NO_BORDERS = Object.fromEntries([...BORDERS, 'left', 'left-mid', 'right', 'right-mid'].map((name) => [name, '']))

/** Rows in aligned columns. Cells are made safe before they are measured, and wide characters count as two. */
export function aligned(rows: string[][]): string[] {
  if (!rows.length) return []
  const table = new Table({
    chars: { ...NO_BORDERS, middle: '  ' },
    style: { border: [], 'padding-left': 0, 'padding-right': 0 },
  })
  // The last column needs no padding, so that one long cell there does not widen every row.
  table.push(...rows.map((row) => row.slice(0, -1).map(printable)))
  return table
    .toString()
    .split('\n')
    .map((start, index) => `${start}  ${rows[index]?.at(-1)}`.trimEnd())
}

/** How to fill each column, by its heading. */
export type Columns<Row> = Record<string, (row: Row) => string | undefined>

export function tableOf<Row>(columns: Columns<Row>, rows: Row[]): string[] {
  const cells = rows.map((row) => Object.values(columns).map((cell) => cell(row) ?? '-'))
  return aligned([Object.keys(columns), ...cells])
}

/** Labelled values, of one line or several. Those that are absent are left out. */
export function fieldsOf(fields: Record<string, string | string[] | undefined>): string[] {
  return aligned(
    Object.entries(fields).flatMap(([label, value = []]) =>
      [value].flat().map((line, index) => [index ? '' : label, line]),
    ),
  )
}
