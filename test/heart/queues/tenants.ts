import { expect, onTestFinished } from 'vitest'
import type { Responder } from '../../../events/bus/bus.ts'
import { type DispatcherOptions, defineJob, type HeartOptions } from '../../../index.ts'
import { gate } from '../../support/gate.ts'
import { auditQueues } from '../../support/queue-audit.ts'
import { times } from '../../support/scene.ts'
import { type Setting, World } from '../../support/world.ts'

export const inMemory: Setting = { bus: 'embedded', store: 'memory' }

/** `runsOf('ann', 2)` is `['ann1', 'ann2']`. */
export function runsOf(user: string, count: number): string[] {
  return times(count, (index) => `${user}${index + 1}`)
}

export function userOf(label: string): string {
  return label.replace(/\d+$/, '')
}

/**
 * A world at 10:00 whose runs are known by labels such as `ann1`. The label is the run's input, and names its user.
 * A job without a `run` of its own executes until the test ends it. The queues are audited when the test finishes.
 */
export async function tenants(setting: Setting = inMemory, options: HeartOptions = {}) {
  return tenantsIn(await World.create(setting, { now: '10:00' }), options)
}

/** The same in a world that exists already. */
export async function tenantsIn(world: World, options: HeartOptions) {
  const began = world.clock.now()
  const jobs = new Map()
  const ids = new Map<string, string>()
  const held = new Map<string, () => void>()
  const executing = new Set<{ label: string; job: string }>()
  /** Every execution so far. `at` is in ms since the start, and `beside` is what was executing then, itself included. */
  const starts: { label: string; job: string; at: number; beside: { label: string; job: string }[] }[] = []
  const hearts = []
  let described: Promise<unknown> | undefined

  // The embedded bus would give every request to the first Heart, so each Heart's responder is noted for `worker`.
  const responders: Responder[] = []
  const serve = world.localBus.serve.bind(world.localBus)
  world.localBus.serve = (prefix, responder) => {
    responders[hearts.length] = responder
    return serve(prefix, responder)
  }

  async function addHeart() {
    hearts.push(await world.heart(options))
    return hearts.at(-1)
  }

  /** Waits until the test ends the run with this label. */
  function hold(label: string): Promise<void> {
    const { open, opened } = gate()
    held.set(label, open)
    return opened
  }

  async function end(...labels: string[]): Promise<void> {
    for (const label of labels) {
      if (!held.has(label)) throw new Error(`The run ${label} is not executing.`)
      held.get(label)()
      held.delete(label)
    }
    await world.settle()
  }

  const heart = await addHeart()
  const operator = await world.dispatcher()
  onTestFinished(async () => expect(await auditQueues(options.store ?? world.store)).toEqual([]))

  return {
    world,
    heart,
    operator,
    starts,
    responders,
    addHeart,
    hold,
    end,

    /** Defines a job, or defines it anew for the workers that start from now on. */
    job(name: string, { run = ({ input }) => hold(input), ...traits } = {}) {
      const job = defineJob({
        name,
        ...traits,
        async run(context) {
          const execution = { label: context.input?.label ?? context.input, job: name }
          executing.add(execution)
          starts.push({ ...execution, at: world.clock.now() - began, beside: [...executing] })
          try {
            await run(context)
          } finally {
            executing.delete(execution)
          }
        },
      })
      jobs.set(name, job)
      described = undefined
      return job
    },

    /** Starts a worker of all the jobs. `via` is the number of its Heart, except that NATS picks one for each request. */
    async worker({ via, ...workerOptions }: DispatcherOptions & { via?: number } = {}) {
      const worker = world.idleDispatcher({ jobs: [...jobs.values()], ...workerOptions })
      if (via !== undefined && !world.nats) worker.wiring.intercept = (subject, body) => responders[via](subject, body)
      described ??= Promise.resolve()
      await world.finish(worker.start())
      await world.settle()
      return worker
    },

    /** Enqueues runs in this order, and lets those start that can. */
    async enqueue(job: string, labels: string | string[], runOptions = {}): Promise<void> {
      described ??= world.dispatcher({ jobs: [...jobs.values()], worker: false })
      await described
      const enqueue = async (label: string) =>
        ids.set(label, await operator.enqueue(job, label, { userId: userOf(label), ...runOptions }))
      await Promise.all([labels].flat().map(enqueue))
      await world.settle()
    },

    /** Ends runs one at a time, oldest first, until this many have ended or none is left. */
    async endInTurn(count = Number.POSITIVE_INFINITY): Promise<void> {
      for (let ended = 0; ended < count && held.size; ended++) await end(held.keys().next().value)
    },

    async restartHeart(): Promise<void> {
      hearts.at(-1).wiring.crash()
      await world.settle()
      await addHeart()
    },

    idOf: (label: string) => ids.get(label),
    getRun: (label: string) => operator.getRun(ids.get(label)),
    started: () => starts.map(({ label }) => label),
    /** Each start as `ann1 at 500`. */
    timeline: () => starts.map(({ label, at }) => `${label} at ${at}`),
    executing: () => [...executing].map(({ label }) => label).sort(),

    async statusOf(job: string) {
      return (await operator.service.client.call('admin.status', {})).jobs.find(({ name }) => name === job)
    },
  }
}
