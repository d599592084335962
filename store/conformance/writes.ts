import assert from 'node:assert/strict'
import { columnsOf, typeOf } from '../columns.ts'
import type { Row } from '../store.ts'
import { type TableName, tables } from '../tables.ts'
import { byId, type Checks, idsOf, range, rowOf } from './subject.ts'

const tableNames = Object.keys(tables) as TableName[]

const AWKWARD_TEXTS = ['', ' ', 'NULL', '007', '1e3', `'"\\{a,b}$1?%_`, 'a\nb\t\u0001', 'é', 'e\u0301', '💓', '\uffff']

/** A row with a different value in each column. */
function filled(table: TableName, seed: number): Row {
  const entries = columnsOf(table).map((column, at) => [
    column,
    typeOf(table, column) === 'text' ? `${column} ${seed}` : 1_800_000_000_000 + seed * 100 + at,
  ])
  return Object.fromEntries(entries)
}

export const writeChecks: Checks = {
  async 'stores every column of every table, filled or null'(subject) {
    for (const table of tableNames) {
      assert.deepEqual(await subject.all(table), [])
      const rows = [filled(table, 1), rowOf(table, { id: filled(table, 2).id ?? null })]
      await subject.insert(table, rows)
      assert.deepEqual(await subject.all(table), rows)
    }
  },

  async 'updates every column of every table'(subject) {
    for (const table of tableNames) {
      const { id = null, ...before } = filled(table, 1)
      await subject.insert(table, [{ ...before, id }])
      for (const after of [{ ...filled(table, 2), id }, rowOf(table, { id })]) {
        await subject.update(table, Object.keys(before), [after])
        assert.deepEqual(await subject.all(table), [after])
      }
    }
  },

  async 'stores text unchanged, also in ids'(subject) {
    const rows = AWKWARD_TEXTS.map((text) => ({ id: text, data: text }))
    await subject.insert('notes', rows)
    for (const text of AWKWARD_TEXTS) {
      const found = await subject.find(byId('notes', text))
      assert.deepEqual(
        found.map(({ id, data }) => ({ id, data })),
        [{ id: text, data: text }],
      )
    }
    assert.equal(await subject.count(byId('notes', ...AWKWARD_TEXTS)), rows.length)
    assert.deepEqual(await subject.find(byId('notes', 'null', '7', '1000', 'É', '  ')), [])
    await subject.remove('notes', AWKWARD_TEXTS)
    assert.deepEqual(await subject.all('notes'), [])
  },

  async 'stores a megabyte of text and every safe integer'(subject) {
    const rows = [
      { id: 'a', expiresAt: Number.MAX_SAFE_INTEGER, data: '"é\\'.repeat(300_000) },
      { id: 'b', expiresAt: Number.MIN_SAFE_INTEGER, data: null },
      { id: 'c', expiresAt: 0, data: null },
    ]
    await subject.insert('notes', rows)
    assert.deepEqual(await subject.all('notes'), rows)
  },

  async 'gives each new row the highest position, and ignores keys that are not writable columns'(subject) {
    await subject.insert('notes', [{ id: 'z', position: 900, unknown: 1 }, { id: 'y', position: 800 }, { id: 'x' }])
    await subject.remove('notes', ['z'])
    await subject.insert('notes', [{ id: 'z', position: 1 }])
    await subject.update('notes', ['data'], [{ id: 'y', data: 'changed', position: 999 }])
    const rows = await subject.find({ table: 'notes', order: { column: 'position' } })
    assert.deepEqual(idsOf(rows), ['y', 'x', 'z'])
    assert.equal(new Set(rows.map((row) => row.position).filter(Number.isSafeInteger)).size, 3)
    for (const row of rows) assert.deepEqual(Object.keys(row).sort(), ['data', 'expiresAt', 'id', 'position'])
  },

  async 'updates only the named columns of the named rows'(subject) {
    const untouched = { id: 'b', expiresAt: 2, data: 'old' }
    await subject.insert('notes', [{ id: 'a', expiresAt: 1, data: 'old' }, untouched])
    await subject.update('notes', ['data'], [{ id: 'a', expiresAt: 9, data: 'new' }, { id: 'absent' }])
    assert.deepEqual(await subject.all('notes'), [{ id: 'a', expiresAt: 1, data: 'new' }, untouched])
  },

  async 'applies the last of several updates of one row'(subject) {
    await subject.insert('notes', [{ id: 'a' }])
    const updates = range(5).map((expiresAt) => ({ id: 'a', expiresAt }))
    await subject.update('notes', ['expiresAt'], updates)
    assert.deepEqual(await subject.all('notes'), [{ id: 'a', expiresAt: 4, data: null }])
  },

  async 'removes rows, and ignores ids that do not exist'(subject) {
    await subject.insert('events', [{ id: 1 }, { id: 2 }, { id: 3 }])
    await subject.remove('events', [3, 7, 1])
    assert.deepEqual(idsOf(await subject.all('events')), [2])
  },

  async 'accepts empty batches'(subject) {
    await subject.insert('notes', [{ id: 'a' }])
    await subject.insert('notes', [])
    await subject.update('notes', ['data'], [])
    await subject.update('notes', [], [{ id: 'a', data: 'new' }])
    await subject.remove('notes', [])
    assert.deepEqual(await subject.find(byId('notes')), [])
    assert.equal(await subject.count(byId('notes')), 0)
    assert.deepEqual(await subject.all('notes'), [rowOf('notes', { id: 'a' })])
  },

  async 'accepts batches of thousands of rows'(subject) {
    const rows = range(5000).map((seed) => filled('runs', seed))
    const ids = rows.map((row) => String(row.id))
    await subject.insert('runs', rows)
    assert.deepEqual(await subject.ids({ table: 'runs', order: { column: 'position' } }), ids)
    const completed = ids.map((id) => ({ id, state: 'completed' }))
    await subject.update('runs', ['state'], completed)
    const found = await subject.find(byId('runs', ...ids, ...ids.map((id) => `absent ${id}`)))
    assert.equal(found.filter((row) => row.state === 'completed').length, 5000)
    await subject.remove('runs', ids.slice(1))
    assert.deepEqual(idsOf(await subject.all('runs')), ids.slice(0, 1))
  },

  async 'copies rows, so that callers never share an object with the store'(subject) {
    const given = rowOf('notes', { id: 'a', data: 'kept' })
    await subject.store.transact('write', (transaction) => transaction.insert('notes', [given]))
    assert.deepEqual(given, rowOf('notes', { id: 'a', data: 'kept' }))
    given.data = 'changed by the writer'
    for (const row of await subject.find(byId('notes', 'a'))) row.data = 'changed by a reader'
    const [earlier] = await subject.find(byId('notes', 'a'))
    await subject.update('notes', ['data'], [{ id: 'a', data: 'new' }])
    assert.equal(earlier?.data, 'kept')
  },
}
