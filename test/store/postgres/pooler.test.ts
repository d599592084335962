import { describe, expect, test } from 'vitest'
import { defineJob, PostgresStore } from '../../../index.ts'
import { range } from '../../../store/conformance/subject.ts'
import { storeConformance } from '../../../store/conformance/suite.ts'
import { migrations } from '../../../store/sql/upgrade.ts'
import { outboxOf, postgresApplication, startDispatcher } from '../../jobs/outbox/application.ts'
import { throughPgBouncer } from '../../support/pgbouncer.ts'
import { all, createScene } from '../../support/policy-scene.ts'
import { queryOnce } from '../../support/postgres.ts'
import { freshPostgresUrl } from '../../support/stores.ts'
import { addNotes, note, noteIds, opened, recordingHost, storeFailure } from '../host.ts'
import { bodiesIn, commitRow, expectToHear, openedOutbox, poolOn, warningsOf } from './setting.ts'

const pooledUrl = async (settings = {}) => throughPgBouncer(await freshPostgresUrl(), settings)
const pooledStore = (source) => new PostgresStore(source, { pooler: true })

describe('the store behind PgBouncer', () => {
  for (const { name, run } of storeConformance(async () => pooledStore(await pooledUrl()))) test(name, run)
})

test('Hearts that start together migrate once, and run each job once', async () => {
  const url = await pooledUrl({ default_pool_size: 3 })
  const ran = []
  const jobs = [defineJob({ name: 'tick', run: ({ input }) => ran.push(input) })]
  const sources = [url, url, poolOn(url)]
  const servers = await Promise.all(
    sources.map((each) => startDispatcher({ jobs, heart: { store: pooledStore(each) } })),
  )

  await Promise.all(
    range(60).map((input) =>
      servers[input % 3].scheduleHeartbeat({ id: `${input}`, job: 'tick', input, after: 1 }, 'ann'),
    ),
  )

  await expect.poll(() => all(servers[0].listRuns({ state: 'completed' }))).toHaveLength(60)
  expect(ran.sort((a, b) => a - b)).toEqual(range(60))
  expect(await queryOnce(url, 'SELECT version FROM heart_migrations')).toHaveLength(migrations.length)
})

test("nothing is left on the pooler's connection for the application to meet", async () => {
  const url = await pooledUrl({ default_pool_size: 1 })
  const pool = poolOn(url)
  const state = `
    SELECT name || setting AS part FROM pg_settings
    UNION SELECT name FROM pg_prepared_statements
    UNION SELECT pg_listening_channels()
    UNION SELECT 'lock' FROM pg_locks WHERE locktype = 'advisory' AND pid = pg_backend_pid() ORDER BY 1`
  const before = await queryOnce(url, state)

  const store = await opened(pooledStore(url))
  const outbox = await openedOutbox(pool)
  await store.transact('exclusive', (transaction) => transaction.insert('notes', [note('a')]))
  await commitRow(outbox, pool, 'a')

  expect([await noteIds(store), await bodiesIn(outbox)]).toEqual([['a'], ['a']])
  // PgBouncer gives each client its own application_name, unless the client has none.
  const without = (rows) => rows.filter(({ part }) => !part.startsWith('application_name'))
  expect(without(await queryOnce(url, state))).toEqual(without(before))
})

describe('wake-ups', () => {
  test('pass between stores on either side of the pooler', async () => {
    const direct = await freshPostgresUrl()
    const url = await throughPgBouncer(direct)
    const [pooledHost, directHost] = [recordingHost(), recordingHost()]
    await opened(pooledStore(url), pooledHost)
    const sender = await opened(pooledStore(url))
    const directStore = await opened(new PostgresStore(direct), directHost)

    await expectToHear(sender, pooledHost)
    await expectToHear(sender, directHost)
    await expectToHear(directStore, pooledHost)
    expect(warningsOf(pooledHost)).toEqual([])
  })

  test("start another Heart's run without waiting for a scan", async () => {
    const url = await pooledUrl()
    const { world, job, started } = await createScene({ bus: 'embedded', store: 'memory' }, { store: pooledStore(url) })
    await world.dispatcher({ jobs: [job('tick')] })
    const elsewhere = await startDispatcher({ heart: { store: pooledStore(url) } })

    await elsewhere.enqueue('tick', undefined, { runAt: new Date(0) })

    await expect.poll(() => started).toMatchObject([{ at: '10:00' }])
  })

  test('follow a commit to the outbox, which is not told of the pooler', async () => {
    const pool = poolOn(await pooledUrl())
    const host = recordingHost()
    const outbox = await openedOutbox(pool, host)

    await commitRow(outbox, pool, 'a')
    host.wake.mockClear()

    await expect.poll(() => host.wake).toHaveBeenCalled()
    expect(warningsOf(host)).toEqual([])
  })
})

test('requests share the fate of their transaction', async () => {
  const application = await postgresApplication(await pooledUrl())
  const ran = []
  const tick = defineJob({ name: 'tick', run: ({ input }) => ran.push(input) })
  const { database } = application
  const dispatcher = await startDispatcher({ jobs: [tick], database, heart: { store: pooledStore(database) } })

  for (const end of ['ROLLBACK', 'COMMIT'])
    await application.transact((tx) => dispatcher.enqueue(tick, end, { tx }), end)

  await expect.poll(() => ran).toEqual(['COMMIT'])
  await expect.poll(() => outboxOf(application)).toEqual([])
})

test.each([
  ['refuses', {}],
  ['drops', { ignore_startup_parameters: 'options' }],
])("the URL's search_path keeps stores apart although the pooler %s it", async (_, settings) => {
  const url = await pooledUrl(settings)
  await queryOnce(url, 'CREATE SCHEMA other')
  await addNotes(await opened(pooledStore(url)), note('in public'))
  const other = await opened(pooledStore(`${url}?sslmode=disable&options=-c%20search_path%3Dother`))

  await addNotes(other, note('in other'))

  expect(await queryOnce(url, 'SELECT id FROM other.heart_notes')).toEqual([{ id: 'in other' }])
})

describe('without the option', () => {
  const advice = /pooler.*seems.*\{ pooler: true \}.*--pooler/

  test('a warning at the start and the failure both name it', async () => {
    const url = await pooledUrl({ default_pool_size: 1 })
    const host = recordingHost()
    const stores = [await opened(new PostgresStore(url), host), await opened(new PostgresStore(url))]
    await noteIds(stores[0])

    const error = await noteIds(stores[1]).catch((thrown) => thrown)

    expect(error).toMatchObject(storeFailure(advice))
    expect(error.message).not.toContain('is running')
    expect(warningsOf(host)).toEqual([expect.stringMatching(advice)])
    expect(await queryOnce(url, 'SELECT pg_listening_channels()')).toEqual([])
  })

  test('a search_path that the pooler refuses leads to it', async () => {
    const store = new PostgresStore(`${await pooledUrl()}?options=-csearch_path%3Dother`)
    await expect(opened(store)).rejects.toMatchObject(storeFailure(advice))
  })

  test('a pooler in session mode works', async () => {
    const url = await pooledUrl({ pool_mode: 'session' })
    const host = recordingHost()
    const stores = [await opened(new PostgresStore(url), host), await opened(new PostgresStore(url))]
    await addNotes(stores[0], note('a'))
    expect(await Promise.all(stores.map(noteIds))).toEqual([['a'], ['a']])
    await expectToHear(stores[1], host)
  })
})
