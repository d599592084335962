import assert from 'node:assert/strict'
import { columnsOf, typeOf } from '../columns.ts'
import type { Query, Row, Value } from '../store.ts'
import { type Table, type TableName, tables } from '../tables.ts'
import { byId, type Checks, idsOf, range, type Subject } from './subject.ts'

type Index = Table['indexes'][number]

const ROWS = 60

function sample(table: TableName, column: string, seed: number): Value {
  return typeOf(table, column) === 'integer' ? seed : `v${String(seed).padStart(2, '0')}`
}

/** Rows whose ids are out of order, and whose other columns have many ties and some nulls. */
function scatteredRows(table: TableName, salt: number): Row[] {
  return range(ROWS).map((at) => {
    const entries = columnsOf(table).map((column, nth) => {
      if (column === 'id') return [column, sample(table, column, (at * 37) % ROWS)]
      const seed = ((at + salt + 3) * (at + nth + 5) * 7919) % 101
      return [column, seed % 7 === 0 ? null : sample(table, column, seed % 5)]
    })
    return Object.fromEntries(entries)
  })
}

/** The reference result: the rows that the query must return for one matched value. `rows` are in insertion order. */
function expected(rows: Row[], { match, order, limit }: Query, value: Value | undefined): Row[] {
  const matching = rows.filter((row) => !match || row[match.column] === value)
  if (!order) return matching.slice(0, limit)
  const rank = (row: Row): Value => row[order.column] as Value
  const ranked = matching
    .filter((row) => row[order.column] !== null)
    .filter((row) => rank(row) >= (order.from ?? rank(row)) && rank(row) <= (order.to ?? rank(row)))
    .sort((a, b) => Number(rank(a) > rank(b)) - Number(rank(a) < rank(b)))
  return (order.descending ? ranked.reverse() : ranked).slice(0, limit)
}

/** Queries that exercise one index, with combinations of matched values, bounds, direction, limit and lock. */
function* queriesOn(table: TableName, index: Index, rows: Row[]): Generator<Query> {
  const { match: matched, order: column } = index
  const matches = matched
    ? [[1], [3, 0, 99, 2]].map((seeds) => ({ column: matched, values: seeds.map((n) => sample(table, matched, n)) }))
    : [undefined]
  const present = column ? expected(rows, { table, order: { column } }, undefined).map((row) => row[column]) : []
  const [from, to] = [0.3, 0.7].map((share) => present[Math.floor(present.length * share)] as Value)
  const orders = column
    ? [{}, { from }, { to }, { from, to }, { from: to, to: from }].flatMap((bounds) => [
        { column, ...bounds },
        { column, ...bounds, descending: true },
      ])
    : [undefined]
  for (const match of matches) {
    for (const order of orders) {
      yield { table, match, order }
      yield { table, match, order, limit: 3 }
    }
    for (const lock of ['wait', 'skip'] as const) {
      yield { table, match, order: orders[0], lock }
      yield { table, match, order: orders[0], limit: 2, lock }
    }
    yield { table, match, order: orders[0], limit: 0 }
  }
}

async function checkQuery(subject: Subject, query: Query, rows: Row[]): Promise<void> {
  const { match, order } = query
  const found = await subject.find(query)
  const message = `Wrong answer to ${JSON.stringify(query)}`
  let total = 0
  for (const value of match?.values ?? [undefined]) {
    const wanted = expected(rows, query, value)
    const got = found.filter((row) => !match || row[match.column] === value)
    if (order) assert.deepEqual(got, wanted, message)
    else assert.equal(new Set(idsOf(got)).size, wanted.length, message)
    total += wanted.length
  }
  assert.equal(found.length, total, message)
  assert.equal(await subject.count(query), total, message)
}

async function checkIndexes(subject: Subject, table: TableName): Promise<void> {
  const key = table === 'events' ? 'id' : 'position'
  const rows = await subject.find({ table, order: { column: key } })
  const indexes: Index[] = [...tables[table].indexes, { match: 'id' }, { order: 'id' }, { order: key }]
  for (const index of indexes) {
    for (const query of queriesOn(table, index, rows)) await checkQuery(subject, query, rows)
  }
}

const indexChecks = (Object.keys(tables) as TableName[]).map((table): [string, Checks[string]] => [
  `reads ${table} by each index, before and after changes`,
  async (subject) => {
    const rows = scatteredRows(table, 0)
    await subject.insert(table, rows)
    assert.equal(await subject.count({ table }), ROWS)
    await checkIndexes(subject, table)
    const columns = columnsOf(table).filter((column) => column !== 'id')
    await subject.update(table, columns, scatteredRows(table, 1).slice(0, 30))
    await subject.remove(table, idsOf(rows.slice(20, 40)) as Value[])
    await subject.insert(table, rows.slice(25, 35))
    assert.equal(await subject.count({ table }), ROWS - 10)
    await checkIndexes(subject, table)
  },
])

export const readChecks: Checks = {
  ...Object.fromEntries(indexChecks),

  async 'orders text by its UTF-8 bytes'(subject) {
    const ids = ['', '10', '9', 'B', 'Z', '_', 'a', 'a b', 'a:', 'ab', 'é', '\uffff', '💓', '💔']
    const rows = ids.toReversed().map((id) => ({ id }))
    await subject.insert('notes', rows)
    assert.deepEqual(await subject.ids({ table: 'notes', order: { column: 'id' } }), ids)
    assert.deepEqual(
      await subject.ids({ table: 'notes', order: { column: 'id', from: 'é', to: '💓' } }),
      ids.slice(10, 13),
    )
  },

  async 'orders integers numerically, and accepts 0 as a bound'(subject) {
    const rows = [100, -5, 9, 0, 2 ** 40].map((expiresAt) => ({ id: `at ${expiresAt}`, expiresAt }))
    await subject.insert('notes', rows)
    const within = (bounds: object): Promise<unknown[]> =>
      subject.ids({ table: 'notes', order: { column: 'expiresAt', ...bounds } })
    assert.deepEqual(await within({ from: 0 }), ['at 0', 'at 9', 'at 100', `at ${2 ** 40}`])
    assert.deepEqual(await within({ to: 0 }), ['at -5', 'at 0'])
  },

  async 'gives at least the rows that `bytes` asks for, and every other column with `withoutData`'(subject) {
    await subject.insert(
      'notes',
      range(9).map((at) => ({ id: `note ${at}`, expiresAt: 9 - at, data: 'é'.repeat(50) })),
    )
    const query = { table: 'notes', order: { column: 'expiresAt' } } as const
    assert.deepEqual((await subject.ids({ ...query, bytes: 201 })).slice(0, 3), ['note 8', 'note 7', 'note 6'])
    assert.equal((await subject.ids({ ...query, bytes: 1 }))[0], 'note 8')
    const [first] = await subject.find({ ...query, withoutData: true })
    assert.deepEqual([first?.id, first?.expiresAt], ['note 8', 1])
  },

  async 'treats equal ids in different tables as separate rows'(subject) {
    await subject.insert('notes', [{ id: 'a' }])
    await subject.insert('jobs', [{ id: 'a' }])
    await subject.remove('notes', ['a'])
    assert.deepEqual(await subject.ids(byId('jobs', 'a')), ['a'])
  },
}
