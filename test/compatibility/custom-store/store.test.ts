import { expect, test } from 'vitest'
import { note, opened } from '../../store/host.ts'
import { CustomStore } from './store.ts'

test.each([
  ['no table steps', (tx) => tx.find({ table: 'steps' })],
  ['no column priority', (tx) => tx.update('runs', ['priority'], [{ id: 'r', priority: 1 }])],
  ['no index that matches app', (tx) => tx.find({ table: 'jobs', match: { column: 'app', values: ['a'] } })],
  ['orders by readyAt', (tx) => tx.count({ table: 'runs', order: { column: 'readyAt' } })],
  ['cannot hold 0.5', (tx) => tx.insert('notes', [{ id: 'a', expiresAt: 0.5 }])],
])('the custom store fails, and remembers, a transaction that goes beyond format 1: %s', async (cause, work) => {
  const store = await opened(new CustomStore())

  await expect(store.transact('write', work)).rejects.toThrow(cause)
  expect([...store.beyondFormat1]).toEqual([expect.stringContaining(cause)])
})

test('it remembers a new column that an insert would lose', async () => {
  const store = await opened(new CustomStore())
  await store.transact('write', (tx) => tx.insert('notes', [{ ...note('a'), rank: 1 }]))

  expect([...store.beyondFormat1]).toEqual(['notes has no column rank'])
})

test('it ignores a field of a query that format 1 lacks', async () => {
  const store = await opened(new CustomStore())
  await store.transact('write', (tx) => tx.insert('notes', [note('a'), note('b')]))

  expect(await store.transact('read', (tx) => tx.count({ table: 'notes', offset: 1 }))).toBe(2)
})
