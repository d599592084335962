import { setTimeout as sleep } from 'node:timers/promises'
import { defineJob, HeartError, type Job, JobDispatcher } from '../../dist/index.js'
import type { Limits } from './adapter.ts'
import { answerCalls, processOptions } from './calls.ts'
import { preciseClock } from './timing.ts'
import { type Batch, type Item, itemOf } from './workload.ts'

export interface JobPlan extends Limits {
  name: string
  /** How long the handler takes, in ms. By default it returns at once, as it always does for a newcomer's run. */
  takes?: number | 'until stopped'
}

export interface ApplicationOptions {
  url: string
  jobs: JobPlan[]
  /** Makes this many jobs of each plan, named `name-0`, `name-1` and so on. */
  copies?: number
}

/** When a run was due, and when its handler's first line ran. */
export interface Start {
  due: number
  at: number
}

const IN_FLIGHT = 2000
const NEWCOMER = 'newcomer'

const { url, jobs: plans, copies } = processOptions<ApplicationOptions>()
const now = preciseClock()
const awaitedNewcomers = new Map<string, (at: number) => void>()
const heldHandlers: (() => void)[] = []
const workers: JobDispatcher[] = []
let starts: Start[] = []
let newcomers = 0

function jobOf({ takes, ...traits }: JobPlan): Job {
  return defineJob({
    ...traits,
    run({ userId, scheduledFor }) {
      const at = now()
      if (userId.startsWith(NEWCOMER)) return awaitedNewcomers.get(userId)?.(at)
      starts.push({ due: scheduledFor.getTime(), at })
      if (takes === 'until stopped') return new Promise<void>((resolve) => heldHandlers.push(resolve))
      return takes && sleep(takes)
    },
  })
}

function copiesOf(plan: JobPlan): JobPlan[] {
  return copies ? Array.from({ length: copies }, (_, index) => ({ ...plan, name: `${plan.name}-${index}` })) : [plan]
}

async function sendAll(batch: Batch, send: (item: Item) => Promise<unknown>): Promise<void> {
  let next = 0
  async function keepSending(): Promise<void> {
    for (let index = next++; index < batch.count; index = next++) await send(itemOf(batch, index, index))
  }
  await Promise.all(Array.from({ length: Math.min(IN_FLIGHT, batch.count) }, keepSending))
}

const jobs = plans.flatMap(copiesOf).map(jobOf)
const producer = new JobDispatcher({ app: 'bench', jobs, nats: url, worker: false })
await producer.start()

/** An application with jobs of a scenario's choosing. It sends work at any time, and runs it while it has workers. */
const methods = {
  /** Starts workers, each with its own connection. They serve the jobs that are named in `only`, or else all. */
  async startWorkers(count: number, concurrency: number, only?: string[]): Promise<void> {
    const served = jobs.filter(({ name }) => only?.includes(name) ?? true)
    for (let started = 0; started < count; started++) {
      const worker = new JobDispatcher({ app: 'bench', jobs: served, nats: url, concurrency })
      workers.push(worker)
      await worker.start()
    }
  },

  async stopWorkers(): Promise<void> {
    const stopping = workers.splice(0).map((worker) => worker.stop())
    for (const release of heldHandlers.splice(0)) release()
    await Promise.all(stopping)
  },

  /** Enqueues runs, dealt out in turn to `users`: that many users, or the one with that id. */
  enqueue(job: string, count: number, users: number | string, due?: number): Promise<void> {
    const [userCount, onlyUser] = typeof users === 'number' ? [users] : [1, users]
    const batch: Batch = { count, kind: 'once', users: userCount, due: due ?? Date.now(), over: 0 }
    const runAt = due === undefined ? undefined : new Date(due)
    return sendAll(batch, ({ input }) => producer.enqueue(job, input, { userId: onlyUser ?? input.userId, runAt }))
  },

  /** Schedules a batch of one-shots. */
  schedule(job: string, batch: Batch): Promise<void> {
    return sendAll(batch, ({ id, input }) =>
      producer.scheduleHeartbeat({ id, job, input, runAt: new Date(input.due) }, input.userId),
    )
  },

  /**
   * Enqueues one run for a user who has had none. Returns the ms from the call until a worker of this process starts
   * the run, or nothing if none has within `patience` ms.
   */
  async timeToStart(job: string, patience: number): Promise<number | undefined> {
    const userId = `${NEWCOMER}${newcomers++}`
    let timer: NodeJS.Timeout | undefined
    const started = new Promise<number | undefined>((resolve) => {
      awaitedNewcomers.set(userId, resolve)
      timer = setTimeout(() => resolve(undefined), patience)
    })
    const sent = now()
    const [at] = await Promise.all([started, producer.enqueue(job, {}, { userId })])
    clearTimeout(timer)
    awaitedNewcomers.delete(userId)
    return at === undefined ? undefined : at - sent
  },

  /** Returns false if the call gave up waiting for the Heart's answer. */
  async removeUser(userId: string): Promise<boolean> {
    try {
      await producer.removeUser(userId)
      return true
    } catch (error) {
      if (error instanceof HeartError && error.code === 'HEART_UNAVAILABLE') return false
      throw error
    }
  },

  /** Waits until `count` starts have been recorded, or else until `deadline`. Returns whether they have been. */
  async haveStarted(count: number, deadline: number): Promise<boolean> {
    while (starts.length < count && Date.now() < deadline) await sleep(10)
    return starts.length >= count
  },

  /** Waits until `count` starts have been recorded, and throws if that takes over `patience` ms. */
  async waitForStarts(count: number, patience: number): Promise<void> {
    if (!(await methods.haveStarted(count, Date.now() + patience)))
      throw new Error(`Only ${starts.length} of ${count} runs started.`)
  },

  /** Returns the starts that have been recorded, and forgets them. Newcomers' starts are not recorded. */
  takeStarts(): Start[] {
    const taken = starts
    starts = []
    return taken
  },

  async close(): Promise<void> {
    await methods.stopWorkers()
    await producer.stop()
  },
}

export type ApplicationMethods = typeof methods
answerCalls(methods)
