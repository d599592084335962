import type { ComponentChildren, VNode } from 'preact'

export interface Column<Row> {
  name: string
  cell(row: Row): ComponentChildren
  /** A CSS class. `lead` and `wide` take a whole line on a phone, `tight` never wraps, and `number` aligns right. */
  look?: 'lead' | 'wide' | 'tight' | 'number'
}

/** A table, whose rows become labelled blocks on a narrow screen. */
export function Table<Row extends { id: string }>({ rows, columns }: { rows: Row[]; columns: Column<Row>[] }): VNode {
  return (
    <table>
      <thead>
        <tr>
          {columns.map(({ name, look }) => (
            <th key={name} scope="col" class={look}>
              {name}
            </th>
          ))}
        </tr>
      </thead>
      <tbody>
        {rows.map((row) => (
          <tr key={row.id}>
            {columns.map(({ name, cell, look }) => (
              <td key={name} class={look} data-label={name}>
                {cell(row)}
              </td>
            ))}
          </tr>
        ))}
      </tbody>
    </table>
  )
}
