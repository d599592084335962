import { quote } from '../../events/contract/errors.ts'
import { columnsOf, keyOf, layoutOf } from '../columns.ts'
import type { Query, Row, Value } from '../store.ts'
import type { TableName } from '../tables.ts'
import { compareValues } from '../value-order.ts'
import { MemoryIndex } from './sorted-index.ts'

/** Functions that each undo one write. Calling them from last to first rolls the transaction back. */
export type UndoLog = (() => void)[]

/**
 * One table of a memory store. Each index is built when a query first needs it, so writes maintain only the indexes
 * that are in use.
 */
export class MemoryTable {
  readonly #name: TableName
  readonly #columns: string[]
  readonly #key: string
  readonly #blank: Row
  readonly #rows = new Map<Value, Row>()
  readonly #indexes = new Map<string, MemoryIndex>()
  #position = 0

  constructor(name: TableName) {
    this.#name = name
    this.#columns = columnsOf(name)
    this.#key = keyOf(name)
    this.#blank = layoutOf(name).blank
  }

  /** Returns the stored row objects, not copies. The caller must copy them before they leave the store. */
  select(query: Query): Row[] {
    const { match, order } = query
    const found: Row[] = []
    if (query.limit === 0) return found
    if (match?.column === 'id') {
      for (const id of match.values) {
        const row = this.#rows.get(id)
        if (row && (!order || inBounds(row, order))) found.push(row)
      }
      return found
    }
    const index = this.#index(match?.column, order?.column ?? this.#key)
    for (const value of match?.values ?? [0]) index.collect(value, query, found)
    return found
  }

  insert(rows: Row[], undo: UndoLog): void {
    const added: Row[] = []
    undo.push(() => {
      for (const row of added) this.#delete(row)
    })
    for (const given of rows) {
      if (this.#rows.has(given.id as Value)) {
        throw new Error(`${this.#name} already has a row with the id ${quote(String(given.id))}`)
      }
      const row = { ...this.#blank }
      for (const column of this.#columns) row[column] = given[column] ?? null
      if (this.#key === 'position') row.position = ++this.#position
      this.#add(row)
      added.push(row)
    }
  }

  update(columns: string[], rows: Row[], undo: UndoLog): void {
    const before: Row[] = []
    undo.push(() => this.update(columns, before.reverse(), []))
    const affected = [...this.#indexes.values()].filter((index) => columns.some((column) => index.covers(column)))
    for (const given of rows) {
      const row = this.#rows.get(given.id as Value)
      if (!row) continue
      before.push({ ...row })
      for (const index of affected) index.delete(row)
      for (const column of columns) row[column] = given[column] ?? null
      for (const index of affected) index.add(row)
    }
  }

  remove(ids: Value[], undo: UndoLog): void {
    const removed: Row[] = []
    undo.push(() => {
      for (const row of removed) this.#add(row)
    })
    for (const id of ids) {
      const row = this.#rows.get(id)
      if (!row) continue
      this.#delete(row)
      removed.push(row)
    }
  }

  #add(row: Row): void {
    this.#rows.set(row.id as Value, row)
    for (const index of this.#indexes.values()) index.add(row)
  }

  #delete(row: Row): void {
    this.#rows.delete(row.id as Value)
    for (const index of this.#indexes.values()) index.delete(row)
  }

  #index(match: string | undefined, order: string): MemoryIndex {
    const name = `${match} ${order}`
    let index = this.#indexes.get(name)
    if (!index) {
      index = new MemoryIndex(match, order)
      for (const row of this.#rows.values()) index.add(row)
      this.#indexes.set(name, index)
    }
    return index
  }
}

function inBounds(row: Row, { column, from = -Infinity, to = Infinity }: NonNullable<Query['order']>): boolean {
  const value = row[column]
  return value != null && compareValues(from, value) <= 0 && compareValues(value, to) <= 0
}
