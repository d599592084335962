import Database from 'better-sqlite3'
import { expect, test } from 'vitest'
import { defineJob, ScheduleHeartbeat } from '../../../index.ts'
import { securedHeart } from './secured-heart.ts'

const later = (id: string) => ({ id, job: 'digest', after: '1h' }) as const
const rowsIn = (db) => db.prepare('SELECT role, heartbeat_id AS id, refusal FROM heart_outbox').all()

function planner(db) {
  return defineJob({
    name: 'plan',
    orchestrator: true,
    run: ({ publish }) => db.transaction(() => publish(new ScheduleHeartbeat(later('from-run')), { tx: db }))(),
  })
}

test("a worker relays a run's row, and leaves an earlier row from outside for an operator", async () => {
  const { dispatcherAs } = await securedHeart()
  const db = new Database(':memory:')
  const worker = await dispatcherAs('worker', { app: 'app', jobs: [planner(db)], database: db })
  const operator = await dispatcherAs('operator')

  worker.scheduleHeartbeat(later('from-outside'), 'bob', { tx: db })
  await operator.enqueue('plan', undefined, { userId: 'ann', scope: { tenant: 'acme' } })

  await expect.poll(() => operator.getHeartbeat('from-run')).toMatchObject({ userId: 'ann', scope: { tenant: 'acme' } })
  await expect.poll(() => rowsIn(db)).toEqual([{ role: 'admin', id: 'from-outside', refusal: null }])
  expect(await operator.getHeartbeat('from-outside')).toBeUndefined()

  await dispatcherAs('operator', { database: db })
  await expect.poll(() => operator.getHeartbeat('from-outside')).toMatchObject({ userId: 'bob' })
  await expect.poll(() => rowsIn(db)).toEqual([])
})

test("an operator relays a row from outside, and leaves a run's earlier row for a worker", async () => {
  const { dispatcherAs } = await securedHeart()
  const db = new Database(':memory:')
  const web = await dispatcherAs('operator', { database: db })
  // This worker's own outbox is elsewhere, so its row is left as a worker that died after its commit would leave it.
  const elsewhere = new Database(':memory:')
  elsewhere.exec('CREATE TABLE written (role, heartbeat_id, body)')
  await dispatcherAs('worker', { app: 'app', jobs: [planner(elsewhere)], database: elsewhere })
  elsewhere.exec(`CREATE TRIGGER divert BEFORE INSERT ON heart_outbox BEGIN
    INSERT INTO written VALUES (new.role, new.heartbeat_id, new.body); SELECT RAISE(IGNORE); END`)
  const runId = await web.enqueue('plan', undefined, { userId: 'ann' })
  await expect.poll(() => web.getRun(runId)).toMatchObject({ state: 'completed' })
  const row = elsewhere.prepare('SELECT * FROM written').raw().get()
  db.prepare('INSERT INTO heart_outbox (role, heartbeat_id, body) VALUES (?, ?, ?)').run(row)

  web.scheduleHeartbeat(later('from-outside'), 'bob', { tx: db })

  await expect.poll(() => web.getHeartbeat('from-outside')).toMatchObject({ userId: 'bob' })
  await expect.poll(() => rowsIn(db)).toEqual([{ role: 'work', id: 'from-run', refusal: null }])
  expect(await web.getHeartbeat('from-run')).toBeUndefined()

  await dispatcherAs('worker', { database: db })
  await expect.poll(() => web.getHeartbeat('from-run')).toMatchObject({ userId: 'ann' })
  await expect.poll(() => rowsIn(db)).toEqual([])
})
