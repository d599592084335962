import { setTimeout as sleep } from 'node:timers/promises'
import { z } from 'zod'
import { defineJob, JobDispatcher, PostgresStore, SqliteStore } from '../../dist/index.js'
import { answerCalls, processOptions } from './calls.ts'
import { resultOfStep, type StepLoad, timeRuns } from './step-load.ts'
import { preciseClock } from './timing.ts'

export interface DurableOptions {
  /** The NATS server of a Heart. Without one, the Heart is embedded on `store`. */
  url?: string
  store: string
  concurrency: number
}

const IN_FLIGHT = 1000
const PATIENCE = 120_000

const { url, store, concurrency } = processOptions<DurableOptions>()
const now = preciseClock()
let stepsRun = 0
/** For each message, the ms from the call of `send` to the line after `receive`. */
let delays: number[] = []

const stepping = defineJob({
  name: 'stepping',
  input: z.number(),
  output: z.number(),
  async run({ input, step }) {
    const results = []
    for (let index = 0; index < input; index++) {
      const work = (): object => {
        stepsRun++
        return resultOfStep(index)
      }
      results.push(await step('work', work))
    }
    return results.length
  },
})

const approval = defineJob({
  name: 'approval',
  async run({ step, receive }) {
    await step('plan', () => resultOfStep(0))
    const message = await receive<number>('go', { timeout: '30d' })
    if (message) delays.push(now() - message.data)
  },
})

const embedded = (): SqliteStore | PostgresStore =>
  store.startsWith('postgres://') ? new PostgresStore(store) : new SqliteStore(store)
const where = url ? { nats: url } : { heart: { store: embedded() } }
const dispatcher = new JobDispatcher({ app: 'durable', jobs: [stepping, approval], concurrency, ...where })
await dispatcher.start()

async function until(what: string, isSo: () => boolean | Promise<boolean>, pause: number): Promise<void> {
  for (const deadline = Date.now() + PATIENCE; !(await isSo()); await sleep(pause))
    if (Date.now() > deadline) throw new Error(`Gave up waiting until ${what}.`)
}

/** Enqueues approvals, and resolves once they wait. */
async function leaveWaiting(count: number, onId: (id: string) => void): Promise<void> {
  for (let left = count; left > 0; left -= IN_FLIGHT) {
    const users = Array.from({ length: Math.min(left, IN_FLIGHT) }, (_, index) => `user${index}`)
    const ids = await Promise.all(users.map((userId) => approval.enqueue(undefined, { userId })))
    for (const id of ids) onId(id)
    const isWaiting = async (id: string): Promise<boolean> => Boolean((await dispatcher.getRun(id))?.waiting)
    // They start in about this order, so the last ones stand for all.
    for (const id of ids.slice(-20)) await until('a run waits', () => isWaiting(id), 20)
  }
}

/** An application whose jobs have steps and waits. It is its own worker. */
const methods = {
  timeRuns(load: StepLoad): Promise<number> {
    const runToEnd = async (): Promise<unknown> =>
      (await dispatcher.waitForRun(await stepping.enqueue(load.steps))).result
    return timeRuns(load, runToEnd, () => stepsRun)
  },

  leaveWaiting: (count: number): Promise<void> => leaveWaiting(count, () => {}),

  /** Lets runs wait, then sends each its message, evenly over `length` ms. Returns the delays. */
  async wake(count: number, length: number): Promise<number[]> {
    const ids: string[] = []
    await leaveWaiting(count, (id) => ids.push(id))
    delays = []
    const start = Date.now()
    const send = (id: string, index: number): Promise<unknown> =>
      sleep(start + (index * length) / count - Date.now()).then(() => dispatcher.send(id, 'go', now()))
    await Promise.all(ids.map(send))
    await until('every run has gone on', () => delays.length === count, 10)
    return delays
  },

  /** The live heap in MB. The process needs `--expose-gc`. */
  heap(): number {
    globalThis.gc?.()
    return process.memoryUsage().heapUsed / 1e6
  },

  close: (): Promise<void> => dispatcher.stop(),
}

export type DurableMethods = typeof methods
answerCalls(methods)
