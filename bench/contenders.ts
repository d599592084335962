import type { HeartProcess } from '../test/support/heart-process.ts'
import { startNats } from '../test/support/nats.ts'
import { startPostgres } from '../test/support/postgres.ts'
import type { Address } from './processes/adapter.ts'
import type { ListenerMethods } from './processes/listener.ts'
import type { ProducerMethods } from './processes/producer.ts'
import type { WorkerMethods } from './processes/worker.ts'
import type { Remote, Runtime } from './remote.ts'
import { type Served, serveHeart, startRedis } from './servers.ts'
import { nodeForGraphile } from './setup.ts'
import type { Stage } from './stage.ts'

/** A queue that only takes schedules. */
export interface Scheduler {
  name: string
  producer: Remote<ProducerMethods>
  listener?: Remote<ListenerMethods>
  /** The serial number of its next item. */
  serial: number
}

/** A queue with its own servers, a producer and a worker, each in its own process. */
export interface Contender extends Scheduler {
  worker: Remote<WorkerMethods>
  /** How long one item last took to schedule, in ms. It sets the lead time before the next batch is due. */
  pace: number
}

export interface HeartContender extends Contender {
  served: Served
  server: HeartProcess
}

export interface HeartChoices extends Partial<Omit<Served, 'url'>> {
  /** Attaches one Stethoscope, in a process of its own. */
  listening?: boolean
  /** The worker's, in place of the benchmark's own setting. */
  concurrency?: number | undefined
  serial?: number
}

const FIRST_PACE = 0.2

export async function heart(stage: Stage, choices: HeartChoices = {}): Promise<HeartContender> {
  const { listening, concurrency, serial = 0, flags, store = stage.file('heart.db') } = choices
  const { name = listening ? 'Heart with a Stethoscope' : 'Heart' } = choices
  const { url } = stage.keep(await startNats())
  const served = { name, url, store, flags }
  const server = await serveHeart(stage, served)
  const runtime = (role: string): Runtime => ({ nodeArgs: stage.profiling(`${name} ${role}`) })
  const [contender, listener] = await Promise.all([
    connect(stage, name, { adapter: 'heart', url, store }, runtime, concurrency),
    listening ? stage.process<ListenerMethods>('listener', { url }, runtime('listener')) : undefined,
  ])
  return { ...contender, serial, served, server, listener }
}

export async function bullmq(stage: Stage): Promise<Contender> {
  return connect(stage, 'BullMQ', { adapter: 'bullmq', url: await startRedis(stage) }, () => ({}))
}

export async function graphileWorker(stage: Stage): Promise<Contender> {
  const node = nodeForGraphile()
  const { url } = stage.keep(await startPostgres())
  return connect(stage, 'graphile-worker', { adapter: 'graphile-worker', url }, () => ({ node }))
}

/** A queue that lives in its producer's process, on a SQLite file. */
export async function embedded(stage: Stage, name: string, adapter: 'heart' | 'plainjob'): Promise<Scheduler> {
  const nodeArgs = adapter === 'heart' ? stage.profiling(name) : []
  const address = { adapter, store: stage.file('queue.db') }
  return { name, serial: 0, producer: await stage.process('producer', address, { nodeArgs }) }
}

/** The peer, unless this run is of Heart alone. */
export async function peer<Peer>(stage: Stage, start: (stage: Stage) => Promise<Peer>): Promise<Peer[]> {
  return stage.settings.heartOnly ? [] : [await start(stage)]
}

async function connect(
  stage: Stage,
  name: string,
  where: Omit<Address, 'concurrency'>,
  runtime: (role: string) => Runtime,
  concurrency = stage.settings.concurrency,
): Promise<Contender> {
  const address: Address = { ...where, concurrency }
  const [producer, worker] = await Promise.all([
    stage.process<ProducerMethods>('producer', address, runtime('producer')),
    stage.process<WorkerMethods>('worker', address, runtime('worker')),
  ])
  return { name, producer, worker, serial: 0, pace: FIRST_PACE }
}
