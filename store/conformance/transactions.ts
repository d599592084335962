import assert from 'node:assert/strict'
import type { Query, Transaction } from '../store.ts'
import { byId, type Checks, idsOf, rowOf, type Steps, step } from './subject.ts'

const STORE_FAILED = { name: 'HeartError', code: 'STORE_FAILED' }

const byExpiry: Query = { table: 'notes', order: { column: 'expiresAt' } }

const NOTES = [
  { id: 'a', expiresAt: 1, data: 'a' },
  { id: 'b', expiresAt: 2, data: 'b' },
]

/** Makes every kind of write. Starting from `NOTES`, the notes end up in the order c, b, a by `expiresAt`. */
function* rearrange(transaction: Transaction): Steps<void> {
  yield transaction.insert('notes', [rowOf('notes', { id: 'c', expiresAt: 9 })])
  yield transaction.update('notes', ['expiresAt'], [rowOf('notes', { id: 'c', expiresAt: 0 })])
  yield transaction.update('notes', ['expiresAt', 'data'], [rowOf('notes', { id: 'b', expiresAt: 5 })])
  yield transaction.remove('notes', ['a'])
  yield transaction.insert('notes', [rowOf('notes', { id: 'a', expiresAt: 7 })])
  yield transaction.insert('events', [rowOf('events', { id: 1 })])
  yield transaction.notify()
}

export const transactionChecks: Checks = {
  async 'resolves to what the work returns, in each mode'({ store }) {
    for (const mode of ['read', 'write', 'exclusive'] as const) {
      assert.equal(await store.transact(mode, () => mode), mode)
    }
  },

  async 'shows a transaction its own writes, and commits them together'(subject) {
    await subject.insert('notes', NOTES)
    const inside = await subject.transact('write', function* (transaction) {
      yield* rearrange(transaction)
      return yield* step(transaction.find({ ...byExpiry, lock: 'skip' }))
    })
    assert.deepEqual(idsOf(inside), ['c', 'b', 'a'])
    assert.deepEqual(await subject.find(byExpiry), inside)
    assert.equal(await subject.count(byId('events', 1)), 1)
  },

  async 'answers several reads that are started before any is awaited'(subject) {
    await subject.insert('notes', NOTES)
    const found = await subject.transact('write', function* (transaction) {
      const asked = ['b', 'absent', 'a'].map((id) => transaction.find({ ...byId('notes', id), lock: 'wait' }))
      const answers: unknown[][] = []
      for (const answer of asked) answers.push(idsOf(yield* step(answer)))
      return answers
    })
    assert.deepEqual(found, [['b'], [], ['a']])
  },

  async 'writes nothing if the work throws, and rethrows the same error'(subject) {
    await subject.insert('notes', NOTES)
    const before = await subject.find(byExpiry)
    // The code is PostgreSQL's for a unique violation. The store must not mistake this error for a conflict and retry.
    const thrown = Object.assign(new Error('from the work'), { code: '23505' })
    for (const mode of ['write', 'exclusive'] as const) {
      let attempts = 0
      const failing = subject.transact(mode, function* (transaction) {
        attempts++
        yield* rearrange(transaction)
        yield transaction.find({ table: 'notes', order: { column: 'position' } })
        throw thrown
      })
      await assert.rejects(failing, (error) => error === thrown)
      assert.equal(attempts, 1)
      assert.deepEqual(await subject.find(byExpiry), before)
      assert.deepEqual(await subject.find({ table: 'notes', order: { column: 'position' } }), before)
      assert.deepEqual(await subject.all('events'), [])
    }
  },

  async 'fails the whole transaction on a duplicate id'(subject) {
    await subject.insert('notes', NOTES)
    await assert.rejects(subject.insert('notes', [{ id: 'new' }, { id: 'a' }]), STORE_FAILED)
    await assert.rejects(subject.insert('events', [{ id: 1 }, { id: 1 }]), STORE_FAILED)
    assert.deepEqual(await subject.all('notes'), NOTES)
    assert.deepEqual(await subject.all('events'), [])
  },

  async 'does not commit after a failure that the work caught'(subject) {
    await subject.insert('notes', NOTES)
    const swallowing = subject.transact('write', function* (transaction) {
      yield transaction.remove('notes', ['b'])
      try {
        yield transaction.insert('notes', [rowOf('notes', { id: 'a' })])
      } catch {
        return 'caught'
      }
    })
    await assert.rejects(swallowing, STORE_FAILED)
    assert.deepEqual(await subject.all('notes'), NOTES)
  },

  async 'refuses work while closed, and opens again'(subject) {
    await subject.insert('notes', NOTES)
    await subject.store.close()
    await subject.store.close()
    await assert.rejects(subject.all('notes'), STORE_FAILED)
    await subject.open()
    await subject.insert('notes', [{ id: 'c', expiresAt: 0 }])
    const ids = await subject.ids({ table: 'notes', order: { column: 'position' } })
    assert.deepEqual(subject.store.durable ? ids : ids.slice(-1), subject.store.durable ? ['a', 'b', 'c'] : ['c'])
  },
}
