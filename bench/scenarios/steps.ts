import { setTimeout as sleep } from 'node:timers/promises'
import { SECOND } from '../../events/contract/time.ts'
import { type HeartContender, heart, peer } from '../contenders.ts'
import { type Figure, medianOf, ratio } from '../figures.ts'
import { BATCH, burst, STEADY_RATE, steadyLateness } from '../measures.ts'
import type { StepMethods } from '../processes/dbos.ts'
import type { DurableMethods } from '../processes/durable.ts'
import { quantile } from '../processes/timing.ts'
import type { Remote } from '../remote.ts'
import { usageOf } from '../servers.ts'
import type { Stage } from '../stage.ts'
import { durable } from './groups.ts'

/** DBOS is measured with each of these sizes of its connection pool, and its best counts. */
const DBOS_POOL_SIZES = [10, 30, 90]

/** Starts the application with steps, as a worker of this contender's Heart, or with a Heart embedded on this store. */
function application(stage: Stage, on: HeartContender | string): Promise<Remote<DurableMethods>> {
  const { url, store } = typeof on === 'string' ? { url: undefined, store: on } : on.serveOptions
  const nodeArgs = ['--expose-gc', ...stage.profiling('durable')]
  return stage.process('durable', { url, store, concurrency: stage.settings.concurrency }, { nodeArgs })
}

export const steps = durable({
  name: 'steps',
  title: 'Steps a second, in 200 runs at once of 10 steps each',
  async run(stage, newStore) {
    const load = { runs: stage.scaled(2000), atOnce: 200, steps: 10 }
    const store = await newStore()
    const own = {
      'Heart, embedded': await application(stage, store),
      'Heart, over NATS': await application(stage, await heart(stage, { store: await newStore() })),
    }
    const peers: Remote<StepMethods>[] = []
    for (const poolSize of store.startsWith('postgres://') ? DBOS_POOL_SIZES : [])
      peers.push(
        ...(await peer(stage, async () => stage.process<StepMethods>('dbos', { url: await newStore(), poolSize }))),
      )
    const rates = await stage.rounds<Remote<StepMethods>, number>(
      [...Object.values(own), ...peers],
      async (entrant) => (load.runs * load.steps * SECOND) / (await entrant.call('timeRuns', load)),
    )
    const figures = Object.entries(own).map(([label, entrant]) => medianOf(label, rates(entrant), '/s'))
    const [dbos] = peers.map((entrant) => medianOf('DBOS', rates(entrant), '/s')).sort((a, b) => b.value - a.value)
    if (!dbos) return figures
    return [...figures, dbos, ...figures.map((figure) => ratio(`${figure.label} ÷ DBOS`, figure, dbos, { atLeast: 2 }))]
  },
})

export const wake = durable({
  name: 'wake',
  title: "From `send` to the run's next line, p99 at 200 a second",
  async run(stage, newStore) {
    const contender = await heart(stage, { store: await newStore() })
    const worker = await application(stage, contender)
    const length = stage.scaled(5 * SECOND)
    const sent = async (): Promise<number> =>
      quantile(await worker.call('wake', Math.ceil((length * STEADY_RATE) / SECOND), length), 0.99)
    const plain = async (isWarmUp: boolean): Promise<number> => (await steadyLateness(stage, contender, isWarmUp)).p99
    const delays = await stage.rounds([sent, plain], (measure, isWarmUp) => measure(isWarmUp))
    const own = medianOf('After a message', delays(sent), 'ms')
    const other = medianOf('Lateness of a plain run', delays(plain), 'ms')
    return [own, other, ratio('Message ÷ plain', own, other, { atMost: 2 })]
  },
})

export const waiting = durable({
  name: 'waiting',
  title: '100,000 runs waiting in `receive`',
  async run(stage, newStore) {
    const full = await heart(stage, { name: 'Waiting', store: await newStore() })
    const worker = await application(stage, full)
    await worker.call('leaveWaiting', stage.scaled(4000))
    const heapBefore = await worker.call('heap')
    await worker.call('leaveWaiting', stage.scaled(96_000))
    const idle = await idleUsage(stage, full)
    const growth = (await worker.call('heap')) - heapBefore

    const empty = await heart(stage, { name: 'Empty', store: await newStore() })
    // An idle worker of other jobs slows a burst by itself, so both Hearts have one.
    await application(stage, empty)
    const rates = await stage.rounds(
      [full, empty],
      async (contender) => (await burst(contender, stage.scaled(BATCH))).runRate,
    )
    const [own, other] = [
      medianOf('Burst beside them', rates(full), '/s'),
      medianOf('Burst, empty store', rates(empty), '/s'),
    ]
    return [
      { label: "Growth of the worker's heap", value: growth, unit: 'MB', target: { atMost: 1 } },
      ...idle,
      own,
      other,
      ratio('Burst, beside them ÷ empty', own, other, { atLeast: 0.9 }),
    ]
  },
})

async function idleUsage(stage: Stage, { server }: HeartContender): Promise<Figure[]> {
  // Long enough for V8 to collect the garbage of what came before, which it does after about ten seconds.
  await sleep(stage.scaled(25 * SECOND))
  const length = stage.scaled(20 * SECOND)
  const before = await usageOf(server)
  await sleep(length)
  const { memory, cpuTime } = await usageOf(server)
  return [
    { label: "The Heart's resident memory", value: memory, unit: 'MB', target: { atMost: 150 } },
    { label: "The Heart's CPU", value: (100 * (cpuTime - before.cpuTime)) / length, unit: '%', target: { atMost: 1 } },
  ]
}

export const longRun = durable({
  name: 'long-run',
  title: 'One run of 1,000 steps, against one of 100',
  async run(stage, newStore) {
    const worker = await application(stage, await heart(stage, { store: await newStore() }))
    const times = await stage.rounds([1000, 100], (count) =>
      worker.call('timeRuns', { runs: 1, atOnce: 1, steps: count }),
    )
    const [long, short] = [medianOf('1,000 steps', times(1000), 'ms'), medianOf('100 steps', times(100), 'ms')]
    return [long, short, ratio('1,000 ÷ 100', long, short, { atMost: 12 })]
  },
})
