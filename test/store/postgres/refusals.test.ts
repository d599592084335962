import { inspect } from 'node:util'
import { describe, expect, inject, onTestFinished, test } from 'vitest'
import { PostgresStore } from '../../../store/postgres/store.ts'
import { checkUrl } from '../../../store/postgres/url.ts'
import { sqliteApplication, startDispatcher } from '../../jobs/outbox/application.ts'
import { createDatabase, dropDatabase, queryOnce, startPostgres } from '../../support/postgres.ts'
import { freePort } from '../../support/server-process.ts'
import { freshPostgresUrl } from '../../support/stores.ts'
import { addNotes, note, noteIds, opened, storeFailure } from '../host.ts'
import { bodiesIn, commitRow, openedOutbox, poolOn } from './setting.ts'

async function databaseIn(encoding) {
  const url = await createDatabase(inject('postgresUrl'), `ENCODING '${encoding}' TEMPLATE template0`)
  onTestFinished(() => dropDatabase(url))
  return url
}

/** Expects a failure that gives this cause, and neither blames a stopped database nor holds the password. */
async function expectRefusal(opening, cause) {
  const error = await opening.catch((thrown) => thrown)
  expect(error).toMatchObject(storeFailure(cause))
  expect(inspect(error, { depth: null, showHidden: true })).not.toMatch(/s3cret|is running/)
}

describe('the encoding', () => {
  test.each(['LATIN1', 'WIN1252', 'EUC_JP'])('%s is refused before any table is created', async (encoding) => {
    const url = await databaseIn(encoding)
    const cause = new RegExp(`encoding is ${encoding}.*UTF8`)
    await expectRefusal(opened(new PostgresStore(url)), cause)
    await expectRefusal(startDispatcher({ database: poolOn(url), heart: {} }), cause)
    expect(await queryOnce(url, `SELECT 1 FROM pg_tables WHERE schemaname = 'public'`)).toEqual([])
  })

  test('SQL_ASCII holds any text', async () => {
    const pool = poolOn(await databaseIn('SQL_ASCII'))
    const [store, outbox] = [await opened(new PostgresStore(pool)), await openedOutbox(pool)]
    await addNotes(store, note('ß 心 💓'))
    await commitRow(outbox, pool, 'ß 心 💓')
    expect([await noteIds(store), await bodiesIn(outbox)]).toEqual([['ß 心 💓'], ['ß 心 💓']])
  })
})

describe('sslmode', () => {
  test.each(['prefer', 'allow'])('%s is refused by a server without TLS, naming the way out', async (mode) => {
    const url = `${(await freshPostgresUrl()).replace('heart@', 'heart:s3cret@')}?sslmode=`
    const cause = new RegExp(`never falls back.*sslmode=${mode}.*sslmode=disable`)
    await expectRefusal(opened(new PostgresStore(url + mode)), cause)
    await expectRefusal(startDispatcher({ database: poolOn(url + mode), heart: {} }), cause)
    await opened(new PostgresStore(`${url}disable`))
  })

  test('prefer works with a certificate that can be checked, and otherwise says so', async () => {
    const postgres = await startPostgres()
    onTestFinished(postgres.stop)
    const certificate = await postgres.offerTls()
    const url = `${postgres.url.replace('heart@', 'heart:s3cret@')}?sslmode=`
    await expectRefusal(opened(new PostgresStore(`${url}prefer`)), /certificate.*sslrootcert.*no-verify/)
    await opened(new PostgresStore(`${url}prefer&sslrootcert=${certificate}`))
    await opened(new PostgresStore(`${url}no-verify`))
  })
})

describe('a URL', () => {
  test.each([
    'postgres://heart:s3cret@127.0.0.1:5432,127.0.0.2:5432/app?target_session_attrs=read-write',
    'postgresql://heart:s3cret@localhost,localhost/app',
    'postgres://heart:s3cret@[::1]:5432,[::1]:5433/app',
    'postgres:///app?host=localhost,localhost&password=s3cret',
  ])('with multiple hosts is refused: %s', async (url) => {
    await expectRefusal(opened(new PostgresStore(url)), /multiple hosts.*Name one host/)
  })

  test.each([
    'postgres://heart:a,b@localhost/app',
    'postgres://heart:a,b@c@localhost/app',
    'postgres://localhost/a,b?options=-csearch_path=a,b',
    'postgres://heart@%2Frun%2Fa,b/app',
    'postgres:///app?host=/run/a,b',
    'postgres://a,b/app?host=localhost',
  ])('with a comma elsewhere is accepted: %s', (url) => {
    expect(() => checkUrl(url)).not.toThrow()
  })

  test.each([
    ['a stray % in the password', (url) => url.replace('heart@', 'heart:s3cret%ff@'), /percent-encoded/],
    ['a missing certificate file', (url) => `${url}?sslrootcert=absent.pem`, /absent\.pem/],
    ['a misspelt setting', (url) => `${url}?options=-cserch_path%3Da`, /serch_path/],
  ])('with %s is not blamed on a stopped database', async (_, change, cause) => {
    await expectRefusal(opened(new PostgresStore(change(await freshPostgresUrl()))), cause)
  })

  test('at which nothing listens leads to the advice to check the database', async () => {
    const store = new PostgresStore(`postgres://heart@127.0.0.1:${await freePort()}/app`)
    await expect(opened(store)).rejects.toMatchObject(storeFailure(/ECONNREFUSED.*is running/))
  })
})

test('a changed table is not blamed on a stopped database', async () => {
  const url = await freshPostgresUrl()
  const store = await opened(new PostgresStore(url))
  await queryOnce(url, 'ALTER TABLE heart_notes DROP COLUMN data')
  await expectRefusal(noteIds(store), /column "data" does not exist/)
})

test('a SQLite transaction is refused by an outbox in PostgreSQL, and not called a pool', async () => {
  const { database: tx } = await sqliteApplication()
  const dispatcher = await startDispatcher({ database: poolOn(await freshPostgresUrl()), heart: {} })
  expect(() => dispatcher.cancelHeartbeat('room', { tx })).toThrow(/is a SQLite database, but .* is PostgreSQL/)
})
