import { mkdirSync } from 'node:fs'
import { join } from 'node:path'
import { fileURLToPath } from 'node:url'
import { pino } from 'pino'
import { PostgresStore, SqliteStore } from '../../index.ts'
import { type HeartProcess, startHeart } from '../support/heart-process.ts'
import { type NatsServer, startNats } from '../support/nats.ts'
import { type PostgresServer, startPostgres } from '../support/postgres.ts'
import { auditQueues } from '../support/queue-audit.ts'
import { freePort } from '../support/server-process.ts'
import { type SilentProxy, startProxy } from './silent-proxy.ts'

export const APP = 'chaos'
/** The workers' lease, in ms. */
export const LEASE = 1000
const JOBS = fileURLToPath(new URL('jobs.mjs', import.meta.url))

export interface Layout {
  store: 'sqlite' | 'postgres'
  hearts?: number
  natsNodes?: number
  /** The server to put behind a `SilentProxy`. All its clients then connect through the proxy. */
  proxied?: 'nats' | 'postgres'
  /** Whether the SQLite file is on a disk that may be filled. */
  smallDisk?: boolean
}

/** A Heart or worker process. It restarts only when a scenario says so, and an unexpected exit fails the round. */
export class HeartOrWorker {
  readonly #start: () => HeartProcess
  readonly #killed = new WeakSet<HeartProcess>()
  /** Every process that it has had. */
  readonly processes: HeartProcess[] = []
  process: HeartProcess

  constructor(args: string[], env: Record<string, string>) {
    this.#start = () => {
      const started = startHeart(args, { env })
      this.processes.push(started)
      void started.exited.then(({ code, signal }) => {
        if (!this.#killed.has(started)) throw new Error(`heart ${args[0]} ended by itself (${signal ?? code}).`)
      })
      return started
    }
    this.process = this.#start()
  }

  get pid(): number {
    return this.process.pid
  }

  kill(signal: NodeJS.Signals = 'SIGKILL'): Promise<void> {
    if (signal === 'SIGKILL') this.#killed.add(this.process)
    return this.process.kill(signal)
  }

  /** Sends SIGKILL, starts a new process, and resolves once the new process is ready. */
  async restart(): Promise<void> {
    await this.kill()
    this.process = this.#start()
    await this.process.ready
  }
}

/** The processes of one round, all on loopback and with their files in one folder. */
export class Fleet {
  readonly records: string
  readonly disk: string
  readonly nats: NatsServer[] = []
  readonly hearts: HeartOrWorker[] = []
  readonly workers: HeartOrWorker[] = []
  natsUrl = ''
  postgres: PostgresServer | undefined
  proxy: SilentProxy | undefined

  constructor(folder: string) {
    this.records = join(folder, 'records')
    this.disk = join(folder, 'disk')
  }

  async start({ store, hearts = 1, natsNodes = 1, proxied }: Layout): Promise<void> {
    for (const folder of [this.records, this.disk]) mkdirSync(folder, { recursive: true })
    if (store === 'postgres') this.postgres = await startPostgres()
    await this.#startNats(natsNodes)
    const urls = { nats: this.nats[0].url, postgres: this.postgres?.url }
    if (proxied) {
      this.proxy = await startProxy(urls[proxied])
      urls[proxied] = this.proxy.url
    }
    this.natsUrl = urls.nats
    const env = { CHAOS_RECORDS: this.records }
    const serve = ['serve', '--nats', urls.nats, '--store', urls.postgres ?? this.#sqliteFile]
    for (let index = 0; index < hearts; index++) this.hearts.push(new HeartOrWorker(serve, env))
    // In a NATS cluster, each process is given one node's URL and discovers the rest. The second worker is given a
    // different node from the Heart's.
    for (const nats of [urls.nats, this.nats[1]?.url ?? urls.nats])
      this.workers.push(new HeartOrWorker(['worker', JOBS, '--nats', nats, '--app', APP, '--lease', `${LEASE}ms`], env))
    await Promise.all([...this.hearts, ...this.workers].map(({ process }) => process.ready))
  }

  /** Describes each way in which the store's queues disagree with its runs. */
  async auditQueues(): Promise<string[]> {
    const store = this.postgres ? new PostgresStore(this.postgres.url) : new SqliteStore(this.#sqliteFile)
    await store.open({ logger: pino({ level: 'silent' }), wake() {} })
    return auditQueues(store).finally(() => store.close())
  }

  /** The times that a Heart found the queues damaged. It then rebuilds them, so the audit would see nothing. */
  repairs(): string[] {
    const logs = this.hearts.flatMap(({ processes }) => processes).flatMap((process) => process.logs)
    return logs
      .filter(({ msg }) => /queues are damaged/.test(String(msg)))
      .map((line) => JSON.stringify(line).slice(0, 500))
  }

  /** The last five warnings or errors that each Heart and worker logged, to help explain a failed round. */
  recentWarnings(): string[] {
    return [...this.hearts, ...this.workers].flatMap(({ process: { logs } }) =>
      logs
        .filter(({ level }) => !(Number(level) < 40))
        .slice(-5)
        .map((line) => JSON.stringify(line).slice(0, 500)),
    )
  }

  async stop(): Promise<void> {
    await Promise.all([...this.hearts, ...this.workers].map((member) => member.kill()))
    await Promise.all([...this.nats, this.postgres].map((server) => server?.stop()))
  }

  get #sqliteFile(): string {
    return join(this.disk, 'heart.db')
  }

  async #startNats(nodes: number): Promise<void> {
    const routes: string[] = []
    for (let node = 0; node < nodes; node++) routes.push(`nats://127.0.0.1:${await freePort()}`)
    for (const route of routes) {
      const cluster = ['--cluster_name', APP, '--cluster', route, '--routes', routes.join(',')]
      this.nats.push(await startNats({ args: nodes > 1 ? cluster : [] }))
    }
  }
}
