import { mkdtemp, rm, writeFile } from 'node:fs/promises'
import { tmpdir } from 'node:os'
import { join } from 'node:path'
import { ensureProgram } from './programs.ts'
import { freePort, type ServerProcess, startServer } from './server-process.ts'

export interface NatsOptions {
  /** The text of a configuration, or the path of a `.conf` file. Any address and port in it are ignored. */
  config?: string
  port?: number
  args?: string[]
}

export interface NatsServer {
  url: string
  port: number
  readonly pid: number
  /** Sends SIGKILL by default. Resolves once the server has gone, or at once for SIGSTOP, SIGCONT and SIGHUP. */
  kill(signal?: NodeJS.Signals): Promise<void>
  /** Kills the server if it is still running, and starts it again on the same port. */
  restart(): Promise<void>
  stop(): Promise<void>
}

/** A nats-server on loopback that is ready for clients. */
export async function startNats({ config, port: wanted, args = [] }: NatsOptions = {}): Promise<NatsServer> {
  const program = ensureProgram('nats-server')
  const port = wanted ?? (await freePort())
  const folder = await mkdtemp(join(tmpdir(), 'heart-nats-'))
  const removeFolder = (): Promise<void> => rm(folder, { recursive: true, force: true })
  const isPath = config?.endsWith('.conf')
  const file = config && isPath ? config : join(folder, 'nats.conf')
  if (config && !isPath) await writeFile(file, config)
  const launch = (): Promise<ServerProcess> =>
    startServer(program, [...(config ? ['-c', file] : []), '-a', '127.0.0.1', '-p', String(port), ...args], {
      ready: /Server is ready/,
      lastSignal: 'SIGKILL',
    })

  let server = await launch().catch(async (error: unknown) => {
    await removeFolder()
    throw error
  })
  return {
    url: `nats://127.0.0.1:${port}`,
    port,
    get pid() {
      return server.pid
    },
    kill: (signal = 'SIGKILL') => server.kill(signal),
    async restart() {
      await server.kill('SIGKILL')
      server = await launch()
    },
    async stop() {
      await server.kill('SIGKILL')
      await removeFolder()
    },
  }
}
