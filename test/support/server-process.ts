import { execFileSync, type SpawnOptions, spawn } from 'node:child_process'
import { randomInt } from 'node:crypto'
import { createSocket } from 'node:dgram'
import { once } from 'node:events'
import { createServer } from 'node:net'

export interface ServerProcess {
  pid: number
  /** Sends the signal and waits for the server to exit, except after SIGSTOP, SIGCONT and SIGHUP. */
  kill(signal: NodeJS.Signals): Promise<void>
}

const NON_FATAL_SIGNALS = ['SIGSTOP', 'SIGCONT', 'SIGHUP']

const running = new Set<() => void>()
process.on('exit', () => {
  for (const end of running) end()
})

/** Starts a server, and resolves once it prints `ready`. If this process exits first, the server gets `lastSignal`. */
export async function startServer(
  program: string,
  args: string[],
  { ready, lastSignal, ...options }: SpawnOptions & { ready: RegExp; lastSignal: NodeJS.Signals },
): Promise<ServerProcess> {
  const child = spawn(program, args, { ...options, stdio: ['ignore', 'ignore', 'pipe'] })
  const end = (): void => void child.kill(lastSignal)
  running.add(end)
  const exited = new Promise((resolve) => child.once('exit', resolve)).then(() => running.delete(end))
  let output = ''
  await new Promise<void>((resolve, reject) => {
    const read = (text: string): void => {
      output += text
      if (!ready.test(output)) return
      child.stderr?.off('data', read).resume()
      resolve()
    }
    child.stderr?.setEncoding('utf8').on('data', read)
    child.once('error', reject)
    child.once('close', () => reject(new Error(`${program} ended before it was ready:\n${output}`)))
  })
  return {
    pid: child.pid as number,
    async kill(signal) {
      child.kill(signal)
      if (NON_FATAL_SIGNALS.includes(signal)) return
      child.kill('SIGCONT')
      await exited
    },
  }
}

/** PostgreSQL and PgBouncer refuse to run as root, so root runs them as the user `nobody`. */
export function unprivileged(): { uid: number; gid: number } | undefined {
  if (process.getuid?.() !== 0) return undefined
  const id = (flag: string): number => Number(execFileSync('id', [flag, 'nobody'], { encoding: 'utf8' }))
  return { uid: id('-u'), gid: id('-g') }
}

/** Below the ports that Linux and macOS hand out by themselves, which start at 32768 and 49152. */
const PORTS = { from: 20_000, to: 32_000 }
const PORT_ATTEMPTS = 100

/**
 * A free TCP port on loopback that no other test gets until this process exits.
 * A test can therefore restart a server on it, or rely on nothing listening there, while other files run.
 */
export async function freePort(): Promise<number> {
  let cause: unknown
  for (let attempt = 0; attempt < PORT_ATTEMPTS; attempt++) {
    const port = randomInt(PORTS.from, PORTS.to)
    try {
      await reserve(port)
      return port
    } catch (error) {
      cause = error
    }
  }
  throw new Error(`Found no free port between ${PORTS.from} and ${PORTS.to} on 127.0.0.1.`, { cause })
}

/** Holding the UDP port of the same number acts as a lock between processes, and leaves the TCP port free. */
async function reserve(port: number): Promise<void> {
  const lock = createSocket('udp4').unref()
  try {
    await once(lock.bind(port, '127.0.0.1'), 'listening')
    const probe = createServer().listen(port, '127.0.0.1')
    await once(probe, 'listening')
    await once(probe.close(), 'close')
  } catch (error) {
    lock.close()
    throw error
  }
}
