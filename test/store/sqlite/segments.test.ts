import { expect, test } from 'vitest'
import { range, rowOf } from '../../../store/conformance/subject.ts'
import { SqliteStore } from '../../../store/sqlite/store.ts'
import { opened } from '../host.ts'

const SEGMENT = 8192

test('a read by heartbeat crosses segments in order, however many lie empty between them', async () => {
  const store = await opened(new SqliteStore(':memory:'))
  const ids = [1, SEGMENT - 1, SEGMENT, 3 * SEGMENT + 5, 2 ** 40, 2 ** 40 + SEGMENT]
  const rows = ids.flatMap((id) => [{ id, heartbeatId: 'a' }, ...(id % 2 ? [] : [{ id: id + 2, heartbeatId: 'b' }])])
  rows.push({ id: 2 * SEGMENT, heartbeatId: null })
  await store.transact('write', (transaction) =>
    transaction.insert(
      'events',
      rows.map((row) => rowOf('events', row)),
    ),
  )
  const read = async (order, limit?) => {
    const query = { table: 'events', match: { column: 'heartbeatId', values: ['a'] }, order, limit }
    return (await store.transact('read', (transaction) => transaction.find(query))).map(({ id }) => id)
  }
  expect(await read({ column: 'id' })).toEqual(ids)
  expect(await read({ column: 'id', descending: true })).toEqual(ids.toReversed())
  expect(await read({ column: 'id', from: 2, to: 2 ** 40 })).toEqual(ids.slice(1, 5))
  expect(await read({ column: 'id', to: 2 ** 40 - 1, descending: true }, 3)).toEqual(ids.slice(1, 4).toReversed())
})

test.each([
  ['heartbeats', 'userId'],
  ['runs', 'userId'],
  ['runs', 'heartbeatId'],
])('%s are found and counted by %s in every segment', async (table, column) => {
  const store = await opened(new SqliteStore(':memory:'))
  const rows = range(2.5 * SEGMENT).map((at) => rowOf(table, { id: `id${at}`, [column]: `key${at % 1000}` }))
  await store.transact('write', (transaction) => transaction.insert(table, rows))
  const query = { table, match: { column, values: ['key7', 'key3'] }, order: { column: 'position' } }
  const [found, count] = await store.transact('read', (transaction) => [
    transaction.find(query),
    transaction.count(query),
  ])
  const expected = query.match.values.flatMap((value) => rows.filter((row) => row[column] === value))
  expect(found.map(({ id }) => id)).toEqual(expected.map(({ id }) => id))
  expect(count).toBe(42)
})
