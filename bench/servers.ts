import { dirname } from 'node:path'
import { type HeartProcess, startHeart } from '../test/support/heart-process.ts'
import { ensureProgram } from '../test/support/programs.ts'
import { freePort, startServer } from '../test/support/server-process.ts'
import type { Stage } from './stage.ts'

const WARNING = 40

export interface ServeOptions {
  name: string
  url: string
  store: string
  /** More flags for `heart serve`. */
  flags?: string[]
}

/** Starts `heart serve` and waits until it is ready. The warnings that it logs are printed when the scenario ends. */
export async function serveHeart(stage: Stage, { name, url, store, flags = [] }: ServeOptions): Promise<HeartProcess> {
  const nodeArgs = stage.profiling(`${name} serve`)
  const heart = startHeart(['serve', '--nats', url, '--store', store, ...flags], { nodeArgs })
  stage.defer(async () => {
    await heart.stop()
    const warnings = heart.logs.filter(({ level }) => typeof level !== 'number' || level >= WARNING)
    for (const message of new Set(warnings.map(({ msg }) => msg))) console.error(`${name} logged: ${message}`)
  })
  await heart.ready
  return heart
}

/** Starts a Redis that syncs every write, with snapshots and log rewrites turned off, and returns its URL. */
export async function startRedis(stage: Stage): Promise<string> {
  const port = await freePort()
  const settings = {
    bind: '127.0.0.1',
    port,
    dir: dirname(stage.file('redis')),
    appendonly: 'yes',
    appendfsync: 'always',
    hz: 500,
    save: '',
    'auto-aof-rewrite-percentage': 0,
    'maxmemory-policy': 'noeviction',
  }
  const flags = Object.entries(settings).flatMap(([key, value]) => [`--${key}`, String(value)])
  // Redis logs to standard output, and `startServer` reads standard error.
  const server = await startServer('sh', ['-c', 'exec "$0" "$@" >&2', ensureProgram('redis-server'), ...flags], {
    ready: /Ready to accept connections/,
    lastSignal: 'SIGKILL',
  })
  stage.defer(() => server.kill('SIGKILL'))
  return `redis://127.0.0.1:${port}`
}

/** A process's resident memory in MB, and the processor time that it has used in ms. */
export async function usageOf({ pid }: HeartProcess): Promise<{ memory: number; cpuTime: number }> {
  // Imported late, because pidusage may not be installed until `setUp` has run.
  const { default: pidusage } = await import('pidusage')
  const { memory, ctime } = await pidusage(pid)
  pidusage.clear()
  return { memory: memory / 1e6, cpuTime: ctime }
}
