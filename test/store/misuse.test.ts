import { describe, expect, test } from 'vitest'
import { storeConformance } from '../../store/conformance/suite.ts'
import { MemoryStore } from '../../store/memory/store.ts'
import { PostgresStore } from '../../store/postgres/store.ts'
import { SqliteStore } from '../../store/sqlite/store.ts'
import { storeKinds } from '../support/stores.ts'
import { addNotes, note, noteIds, opened, recordingHost, storeFailure } from './host.ts'

describe.each(storeKinds)('the $name store', ({ create }) => {
  test('refuses a write in a read', async () => {
    const store = await opened(await create())
    const writing = store.transact('read', (transaction) => transaction.insert('notes', [note('a')]))
    await expect(writing).rejects.toMatchObject(storeFailure(/Use the mode 'write'/))
    expect(await noteIds(store)).toEqual([])
  })

  test('refuses a transaction that is used after its end', async () => {
    const store = await opened(await create())
    const leaked = await store.transact('write', (transaction) => transaction)
    await expect(async () => leaked.insert('notes', [note('a')])).rejects.toMatchObject(storeFailure(/has ended/))
    expect(await noteIds(store)).toEqual([])
  })

  test('serves two Hearts from one instance, until the last closes it', async () => {
    const store = await create()
    const other = recordingHost()
    await Promise.all([store.open(recordingHost()), store.open(other)])
    await store.transact('write', (transaction) => transaction.notify())
    expect(other.wake).toHaveBeenCalled()
    await store.close()
    await addNotes(store, note('a'))
    await store.close()
    await expect(noteIds(store)).rejects.toMatchObject(storeFailure(/closed/))
  })
})

test.each(storeKinds.slice(0, 2))('the $name store rolls back work that returns a promise', async ({ create }) => {
  const store = await opened(await create())
  const awaiting = store.transact('write', async (transaction) => {
    await transaction.insert('notes', [note('before')])
    await transaction.insert('notes', [note('after')])
  })
  await expect(awaiting).rejects.toMatchObject(storeFailure(/returned a promise/))
  expect(await noteIds(store)).toEqual([])
})

test('a memory store is not durable, but keeps its rows while it is closed', async () => {
  const store = await opened(new MemoryStore())
  await addNotes(store, note('a'))
  await store.close()
  await store.open(recordingHost())
  expect(await noteIds(store)).toEqual(['a'])
  expect(store.durable).toBe(false)
})

test('the SQL stores say what their constructors take', () => {
  expect(() => new SqliteStore(undefined)).toThrow(/path of a file/)
  expect(() => new PostgresStore(undefined)).toThrow(/URL or a pg.Pool/)
})

test.each([
  ['ignores limits', (query) => ({ ...query, limit: undefined })],
  ['ignores bounds', (query) => ({ ...query, order: query.order && { ...query.order, to: undefined } })],
  ['only ascends', (query) => ({ ...query, order: query.order && { ...query.order, descending: false } })],
])('the conformance suite fails a store that %s', async (_, distort) => {
  class Faulty extends MemoryStore {
    transact(mode, work) {
      return super.transact(mode, (transaction) => {
        const find = transaction.find.bind(transaction)
        return work(Object.assign(transaction, { find: (query) => find(distort(query)) }))
      })
    }
  }
  const checks = storeConformance(() => new Faulty())
  await expect(Promise.all(checks.map((check) => check.run()))).rejects.toMatchObject({ code: 'ERR_ASSERTION' })
})
