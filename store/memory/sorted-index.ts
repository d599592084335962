import sortedBtree from 'sorted-btree'
import type { Query, Row, Value } from '../store.ts'
import { compareValues } from '../value-order.ts'

// sorted-btree is CommonJS. A default import gives its whole `exports` object in Node, but the class in bundlers.
const BTree = sortedBtree.default ?? sortedBtree

interface Key {
  group: Value
  rank: Value
  position: number
}

function compareKeys(a: Key, b: Key): number {
  return compareValues(a.group, b.group) || compareValues(a.rank, b.rank) || a.position - b.position
}

/** A memory table's rows, grouped by one column and ordered by another. Rows with `null` in either are left out. */
export class MemoryIndex {
  readonly #tree = new BTree<Key, Row>(undefined, compareKeys)
  readonly #match: string | undefined
  readonly #order: string

  constructor(match: string | undefined, order: string) {
    this.#match = match
    this.#order = order
  }

  covers(column: string): boolean {
    return column === this.#match || column === this.#order
  }

  add(row: Row): void {
    const key = this.#keyOf(row)
    if (key) this.#tree.set(key, row)
  }

  delete(row: Row): void {
    const key = this.#keyOf(row)
    if (key) this.#tree.delete(key)
  }

  /** Appends to `found` the rows whose match column equals `group`, within the query's bounds and limit. */
  collect(group: Value, { order, limit = Infinity }: Query, found: Row[]): void {
    const low = { group, rank: order?.from ?? -Infinity, position: -Infinity }
    const high = { group, rank: order?.to ?? Infinity, position: Infinity }
    const end = found.length + limit
    for (const [key, row] of order?.descending ? this.#tree.entriesReversed(high) : this.#tree.entries(low)) {
      if (found.length >= end || (order?.descending ? compareKeys(key, low) < 0 : compareKeys(key, high) > 0)) return
      found.push(row)
    }
  }

  #keyOf(row: Row): Key | undefined {
    const group = this.#match === undefined ? 0 : row[this.#match]
    const rank = row[this.#order]
    if (group == null || rank == null) return undefined
    return { group, rank, position: (row.position ?? row.id) as number }
  }
}
