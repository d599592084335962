import { type SpawnOptions, spawn } from 'node:child_process'
import { once } from 'node:events'
import { type AddressInfo, createServer } from 'node:net'

export interface ServerProcess {
  pid: number
  /** What the server printed until it was ready. */
  output: string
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
    output,
    async kill(signal) {
      child.kill(signal)
      if (NON_FATAL_SIGNALS.includes(signal)) return
      child.kill('SIGCONT')
      await exited
    },
  }
}

/** A loopback port that was free a moment ago. */
export async function freePort(): Promise<number> {
  const server = createServer().listen(0, '127.0.0.1')
  await once(server, 'listening')
  const { port } = server.address() as AddressInfo
  await once(server.close(), 'close')
  return port
}
