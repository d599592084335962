import { HeartError, type Query, type Row } from '../../../index.ts'
import type { Layout } from './tables.ts'

type Value = string | number

/**
 * Thrown when the store is asked for something that format 1 does not have. Its code is not `STORE_FAILED`, because a
 * dispatcher would then retry, and a test on a virtual clock would hang instead of showing the message.
 */
export class NotInFormat1 extends HeartError {
  constructor(message: string) {
    super('VALIDATION_FAILED', message)
  }
}

/** Rows in order: by one column and then by insertion, in a separate list for each value of the matched column. */
class Index {
  readonly #lists = new Map<unknown, Row[]>()

  constructor(
    readonly match: string | undefined,
    readonly order: string,
  ) {}

  add(row: Row): void {
    if (row[this.order] === null) return
    const list = this.#lists.get(this.#keyOf(row)) ?? []
    this.#lists.set(this.#keyOf(row), list)
    list.splice(this.#placeOf(row, list), 0, row)
  }

  delete(row: Row): void {
    if (row[this.order] === null) return
    const list = this.#lists.get(this.#keyOf(row))
    list.splice(this.#placeOf(row, list), 1)
  }

  read(value: Value | undefined, { from, to, descending }: Partial<Query['order']> = {}, limit = Infinity): Row[] {
    const list = this.#lists.get(value) ?? []
    const start = from === undefined ? 0 : firstWhere(list, (row) => compare(row[this.order], from) >= 0)
    const end = to === undefined ? list.length : firstWhere(list, (row) => compare(row[this.order], to) > 0)
    if (descending) return list.slice(Math.max(start, end - limit), end).reverse()
    return list.slice(start, Math.min(end, start + limit))
  }

  #keyOf(row: Row): unknown {
    return this.match && row[this.match]
  }

  #placeOf(row: Row, list: Row[]): number {
    const tie = 'position' in row ? 'position' : 'id'
    return firstWhere(
      list,
      (other) => (compare(other[this.order], row[this.order]) || compare(other[tie], row[tie])) >= 0,
    )
  }
}

/** One table. It answers only the reads that it has an index for, as a key-value database would. */
export class Table {
  readonly #rows = new Map<unknown, Row>()
  readonly #indexes: Index[]
  readonly #columns: Layout['columns']
  #position = 0

  constructor(
    readonly name: string,
    { columns, indexes }: Layout,
  ) {
    const inserted = name === 'events' ? 'id' : 'position'
    const byId = [{ match: 'id', order: 'id' }, { match: 'id' }]
    this.#columns = columns
    this.#indexes = [{ order: 'id' }, { order: inserted }, ...byId, ...indexes].map(
      ({ match, order = inserted }) => new Index(match, order),
    )
  }

  find({ match, order, limit }: Query): Row[] {
    const index = this.#indexes.find((one) => one.match === match?.column && (!order || one.order === order.column))
    if (!index)
      throw new NotInFormat1(`${this.name} has no index that matches ${match?.column} and orders by ${order?.column}`)
    // Where the contract leaves the order free, this store picks the one that a caller is least likely to expect.
    const values = match?.values.toReversed() ?? [undefined]
    return values.flatMap((value) => index.read(value, order ?? { descending: true }, limit))
  }

  get(id: unknown): Row | undefined {
    return this.#rows.get(id)
  }

  /** The keys of a row that are not columns of this table. */
  strayKeys(row: Row): string[] {
    return Object.keys(row).filter((key) => key !== 'position' && !Object.hasOwn(this.#columns, key))
  }

  newRow(given: Row): Row {
    const row = this.cells(Object.keys(this.#columns), given)
    return this.name === 'events' ? row : { ...row, position: ++this.#position }
  }

  /** These columns of a row, each checked against its type. */
  cells(columns: string[], given: Row): Row {
    const row: Row = {}
    for (const column of columns) {
      const value = given[column] ?? null
      const type = this.#columns[column]
      if (!type) throw new NotInFormat1(`${this.name} has no column ${column}`)
      const fits =
        type === 'integer'
          ? Number.isSafeInteger(value)
          : typeof value === 'string' && !/[\0\p{Surrogate}]/u.test(value)
      if (value !== null && !fits) throw new NotInFormat1(`${this.name}.${column} cannot hold ${JSON.stringify(value)}`)
      row[column] = value
    }
    return row
  }

  /** Puts a row in the place of the one with this id, or with `undefined` deletes that one. */
  set(id: unknown, row: Row | undefined): void {
    const old = this.#rows.get(id)
    for (const index of this.#indexes) {
      if (old) index.delete(old)
      if (row) index.add(row)
    }
    if (row) this.#rows.set(id, row)
    else this.#rows.delete(id)
  }
}

/** Integers by size, and text by its UTF-8 bytes. JavaScript's own order of text differs only around surrogates. */
function compare(a: Value, b: Value): number {
  if (typeof a === 'number') return a - Number(b)
  if (/[\u{d800}-\u{10ffff}]/u.test(a)) return Buffer.compare(Buffer.from(a), Buffer.from(String(b)))
  return Number(a > b) - Number(a < b)
}

/** Binary search for the first row that passes a test which all later rows pass too. */
function firstWhere(list: Row[], passes: (row: Row) => boolean): number {
  let [low, high] = [0, list.length]
  while (low < high) {
    const middle = (low + high) >> 1
    if (passes(list[middle])) high = middle
    else low = middle + 1
  }
  return low
}
