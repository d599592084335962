import assert from 'node:assert/strict'
import { sleep, systemClock } from '../../events/runtime/clock.ts'
import type { Query, Row, Transaction } from '../store.ts'
import { byId, type Checks, idsOf, range, rowOf, type Steps, step } from './subject.ts'

/**
 * Reads, then sleeps to let concurrent transactions interleave. On a synchronous store they cannot interleave, so there
 * is no sleep.
 */
function* findSlowly(transaction: Transaction, query: Query): Steps<Row[]> {
  const answer = transaction.find(query)
  const rows = yield* step(answer)
  if (answer instanceof Promise) yield sleep(systemClock, 5)
  return rows
}

/** Adds one to a counter, or creates the counter with the value 1. */
function* increment(transaction: Transaction, id: string, lock?: 'wait'): Steps<void> {
  const [row] = yield* findSlowly(transaction, { ...byId('notes', id), lock })
  if (row) yield transaction.update('notes', ['expiresAt'], [{ ...row, expiresAt: Number(row.expiresAt) + 1 }])
  else yield transaction.insert('notes', [rowOf('notes', { id, expiresAt: 1 })])
}

function counter(id: string, expiresAt: number): Row {
  return rowOf('notes', { id, expiresAt })
}

export const concurrencyChecks: Checks = {
  async 'loses no update to a row that is locked'(subject) {
    await subject.insert('notes', [counter('a', 0)])
    await Promise.all(range(20).map(() => subject.transact('write', (each) => increment(each, 'a', 'wait'))))
    assert.deepEqual(await subject.all('notes'), [counter('a', 20)])
  },

  async 'lets transactions race to insert one id'(subject) {
    await Promise.all(range(20).map(() => subject.transact('write', (each) => increment(each, 'a', 'wait'))))
    assert.deepEqual(await subject.all('notes'), [counter('a', 20)])
  },

  async 'completes transactions that lock in opposite orders'(subject) {
    await subject.insert('notes', [counter('a', 0), counter('b', 0)])
    const both = (first: string, second: string): Promise<void> =>
      subject.transact('write', function* (transaction) {
        yield* increment(transaction, first, 'wait')
        yield* increment(transaction, second, 'wait')
      })
    await Promise.all([both('a', 'b'), both('b', 'a')])
    assert.deepEqual(await subject.all('notes'), [counter('a', 2), counter('b', 2)])
  },

  async 'gives each row to one of the transactions that compete for it'(subject) {
    const rows = range(120).map((at) => ({ id: `run ${at}`, job: `job ${at % 2}`, readyAt: at }))
    const match = { column: 'job', values: ['job 0', 'job 1'] }
    const ready: Query = { table: 'runs', match, order: { column: 'readyAt', to: 1000 }, limit: 4 }
    for (const lock of ['skip', 'wait'] as const) {
      await subject.insert('runs', rows)
      const taken: unknown[] = []
      const compete = async (): Promise<void> => {
        for (const _ of rows) {
          const batch = await subject.transact('write', function* (transaction) {
            const found = yield* findSlowly(transaction, { ...ready, lock })
            const leased = found.map((row) => ({ ...row, readyAt: null }))
            yield transaction.update('runs', ['readyAt'], leased)
            return found
          })
          if (batch.length === 0) return
          taken.push(...idsOf(batch))
        }
      }
      await Promise.all(range(5).map(compete))
      assert.deepEqual(taken.sort(), idsOf(rows).sort())
      await subject.remove('runs', taken as string[])
    }
  },

  async 'runs an exclusive transaction while no other writes'(subject) {
    await subject.insert('notes', [counter('a', 0)])
    // The exclusive transactions take no row lock, so only their mode can prevent a lost update.
    await Promise.all(
      range(20).map((at) =>
        at % 2
          ? subject.transact('exclusive', (each) => increment(each, 'a'))
          : subject.transact('write', (each) => increment(each, 'a', 'wait')),
      ),
    )
    assert.deepEqual(await subject.all('notes'), [counter('a', 20)])
  },

  async 'shows readers nothing that is not committed'(subject) {
    const undone = range(5).map(async (at) => {
      const failing = subject.transact('write', function* (transaction) {
        yield transaction.insert('notes', [counter(`note ${at}`, 0)])
        yield* findSlowly(transaction, { table: 'notes' })
        throw new Error('undone')
      })
      await assert.rejects(failing, /undone/)
    })
    const read = async (): Promise<void> => {
      for (const _ of range(20)) assert.deepEqual(await subject.all('notes'), [])
    }
    await Promise.all([...undone, read()])
  },
}
