import { afterAll, beforeAll, describe, expect, test } from 'vitest'
import { defineJob, PostgresStore } from '../../../index.ts'
import { range } from '../../../store/conformance/subject.ts'
import { startDispatcher } from '../../jobs/outbox/application.ts'
import { throughPgBouncer } from '../../support/pgbouncer.ts'
import { type PostgresServer, queryOnce, startPostgres, startStandby } from '../../support/postgres.ts'
import { addNotes, note, noteIds, opened, recordingHost, storeFailure } from '../host.ts'
import { bodiesIn, commitRow, expectToHear, openedOutbox, poolOn, proxyTo } from './setting.ts'

let primary: PostgresServer
let standby: PostgresServer

beforeAll(async () => {
  primary = await startPostgres()
  standby = await startStandby(primary.url)
})

afterAll(async () => {
  await standby?.stop()
  await primary?.stop()
})

/** A new database on both servers, and a name for it that leads to the primary at first. */
async function createPair() {
  const url = await primary.createDatabase()
  const name = await proxyTo(url)
  return {
    url,
    name,
    /** Lets the standby catch up and then fall behind, and sends every connection there. */
    async pointAtStandby() {
      const [{ lsn }] = await queryOnce(url, 'SELECT pg_current_wal_lsn() AS lsn')
      await queryOnce(standby.url, 'SELECT pg_wal_replay_resume()')
      await expect
        .poll(() => queryOnce(standby.url, `SELECT WHERE pg_last_wal_replay_lsn() >= '${lsn}'`))
        .toHaveLength(1)
      await queryOnce(standby.url, 'SELECT pg_wal_replay_pause()')
      name.pointAt(standby.url)
      name.cut()
    },
  }
}

/** Leaves a pool with this many idle connections, all of them to the standby. */
async function fillFromStandby(pool, count) {
  const inRecovery = async () => (await pool.query('SELECT pg_is_in_recovery() AS yes')).rows[0].yes
  await expect.poll(() => Promise.all(range(count).map(inRecovery))).toEqual(range(count).map(() => true))
}

const onStandby = storeFailure(/standby.*Connect to the primary/)

describe.each([
  { route: 'directly', pooler: false },
  { route: 'through PgBouncer', pooler: true },
])('when the name leads to a standby for a while, $route', ({ pooler }) => {
  const urlOf = ({ url }) => (pooler ? throughPgBouncer(url) : url)

  test('a store fails meanwhile, and then writes and hears again', async () => {
    const { url, name, pointAtStandby } = await createPair()
    const host = recordingHost()
    const store = await opened(new PostgresStore(await urlOf(name), { pooler }), host)
    await pointAtStandby()
    await expect.poll(() => addNotes(store, note('refused')).catch((error) => error)).toMatchObject(onStandby)

    name.pointAt(url)

    await addNotes(store, note('later'))
    expect(await noteIds(store)).toEqual(['later'])
    await expectToHear(await opened(new PostgresStore(url)), host)
  })

  test('a store gives no stale answer from a pool that is full of connections to it', async () => {
    const { url, name, pointAtStandby } = await createPair()
    const pool = poolOn(await urlOf(name), { idleTimeoutMillis: 0 })
    const store = await opened(new PostgresStore(pool, { pooler }))
    await pointAtStandby()
    await fillFromStandby(pool, 10)

    name.pointAt(url)
    await addNotes(await opened(new PostgresStore(url)), note('new'))

    expect(await noteIds(store)).toEqual(['new'])
  })
})

test('the outbox gives up a connection to a standby, and finds the rows on the primary', async () => {
  const { url, name, pointAtStandby } = await createPair()
  const pool = poolOn(name.url, { idleTimeoutMillis: 0 })
  const outbox = await openedOutbox(pool)
  await pointAtStandby()
  await fillFromStandby(pool, 1)

  name.pointAt(url)
  await commitRow(outbox, poolOn(url), 'new')

  await expect(bodiesIn(outbox)).rejects.toMatchObject(onStandby)
  expect(await bodiesIn(outbox)).toEqual(['new'])
})

describe('starting on a standby', () => {
  test('is refused if the tables are missing, and works once the name is back', async () => {
    const { url, name, pointAtStandby } = await createPair()
    await pointAtStandby()
    const pool = poolOn(name.url, { idleTimeoutMillis: 0 })
    await expect(openedOutbox(pool)).rejects.toMatchObject(onStandby)
    await expect(opened(new PostgresStore(pool))).rejects.toMatchObject(onStandby)

    name.pointAt(url)

    await addNotes(await opened(new PostgresStore(pool)), note('a'))
  })

  test('lets a store be read', async () => {
    const { url, name, pointAtStandby } = await createPair()
    await addNotes(await opened(new PostgresStore(url)), note('a'))
    await pointAtStandby()
    const host = recordingHost()
    expect(await noteIds(await opened(new PostgresStore(name.url), host))).toEqual(['a'])
    expect(host.logged).toMatchObject([{ level: 40, reason: expect.stringMatching(/standby/) }])
  })

  test('leaves a Heart waiting, which runs its work once the name is back', async () => {
    const { url, name, pointAtStandby } = await createPair()
    await (await startDispatcher({ heart: { store: new PostgresStore(url) } })).stop()
    await pointAtStandby()
    const ran = []
    const tick = defineJob({ name: 'tick', run: () => ran.push('tick') })
    const { logger, logged } = recordingHost()
    const starting = startDispatcher({ jobs: [tick], logger, heart: { store: new PostgresStore(name.url), logger } })
    await expect.poll(() => JSON.stringify(logged)).toMatch(/store failed.*standby/)

    name.pointAt(url)

    await (await starting).enqueue(tick, undefined)
    await expect.poll(() => ran).toEqual(['tick'])
  })
})

test('a store leaves a former primary that was made read-only, and listens to the new one', async () => {
  const { url, name } = await createPair()
  const readOnly = `${name.url}?application_name=demoted`
  const database = new URL(url).pathname.slice(1)
  await opened(new PostgresStore(url))
  await queryOnce(primary.url, `ALTER DATABASE ${database} SET default_transaction_read_only = on`)
  const store = await opened(new PostgresStore(readOnly))
  const connections = `SELECT pid FROM pg_stat_activity WHERE application_name = 'demoted'`
  const pids = (await queryOnce(url, connections)).map((row) => row.pid)
  expect(pids).toHaveLength(2)

  await queryOnce(primary.url, `ALTER DATABASE ${database} RESET default_transaction_read_only`)

  await addNotes(store, note('a'))
  await expect.poll(() => queryOnce(url, `${connections} AND pid = ANY($1)`, [pids])).toEqual([])
})
