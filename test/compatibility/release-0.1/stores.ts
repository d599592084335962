import assert from 'node:assert/strict'
import { join } from 'node:path'
import {
  defineJob,
  type HeartbeatStore,
  JobDispatcher,
  MemoryStore,
  PostgresStore,
  type Query,
  type Row,
  SqliteStore,
  type StoreHost,
  type TableName,
  type Transaction,
  type TransactionMode,
  tables,
} from 'heart-scheduler'
import { storeConformance } from 'heart-scheduler/testing'
import pg from 'pg'
import { pino } from 'pino'

// This compiles only while the tables are exactly those of the release.
const reads: Record<TableName, number> = {
  heartbeats: 0,
  runs: 0,
  events: 0,
  jobs: 0,
  workers: 0,
  workflows: 0,
  receipts: 0,
  notes: 0,
}

/** Has only the members that the release asks of a store and of a transaction. */
class CountingStore implements HeartbeatStore {
  readonly durable = false
  readonly #inner = new MemoryStore()

  open({ logger, wake }: StoreHost): Promise<void> {
    return this.#inner.open({ logger, wake })
  }

  close(): Promise<void> {
    return this.#inner.close()
  }

  transact<T>(mode: TransactionMode, work: (transaction: Transaction) => T | Promise<T>): Promise<T> {
    return this.#inner.transact(mode, (inner) =>
      work({
        find({ table, match, order, limit, lock }: Query): Row[] | Promise<Row[]> {
          reads[table]++
          return inner.find({ table, match, order, limit, lock })
        },
        count: (query) => inner.count(query),
        insert: (table, rows) => inner.insert(table, rows),
        update: (table, columns, rows) => inner.update(table, columns, rows),
        remove: (table, ids) => inner.remove(table, ids),
        notify: () => inner.notify(),
      }),
    )
  }
}

/** Runs a job on the store, through the outbox if given a pool. */
async function runOn(store: HeartbeatStore, database?: pg.Pool): Promise<void> {
  let finish = (): void => {}
  const finished = new Promise<void>((resolve) => {
    finish = resolve
  })
  const job = defineJob({ name: 'work', run: () => finish() })
  await using dispatcher = new JobDispatcher({
    jobs: [job],
    heart: { store },
    database,
    logger: pino({ level: 'silent' }),
  })
  await dispatcher.start()
  if (database) {
    const tx = await database.connect()
    await tx.query('BEGIN')
    const queued: Promise<{ outcome: 'queued' }> = dispatcher.scheduleHeartbeat({ id: 'tx', job, after: '1d' }, 'ann', {
      tx,
    })
    assert.equal((await queued).outcome, 'queued')
    assert.equal((await dispatcher.cancelHeartbeat('tx', { tx })).outcome, 'queued')
    const id: Promise<string> = job.enqueue(undefined, { tx })
    await id
    await tx.query('COMMIT')
    tx.release()
  } else await job.enqueue()
  await finished
}

export async function useStores(folder: string, postgresUrl: string): Promise<void> {
  const checks: { name: string; run(): Promise<void> }[] = storeConformance(() => new CountingStore())
  for (const { run } of checks.slice(0, 3)) await run()
  await storeConformance(async () => new MemoryStore())[0]?.run()
  assert.deepEqual(Object.keys(tables), Object.keys(reads))
  assert.deepEqual(
    [tables.runs.columns.readyAt, tables.events.indexes],
    ['integer', [{ match: 'heartbeatId', order: 'id' }]],
  )

  const pool = new pg.Pool({ connectionString: postgresUrl })
  const sqlite = new SqliteStore(join(folder, 'heart.db'))
  const stores = [
    new CountingStore(),
    new MemoryStore(),
    new SqliteStore(':memory:'),
    sqlite,
    new PostgresStore(postgresUrl),
  ]
  assert.deepEqual(
    stores.map(({ durable }) => durable),
    [false, false, false, true, true],
  )
  for (const store of stores) await runOn(store)
  await runOn(new PostgresStore(pool), pool)
  await pool.end()

  await sqlite.backup(join(folder, 'copy.db'))
  const copy = new SqliteStore(join(folder, 'copy.db'))
  await copy.open({ logger: pino({ level: 'silent' }), wake() {} })
  const query: Query = {
    table: 'runs',
    match: { column: 'job', values: ['work'] },
    order: { column: 'position', from: 0, to: 9, descending: true },
    limit: 5,
    lock: 'wait',
  }
  assert.equal(await copy.transact('exclusive', (transaction) => transaction.count(query)), 1)
  await copy.close()
}
