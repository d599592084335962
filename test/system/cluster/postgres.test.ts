import { expect, onTestFinished, test } from 'vitest'
import { defineJob, type HeartbeatStore, PostgresStore } from '../../../index.ts'
import { startDispatcher } from '../../jobs/outbox/application.ts'
import { all, createScene } from '../../support/policy-scene.ts'
import { queryOnce, startPostgres } from '../../support/postgres.ts'
import { Recorder, range } from '../../support/recorder.ts'
import { freshPostgresUrl } from '../../support/stores.ts'

/** A store of its own on this database, with some of its methods replaced. */
function storeOn(url: string, replace: (store: HeartbeatStore) => Partial<HeartbeatStore>): HeartbeatStore {
  const store = new PostgresStore(url)
  return {
    durable: true,
    open: (host) => store.open(host),
    close: () => store.close(),
    transact: (mode, work) => store.transact(mode, work),
    ...replace(store),
  }
}

test('a cursor does not pass an event whose transaction commits late', async () => {
  const url = await freshPostgresUrl()
  let commit: (() => void) | undefined
  const slowStore = storeOn(url, (store) => ({
    transact: (mode, work) =>
      store.transact(mode, async (transaction) => {
        const result = await work(transaction)
        const written = await transaction.count({ table: 'events', order: { column: 'id' } })
        if (written && !commit) await new Promise<void>((resolve) => (commit = resolve))
        return result
      }),
  }))
  const [slow, quick, listener] = await Promise.all(
    [slowStore, new PostgresStore(url), new PostgresStore(url)].map((store) => startDispatcher({ heart: { store } })),
  )
  const ids = []
  const sinks = [new Recorder(({ heartbeatId }) => ids.push(heartbeatId)), new Recorder()]
  await sinks[0].attach(listener, { durable: 'audit' })
  await sinks[1].attach(quick)

  const late = slow.cancelHeartbeat('late')
  await expect.poll(() => commit).toBeDefined()
  let overtook = false
  const early = quick.cancelHeartbeat('early').then(() => (overtook = true))
  const waiting = "SELECT 1 FROM pg_stat_activity WHERE datname = current_database() AND wait_event_type = 'Lock'"
  await expect.poll(async () => overtook || (await queryOnce(url, waiting)).length > 0).toBe(true)
  // A sink reads as far as it can before it is detached.
  await sinks[0].detach()
  commit()
  await Promise.all([late, early])
  await sinks[0].attach(listener, { durable: 'audit' })

  await expect.poll(() => sinks.map(({ heard }) => heard)).toEqual([range(1, 2), range(1, 2)])
  expect(ids.sort()).toEqual(['early', 'late'])
})

test.each([
  ['a notification wakes another Heart at once', true, '10:00'],
  ['a lost notification costs a second', false, '10:00:01'],
])('%s', async (_, notified, start) => {
  const url = await freshPostgresUrl()
  const store = storeOn(url, (real) => (notified ? {} : { open: (host) => real.open({ ...host, wake() {} }) }))
  const { world, job, started } = await createScene({ bus: 'embedded', store: 'memory' }, { store })
  await world.dispatcher({ jobs: [job('tick')] })
  const elsewhere = await startDispatcher({ heart: { store: new PostgresStore(url) } })

  await elsewhere.enqueue('tick', undefined, { runAt: new Date(0) })
  if (!notified) await world.advance('1s')

  await expect.poll(() => started).toMatchObject([{ at: start }])
})

test('Hearts survive a restart of the database, and take what was asked for while it was down', async () => {
  const postgres = await startPostgres()
  onTestFinished(postgres.stop)
  const ran = []
  const jobs = [defineJob({ name: 'tick', run: ({ input }) => ran.push(input) })]
  const servers = await Promise.all(
    range(1, 2).map(() => startDispatcher({ jobs, heart: { store: new PostgresStore(postgres.url) } })),
  )
  const sink = new Recorder()
  await sink.attach(servers[0])
  const schedule = (input) =>
    servers[input % 2].scheduleHeartbeat({ id: `${input}`, job: 'tick', input, after: 200 }, 'ann')

  await Promise.all(range(1, 20).map(schedule))
  let meanwhile
  await postgres.restart(() => {
    meanwhile = Promise.all(range(21, 40).map(schedule))
  })
  await meanwhile

  await expect.poll(() => all(servers[0].listRuns({ state: 'completed' }))).toHaveLength(40)
  await expect.poll(() => sink.heard).toEqual(range(1, 120))
  expect(ran.sort((a, b) => a - b)).toEqual(range(1, 40))
})
