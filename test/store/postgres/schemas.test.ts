import { describe, expect, test, vi } from 'vitest'
import { range } from '../../../store/conformance/subject.ts'
import { PostgresStore } from '../../../store/postgres/store.ts'
import { queryOnce } from '../../support/postgres.ts'
import { freshPostgresUrl } from '../../support/stores.ts'
import { addNotes, note, noteIds, opened, recordingHost, storeFailure } from '../host.ts'
import { bodiesIn, commitRow, openedOutbox, poolOn, warningsOf } from './setting.ts'

const withPath = (url, path) => `${url}?options=${encodeURIComponent(`-csearch_path=${path}`)}`
const nameOf = (url) => new URL(url).pathname.slice(1)

async function schemasWith(url, table) {
  const rows = await queryOnce(url, 'SELECT schemaname FROM pg_tables WHERE tablename = $1 ORDER BY 1', [table])
  return rows.map((row) => row.schemaname)
}

/** Changes that make a new connection's search_path begin with another schema than `public`. */
const changes = [
  { change: "a schema gets the user's name", first: 'heart', sql: () => 'CREATE SCHEMA heart' },
  {
    change: "the database's search_path gets a new first schema",
    first: 'app',
    sql: (url) => `CREATE SCHEMA app; ALTER DATABASE ${nameOf(url)} SET search_path = app, public`,
  },
  {
    change: "the user's search_path is replaced",
    first: 'app',
    sql: (url) => `CREATE SCHEMA app; ALTER ROLE heart IN DATABASE ${nameOf(url)} SET search_path = app`,
  },
]

describe.each(changes)('when $change', ({ first, sql }) => {
  test('a store that starts is refused, naming both schemas, and opens as the message says', async () => {
    const url = await freshPostgresUrl()
    await addNotes(await opened(new PostgresStore(url)), note('a'))
    await queryOnce(url, sql(url))

    const refusal = storeFailure(new RegExp(`in schema public.*with schema ${first}.*put public first`))
    await expect(opened(new PostgresStore(url))).rejects.toMatchObject(refusal)
    expect(await schemasWith(url, 'heart_notes')).toEqual(['public'])
    expect(await noteIds(await opened(new PostgresStore(withPath(url, 'public'))))).toEqual(['a'])
  })

  test('a running store and outbox keep their tables, on new connections too', async () => {
    const url = await freshPostgresUrl()
    const pool = poolOn(url, { maxUses: 1 })
    const store = await opened(new PostgresStore(pool))
    const outbox = await openedOutbox(pool)
    await addNotes(store, note('before'))
    await commitRow(outbox, pool, 'before')
    await queryOnce(url, sql(url))
    const other = await opened(new PostgresStore(withPath(url, first)))
    const otherOutbox = await openedOutbox(poolOn(withPath(url, first)))

    await addNotes(store, note('later'))
    await commitRow(outbox, pool, 'later')

    expect([await noteIds(store), await noteIds(other)]).toEqual([['before', 'later'], []])
    expect([await bodiesIn(outbox), await bodiesIn(otherOutbox)]).toEqual([['before', 'later'], []])
    await outbox.remove([1])
    await outbox.setAside(2, 'refused')
    expect(await bodiesIn(outbox)).toEqual([])
  })
})

describe('separate stores', () => {
  test.each([
    ['public', 'other'],
    ['other', 'public'],
    ['"Odd\\ ""name"', 'other'],
  ])('may be made in %s and then in %s, which is mentioned once', async (...paths) => {
    const url = await freshPostgresUrl()
    await queryOnce(url, 'CREATE SCHEMA other; CREATE SCHEMA "Odd ""name"')
    const urls = paths.map((path) => (path === 'public' ? url : withPath(url, path)))
    const host = recordingHost()
    for (const [at, each] of urls.entries()) await addNotes(await opened(new PostgresStore(each), host), note(`${at}`))

    for (const [at, each] of urls.entries()) {
      expect(await noteIds(await opened(new PostgresStore(each), host))).toEqual([`${at}`])
    }
    expect(warningsOf(host)).toEqual([expect.stringContaining(`empty store in schema ${paths[1]}, beside`)])
  })

  test('may belong to users who each have a search_path', async () => {
    const url = await freshPostgresUrl()
    const user = nameOf(url)
    await addNotes(await opened(new PostgresStore(url)), note('a'))
    await queryOnce(
      url,
      `CREATE ROLE ${user} LOGIN; CREATE SCHEMA own AUTHORIZATION ${user}; ALTER ROLE ${user} SET search_path = own`,
    )
    expect(await noteIds(await opened(new PostgresStore(url.replace('heart@', `${user}@`))))).toEqual([])
  })

  test('on one search_path open the first, with a warning that names both', async () => {
    const url = await freshPostgresUrl()
    await opened(new PostgresStore(url))
    await queryOnce(url, 'CREATE SCHEMA heart')
    await addNotes(await opened(new PostgresStore(withPath(url, 'heart'))), note('a'))
    const host = recordingHost()
    expect(await noteIds(await opened(new PostgresStore(url), host))).toEqual(['a'])
    expect(warningsOf(host)).toEqual([expect.stringMatching(/schema heart, which hides another in schema public/)])
  })
})

test('a search_path without an existing schema is refused', async () => {
  const store = new PostgresStore(withPath(await freshPostgresUrl(), 'absent'))
  await expect(opened(store)).rejects.toMatchObject(storeFailure(/Create the schema/))
})

describe('the outbox', () => {
  test('is created once by servers that start together', async () => {
    const url = await freshPostgresUrl()
    await Promise.all(range(6).map(() => openedOutbox(poolOn(url))))
    expect(await schemasWith(url, 'heart_outbox')).toEqual(['public'])
  })

  test('is found anywhere on the search_path, and refused once a setting has taken it off', async () => {
    const url = await freshPostgresUrl()
    const pool = poolOn(url)
    await commitRow(await openedOutbox(pool), pool, 'waiting')

    await queryOnce(url, 'CREATE SCHEMA heart')
    expect(await bodiesIn(await openedOutbox(poolOn(url)))).toEqual(['waiting'])
    await queryOnce(url, `ALTER DATABASE ${nameOf(url)} SET search_path = heart`)
    await expect(openedOutbox(poolOn(url))).rejects.toThrow(/outbox is in schema public.*with schema heart/)
    expect(await schemasWith(url, 'heart_outbox')).toEqual(['public'])
  })

  test("gets the row of a transaction that has moved to a tenant's schema", async () => {
    const pool = poolOn(await freshPostgresUrl())
    const outbox = await openedOutbox(pool)
    await pool.query('CREATE SCHEMA tenant')
    await commitRow(outbox, pool, 'for a tenant', { before: 'SET LOCAL search_path = tenant' })
    expect(await bodiesIn(outbox)).toEqual(['for a tenant'])
  })
})

test('the outbox reads a page of a long backlog by its indexes', async () => {
  const pool = poolOn(await freshPostgresUrl())
  const outbox = await openedOutbox(pool)
  await pool.query(`
    INSERT INTO heart_outbox (role, heartbeat_id, body) SELECT 'admin', n, '' FROM generate_series(1, 10000) n;
    ANALYZE heart_outbox`)
  const query = vi.spyOn(pool, 'query')
  await outbox.read(0, 100)

  const [sql, values] = query.mock.calls[0]
  const { rows } = await pool.query(`EXPLAIN ${sql}`, values)
  expect(JSON.stringify(rows)).not.toMatch(/Seq Scan|CTE Scan/)
})
