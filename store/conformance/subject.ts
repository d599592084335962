import { pino } from 'pino'
import { columnsOf } from '../columns.ts'
import type { Awaitable, HeartbeatStore, Query, Row, Transaction, TransactionMode, Value } from '../store.ts'
import type { TableName } from '../tables.ts'

/** Conformance checks, by title. */
export type Checks = Record<string, (subject: Subject) => Promise<void>>

/**
 * The body of a transaction as a generator, with `yield` in place of `await`, so that the same code runs on synchronous
 * and asynchronous stores.
 */
export type Steps<T> = Generator<unknown, T, unknown>

/** `yield* step(x)` is `await x` for a promise, and plain `x` otherwise. */
export function* step<T>(value: Awaitable<T>): Steps<T> {
  return (yield value) as T
}

/** A row with `null` in each column that is not given. */
export function rowOf(table: TableName, given: Row): Row {
  return { ...Object.fromEntries(columnsOf(table).map((column) => [column, null])), ...given }
}

export function byId(table: TableName, ...values: Value[]): Query {
  return { table, match: { column: 'id', values } }
}

export function idsOf(rows: Row[]): unknown[] {
  return rows.map((row) => row.id)
}

export function range(length: number): number[] {
  return Array.from({ length }, (_, at) => at)
}

/** The store under test, with shorthands for transactions that make a single read or write. */
export class Subject {
  readonly store: HeartbeatStore

  constructor(store: HeartbeatStore) {
    this.store = store
  }

  open(): Promise<void> {
    return this.store.open({ logger: pino({ level: 'silent' }), wake() {} })
  }

  transact<T>(mode: TransactionMode, work: (transaction: Transaction) => Steps<T>): Promise<T> {
    return this.store.transact(mode, (transaction) => {
      const steps = work(transaction)
      return drive(steps, steps.next())
    })
  }

  insert(table: TableName, rows: Row[]): Promise<void> {
    const complete = rows.map((row) => rowOf(table, row))
    return this.store.transact('write', (transaction) => transaction.insert(table, complete))
  }

  update(table: TableName, columns: string[], rows: Row[]): Promise<void> {
    const complete = rows.map((row) => rowOf(table, row))
    return this.store.transact('write', (transaction) => transaction.update(table, columns, complete))
  }

  remove(table: TableName, ids: Value[]): Promise<void> {
    return this.store.transact('write', (transaction) => transaction.remove(table, ids))
  }

  find(query: Query): Promise<Row[]> {
    return this.store.transact(query.lock ? 'write' : 'read', (transaction) => transaction.find(query))
  }

  count(query: Query): Promise<number> {
    return this.store.transact(query.lock ? 'write' : 'read', (transaction) => transaction.count(query))
  }

  async ids(query: Query): Promise<unknown[]> {
    return idsOf(await this.find(query))
  }

  /** The table's rows in the order of their ids, without their positions. */
  async all(table: TableName): Promise<Row[]> {
    const rows = await this.find({ table, order: { column: 'id' } })
    return rows.map(({ position: _, ...row }) => row)
  }
}

/** Runs a generator to its end, awaiting each promise that it yields. Stays synchronous if it yields no promise. */
function drive<T>(steps: Steps<T>, from: IteratorResult<unknown, T>): Awaitable<T> {
  let state = from
  while (!state.done) {
    if (state.value instanceof Promise) {
      return state.value.then(
        (value) => drive(steps, steps.next(value)),
        (error) => drive(steps, steps.throw(error)),
      )
    }
    state = steps.next(state.value)
  }
  return state.value
}
