import Database from 'better-sqlite3'
import pg from 'pg'
import { describe, expect, onTestFinished, test } from 'vitest'
import { columnsOf, keyOf, layoutOf, typeOf } from '../../../store/columns.ts'
import { range, rowOf } from '../../../store/conformance/subject.ts'
import { readStatement, removeStatement, updateStatement } from '../../../store/postgres/statements.ts'
import { PostgresStore } from '../../../store/postgres/store.ts'
import { beginSql } from '../../../store/postgres/transaction.ts'
import { boundsOf, columnSql, tableSql } from '../../../store/sql/sql.ts'
import { upgradeSql } from '../../../store/sql/upgrade.ts'
import { readSql } from '../../../store/sqlite/rows.ts'
import { segmentsOf } from '../../../store/sqlite/segments.ts'
import { tables } from '../../../store/tables.ts'
import { queryOnce } from '../../support/postgres.ts'
import { freshPostgresUrl } from '../../support/stores.ts'
import { opened } from '../host.ts'

const tableNames = Object.keys(tables)

const declaredColumns = tableNames
  .flatMap((table) =>
    layoutOf(table).columns.map((column) => `${tableSql(table)}.${columnSql(table, column)} ${typeOf(table, column)}`),
  )
  .sort()

/** Every shape of read that the table's indexes must serve. */
function readsOf(table) {
  const indexes = [...tables[table].indexes, { match: 'id' }, { order: 'id' }, { order: keyOf(table) }]
  return indexes.flatMap(({ match, order }) =>
    (order ? [{}, { to: 1 }, { from: 0, to: 1 }, { from: 0, descending: true }] : [{}]).flatMap((bounds) =>
      [undefined, 10].map((limit) => ({
        table,
        match: match && { column: match, values: [0, 1] },
        order: order && { column: order, ...bounds },
        limit,
      })),
    ),
  )
}

/** The columns by which an index must narrow the read. */
function searched({ table, match, order }) {
  const bounded = order?.from !== undefined || order?.to !== undefined
  return [match?.column, bounded && order.column].filter(Boolean).map((column) => columnSql(table, column))
}

describe('SQLite', () => {
  const database = new Database(':memory:').exec(upgradeSql('sqlite', 0, 'The store'))

  test('has the columns that `tables` declares', () => {
    const columns = database.prepare(
      `SELECT t.name || '.' || c.name || ' ' || lower(c.type) FROM sqlite_schema t, pragma_table_info(t.name) c
       WHERE t.type = 'table' AND t.name <> 'heart_migrations'`,
    )
    expect(columns.pluck().all().sort()).toEqual(declaredColumns)
  })

  test.each(tableNames)('reads %s by index without sorting, and has no index to spare', (table) => {
    const used = new Set()
    for (const query of readsOf(table)) {
      for (const list of query.match && !query.limit && !segmentsOf(query) ? [false, true] : [false]) {
        const sql = readSql(query, 'rows', list)
        const values = [...(query.match ? ['[0]'] : []), ...boundsOf(query)]
        const steps = database.prepare(`EXPLAIN QUERY PLAN ${sql}`).all(...values)
        const plan = steps.map((step) => step.detail).join('\n')
        expect(plan, sql).not.toContain('TEMP B-TREE')
        for (const column of searched(query)) {
          const name = column === keyOf(table) ? `(rowid|${column})` : column
          expect(plan, sql).toMatch(new RegExp(`SEARCH ${tableSql(table)} .*\\b${name}[=<>]`))
        }
        used.add(/INDEX (heart_\w+)/.exec(plan)?.[1])
      }
    }
    used.delete(undefined)
    const created = database.prepare(`SELECT name FROM pragma_index_list(?) WHERE origin = 'c'`)
    expect([...used].sort()).toEqual(created.pluck().all(tableSql(table)).sort())
    expect(used.size).toBe(tables[table].indexes.length)
  })
})

describe('PostgreSQL', { tags: 'full' }, () => {
  test('has the columns that `tables` declares, and compares their text bytewise', async () => {
    const url = await freshPostgresUrl()
    await opened(new PostgresStore(url))
    const columns = await queryOnce(
      url,
      `SELECT table_name || '.' || column_name || ' ' || replace(data_type, 'bigint', 'integer') AS name,
         data_type = 'text' AND column_name NOT IN ('data', 'progress', 'reply') AS searched, collation_name
       FROM information_schema.columns WHERE table_schema = 'public' AND table_name <> 'heart_migrations'`,
    )
    expect(columns.map((column) => column.name).sort()).toEqual(declaredColumns)
    expect(columns.filter((column) => column.searched && column.collation_name !== 'C')).toEqual([])
  })

  const statistics = {
    'never analysed': async () => {},
    'analysed while empty': (client) => client.query('VACUUM ANALYZE'),
    'analysed while all rows were alike': async (client, store) => {
      for (const table of tableNames) {
        const alike = Object.fromEntries(columnsOf(table).map((column) => [column, 1]))
        const rows = range(3000).map((id) => ({ ...alike, id }))
        await store.transact('write', (transaction) => transaction.insert(table, rows))
      }
      await client.query('ANALYZE')
    },
  }

  test.each(Object.keys(statistics))('stays on its indexes in tables %s', async (state) => {
    const url = await freshPostgresUrl()
    const store = await opened(new PostgresStore(url))
    const client = new pg.Client(url)
    await client.connect()
    onTestFinished(() => client.end())
    await statistics[state](client, store)
    await client.query(beginSql('write'))

    const expectIndexed = async ({ text, values }, columns) => {
      const results = await client.query(
        `PREPARE it AS ${text}; EXPLAIN EXECUTE it ${values.length ? `(${values.map(() => 'NULL')})` : ''}; DEALLOCATE it`,
      )
      const plan = results[1].rows.map((row) => row['QUERY PLAN']).join('\n')
      expect(plan, text).not.toMatch(/Seq Scan|Sort|Join Filter/)
      for (const column of columns) expect(plan, text).toMatch(new RegExp(`Index Cond: .*\\b${column}"? [=<>]`))
    }
    for (const table of tableNames) {
      for (const query of readsOf(table)) {
        await expectIndexed(readStatement({ ...query, lock: 'skip' }, 'rows'), searched(query))
        await expectIndexed(readStatement(query, 'count'), searched(query))
      }
      await expectIndexed(updateStatement(table, columnsOf(table).slice(1), [rowOf(table, { id: 1 })]), ['id'])
      await expectIndexed(removeStatement(table, [1]), ['id'])
    }
  })
})
