import { setTimeout as sleep } from 'node:timers/promises'
import Database from 'better-sqlite3'
import pg from 'pg'
import { JobDispatcher } from '../../dist/index.js'
import { answerCalls, processOptions } from './calls.ts'
import { jobThatCalls } from './heart-adapter.ts'
import { quantile } from './timing.ts'
import { type Input, itemOf } from './workload.ts'

const TIMEOUT = 30_000

const { url, path, concurrency } = processOptions<{ url: string; path: string; concurrency: number }>()
const database = path.startsWith('postgres://') ? new pg.Pool({ connectionString: path }) : new Database(path)
if (!(database instanceof pg.Pool)) database.exec('PRAGMA journal_mode = WAL; PRAGMA synchronous = FULL')

let onRun = (_input: Input): void => {}
const job = jobThatCalls((input) => onRun(input))
const dispatcher = new JobDispatcher({ app: 'bench', jobs: [job], nats: url, database, concurrency })
await dispatcher.start()

/** Returns the time just before the commit, not after it: the run may start before the commit's reply is read. */
async function enqueueInTransaction(input: Input): Promise<number> {
  if (!(database instanceof pg.Pool)) {
    return database.transaction(() => {
      dispatcher.enqueue(job, input, { tx: database })
      return performance.now()
    })()
  }
  const tx = await database.connect()
  await tx.query('BEGIN')
  await dispatcher.enqueue(job, input, { tx })
  const committing = performance.now()
  await tx.query('COMMIT').finally(() => tx.release())
  return committing
}

const methods = {
  /** Returns the p99 delay from a commit to the start of its run, in ms. */
  async commitAndRun(count: number): Promise<number> {
    const delays: number[] = []
    for (let index = 0; index < count; index++) {
      const started = new Promise<number>((resolve, reject) => {
        onRun = (input) => input.index === index && resolve(performance.now())
        setTimeout(reject, TIMEOUT, new Error('An outbox row was committed, and its run never started.'))
      })
      const { input } = itemOf({ count, kind: 'once', due: Date.now(), over: 0 }, index, index)
      const committing = await enqueueInTransaction(input)
      delays.push((await started) - committing)
      // The pauses vary, so that the commits do not line up with a polling interval.
      await sleep(1 + ((index * 7) % 13))
    }
    return quantile(delays, 0.99)
  },
  async close(): Promise<void> {
    await dispatcher.stop()
    await (database instanceof pg.Pool ? database.end() : database.close())
  },
}

export type OutboxMethods = typeof methods
answerCalls(methods)
