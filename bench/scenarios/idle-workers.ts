import { setTimeout as sleep } from 'node:timers/promises'
import { MAX_JOBS } from '../../events/contract/limits.ts'
import { MINUTE, SECOND } from '../../events/contract/time.ts'
import { type Deployment, deploy } from '../deployment.ts'
import { type Figure, medianOf, ratio } from '../figures.ts'
import { JOB } from '../processes/workload.ts'
import { usageOf } from '../servers.ts'
import { sharing } from './groups.ts'

/** The system counts CPU time in ticks of this many ms. */
const TICK = 10

/** The CPU time that the Heart uses during `work`, in ms. It is at least one tick, so that it can be divided by. */
async function cpuTimeOf({ server }: Deployment, work: () => Promise<unknown>): Promise<number> {
  const before = await usageOf(server)
  await work()
  return Math.max(TICK, (await usageOf(server)).cpuTime - before.cpuTime)
}

/** Enqueues runs for `length` ms, each when the one before has started. Returns the CPU time for each, in ms. */
async function cpuPerEnqueue(deployment: Deployment, length: number): Promise<number> {
  let count = 0
  const cpuTime = await cpuTimeOf(deployment, async () => {
    for (const end = Date.now() + length; !count || Date.now() < end; count++) {
      const time = await deployment.application.call('timeToStart', `${JOB}-0`, MINUTE)
      if (time === undefined) throw new Error(`${deployment.name}: a run did not start, though every worker was idle.`)
    }
  })
  return cpuTime / count
}

export const idleWorkers = sharing({
  name: 'idle-workers',
  title: "The Heart's CPU with 50 idle workers and 2,000 jobs",
  async run(stage, newStore) {
    async function start(name: string, workers: number, copies: number): Promise<Deployment> {
      const deployment = await deploy(stage, { name, store: await newStore(), jobs: [{ name: JOB }], copies })
      await deployment.application.call('startWorkers', workers, stage.settings.concurrency)
      return deployment
    }
    const one = await start('One worker and job', 1, 1)
    const many = await start('Many', stage.scaled(50, 2), Math.min(MAX_JOBS, stage.scaled(2000, 2)))
    const costs = await stage.rounds([many, one], (each) => cpuPerEnqueue(each, stage.scaled(2 * SECOND, 200)))

    // Wait for V8 to collect the garbage of those rounds, which it does after about ten seconds.
    await sleep(stage.scaled(12 * SECOND))
    const length = stage.scaled(15 * SECOND, SECOND)
    async function idle(label: string, deployment: Deployment): Promise<Figure> {
      return { label, value: (100 * (await cpuTimeOf(deployment, () => sleep(length)))) / length, unit: '%' }
    }
    const [ownIdle, otherIdle] = await Promise.all([idle('Idle', many), idle('Idle, with one worker and one job', one)])
    const own = medianOf('One enqueue and its run', costs(many), 'ms')
    const other = medianOf('One enqueue and its run, with one worker and one job', costs(one), 'ms')
    const target = { atMost: 2 }
    return [
      own,
      other,
      ratio('One enqueue, many ÷ one', own, other, target),
      ownIdle,
      otherIdle,
      ratio('Idle, many ÷ one', ownIdle, otherIdle, target),
    ]
  },
})
