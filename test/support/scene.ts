import { expect } from 'vitest'
import { defineJob, type HeartOptions } from '../../index.ts'
import { type Setting, World } from './world.ts'

export const INFO = 30
export const WARN = 40
export const ERROR = 50

/** A world at 10:00 with one Heart, and jobs that record each of their executions in `calls`. */
export async function scene(
  setting: Setting,
  { now = '10:00', natsConfig, ...options }: HeartOptions & { now?: string; natsConfig?: string } = {},
) {
  const world = await World.create(setting, { now, natsConfig })
  const heart = await world.heart(options)
  const jobs = []
  const calls = []
  return {
    world,
    heart,
    calls,
    job(name: string, { run = (_context) => {}, ...traits } = {}) {
      const job = defineJob({
        name,
        ...traits,
        run(context) {
          calls.push({ ...context, signal: context.signal, job: name, at: new Date(world.clock.now()) })
          return run(context)
        },
      })
      jobs.push(job)
      return job
    },
    /** Starts a dispatcher, which by default runs every job defined so far. */
    start: (dispatcherOptions = {}) => world.dispatcher({ jobs, ...dispatcherOptions }),
    /** When each execution started, as `10:05`, `10:05:30` or `10:05:30.250`. */
    starts: (): string[] =>
      calls.map(({ at }) =>
        at
          .toISOString()
          .slice(11, -1)
          .replace(/(:00)?\.000$/, ''),
      ),
    logged: (level: number, text: string) => world.logs.filter((log) => log.level === level && log.msg.includes(text)),
  }
}

export function refusal(code: string, cause = '') {
  return expect.objectContaining({ name: 'HeartError', code, message: expect.stringContaining(cause) })
}

/** A promise's value, or its error. Use it in a handler, where a failed `expect` would fail only the run. */
export function outcomeOf(promise: Promise<unknown>): Promise<unknown> {
  return promise.catch((error) => error)
}

export async function all<Item>(items: AsyncIterable<Item>): Promise<Item[]> {
  const list: Item[] = []
  for await (const item of items) list.push(item)
  return list
}

export function times<Item>(count: number, make: (index: number) => Item): Item[] {
  return Array.from({ length: count }, (_, index) => make(index))
}

export function fail(): never {
  throw new Error('boom')
}

/** Changes a record's JSON directly in the store, without the Heart knowing. */
export function tamper(
  { store }: World,
  table: 'heartbeats' | 'runs',
  id: string,
  change: (json: string) => string,
  column = 'data',
) {
  return store.transact('write', (transaction) => {
    const write = ([row]) => transaction.update(table, [column], [{ ...row, [column]: change(row[column]) }])
    const rows = transaction.find({ table, match: { column: 'id', values: [id] } })
    return rows instanceof Promise ? rows.then(write) : write(rows)
  })
}
