// What calls with `tx` give back, against the drivers' own types. Only compiled, never run.

import type { Database } from 'better-sqlite3'
import type { BetterSQLite3Database } from 'drizzle-orm/better-sqlite3'
import type { NodePgDatabase } from 'drizzle-orm/node-postgres'
import {
  CancelHeartbeat,
  type CancelResult,
  defineJob,
  fromDrizzle,
  fromKysely,
  fromPrisma,
  JobDispatcher,
  PostgresStore,
  ScheduleHeartbeat,
  type ScheduleResult,
  SqliteStore,
} from 'heart-scheduler'
import type { Kysely } from 'kysely'
import type { Client, Pool, PoolClient } from 'pg'
import { expectTypeOf } from 'vitest'

declare const db: Database
declare const pool: Pool
declare const client: PoolClient | Client
type Queued = { outcome: 'queued' }

const job = defineJob({ name: 'job', run() {} })
const spec = { id: 'id', job, after: '1s' } as const
const dispatcher = new JobDispatcher({ database: db, heart: { store: new SqliteStore(db) } })
new JobDispatcher({ database: pool, heart: { store: new PostgresStore(pool) } })

expectTypeOf(dispatcher.enqueue(job)).toEqualTypeOf<Promise<string>>()
expectTypeOf(dispatcher.scheduleHeartbeat(spec, 'ann', { scope: {} })).toEqualTypeOf<Promise<ScheduleResult>>()
expectTypeOf(dispatcher.cancelHeartbeat('id')).toEqualTypeOf<Promise<CancelResult>>()

expectTypeOf(job.enqueue(undefined, { tx: db })).toEqualTypeOf<string>()
expectTypeOf(dispatcher.enqueue(job, undefined, { tx: db })).toEqualTypeOf<string>()
expectTypeOf(dispatcher.scheduleHeartbeat(spec, 'ann', { tx: db })).toEqualTypeOf<Queued>()
expectTypeOf(dispatcher.cancelHeartbeat('id', { tx: db })).toEqualTypeOf<Queued>()

expectTypeOf(job.enqueue(undefined, { tx: client })).toEqualTypeOf<Promise<string>>()
expectTypeOf(dispatcher.enqueue(job, undefined, { tx: client })).toEqualTypeOf<Promise<string>>()
expectTypeOf(dispatcher.scheduleHeartbeat(spec, 'ann', { tx: client })).toEqualTypeOf<Promise<Queued>>()
expectTypeOf(dispatcher.cancelHeartbeat('id', { tx: client })).toEqualTypeOf<Promise<Queued>>()

defineJob({
  name: 'orchestrator',
  run({ enqueue, publish }) {
    expectTypeOf(enqueue(job, undefined, { tx: db })).toEqualTypeOf<string>()
    expectTypeOf(publish(new ScheduleHeartbeat(spec), { tx: db })).toEqualTypeOf<Queued>()
    expectTypeOf(publish(new CancelHeartbeat('id'), { tx: client })).toEqualTypeOf<Promise<Queued>>()
  },
})

// Prisma's types are generated, so test/jobs/outbox/orms.test.ts checks them.
declare const drizzleOnSqlite: BetterSQLite3Database
declare const drizzleOnPostgres: NodePgDatabase
declare const kysely: Kysely<{ rooms: { name: string } }>

drizzleOnSqlite.transaction((tx) => {
  expectTypeOf(job.enqueue(undefined, { tx: fromDrizzle(tx) })).toEqualTypeOf<string>()
  expectTypeOf(dispatcher.cancelHeartbeat('id', { tx: fromDrizzle(tx) })).toEqualTypeOf<Queued>()
  // @ts-expect-error A transaction needs its adapter.
  job.enqueue(undefined, { tx })
})
drizzleOnPostgres.transaction(async (tx) => {
  expectTypeOf(job.enqueue(undefined, { tx: fromDrizzle(tx) })).toEqualTypeOf<Promise<string>>()
  // @ts-expect-error A transaction needs its adapter.
  job.enqueue(undefined, { tx })
  // @ts-expect-error This is another ORM's adapter.
  fromPrisma(tx)
})
kysely.transaction().execute(async (tx) => {
  expectTypeOf(job.enqueue(undefined, { tx: fromKysely(tx) })).toEqualTypeOf<Promise<string>>()
  expectTypeOf(dispatcher.cancelHeartbeat('id', { tx: fromKysely(tx) })).toEqualTypeOf<Promise<Queued>>()
})
fromKysely(await kysely.startTransaction().execute())

// @ts-expect-error The root object is no transaction.
fromDrizzle(drizzleOnSqlite)
// @ts-expect-error The root object is no transaction.
fromDrizzle(drizzleOnPostgres)
// @ts-expect-error The root object is no transaction.
fromKysely(kysely)
