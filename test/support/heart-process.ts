import { type ChildProcessWithoutNullStreams, spawn } from 'node:child_process'
import { createInterface } from 'node:readline'
import { text } from 'node:stream/consumers'
import { fileURLToPath } from 'node:url'
import { requireFullSuite } from './quick-suite.ts'

export const HEART_BIN = fileURLToPath(new URL('../../dist/cli/main.js', import.meta.url))

/** A line of output: its fields if it is a JSON object, and otherwise its text as `msg`. */
export type LogLine = { msg?: string } & Record<string, unknown>
/** Text that `msg` contains, a pattern that it matches, or a test of the whole line. */
export type LogMatch = string | RegExp | ((line: LogLine) => unknown)

export interface Exit {
  code: number | null
  signal: NodeJS.Signals | null
}

export interface ProcessOptions {
  env?: Record<string, string | undefined>
  nodeArgs?: string[]
  cwd?: string
}

export interface HeartProcess {
  pid: number
  /** Resolves once the process logs that it is ready, which needs the log level info. Rejects if it exits first. */
  ready: Promise<LogLine>
  /** Standard output and standard error so far. */
  logs: LogLine[]
  /** The first line that matches, past or future. Rejects if the process exits without one. */
  waitForLog(match: LogMatch): Promise<LogLine>
  exited: Promise<Exit>
  /** Sends SIGKILL by default. Resolves once the process has exited, or at once for SIGSTOP and SIGCONT. */
  kill(signal?: NodeJS.Signals): Promise<void>
  /** Sends SIGTERM, and waits for the exit. Safe to repeat. */
  stop(): Promise<Exit>
}

const running = new Set<ChildProcessWithoutNullStreams>()
process.on('exit', () => {
  for (const child of running) child.kill('SIGKILL')
})

/** Spawns the built `heart` command. It gets none of this process's `HEART_*` variables, and does not outlive it. */
export function spawnHeart(
  args: string[],
  { env, nodeArgs = [], cwd }: ProcessOptions = {},
): { child: ChildProcessWithoutNullStreams; exited: Promise<Exit> } {
  requireFullSuite('the built `heart` command')
  const inherited = Object.fromEntries(Object.entries(process.env).filter(([name]) => !name.startsWith('HEART_')))
  const child = spawn(process.execPath, [...nodeArgs, HEART_BIN, ...args], { cwd, env: { ...inherited, ...env } })
  running.add(child)
  const exited = new Promise<Exit>((resolve, reject) => {
    child.once('error', reject).once('close', (code, signal) => resolve({ code, signal }))
  }).finally(() => running.delete(child))
  return { child, exited }
}

/** Starts a command that runs until it is stopped, such as `serve` or `worker`. */
export function startHeart(args: string[], options?: ProcessOptions): HeartProcess {
  const { child, exited } = spawnHeart(args, options)
  const logs: LogLine[] = []
  const waiting = new Set<(line: LogLine) => void>()
  for (const input of [child.stdout, child.stderr]) {
    createInterface({ input }).on('line', (raw) => {
      const line = parseLine(raw)
      logs.push(line)
      for (const check of waiting) check(line)
    })
  }

  const waitForLog = (match: LogMatch): Promise<LogLine> =>
    new Promise((resolve, reject) => {
      const past = logs.find((line) => matches(line, match))
      if (past) return resolve(past)
      const check = (line: LogLine): void => {
        if (!matches(line, match)) return
        waiting.delete(check)
        resolve(line)
      }
      waiting.add(check)
      exited.then(({ code, signal }) => {
        const tail = logs.slice(-20).map((line) => JSON.stringify(line))
        reject(new Error(`heart ${args[0]} ended (${signal ?? code}) without logging ${match}:\n${tail.join('\n')}`))
      }, reject)
    })

  const kill = async (signal: NodeJS.Signals = 'SIGKILL'): Promise<void> => {
    child.kill(signal)
    if (signal === 'SIGSTOP' || signal === 'SIGCONT') return
    child.kill('SIGCONT')
    await exited
  }

  const ready = waitForLog(/^\w+ is ready$/)
  // Not every caller awaits `ready`, and its rejection must not count as unhandled.
  ready.catch(() => {})
  return {
    pid: child.pid as number,
    ready,
    logs,
    waitForLog,
    exited,
    kill,
    stop: () => kill('SIGTERM').then(() => exited),
  }
}

/** Runs a command to its end. */
export async function runHeart(
  args: string[],
  { input, ...options }: ProcessOptions & { input?: string | Uint8Array } = {},
): Promise<{ code: number | null; stdout: string; stderr: string }> {
  const { child, exited } = spawnHeart(args, options)
  // A command that fails early does not read its input.
  child.stdin.on('error', () => {}).end(input)
  const [stdout, stderr, { code }] = await Promise.all([text(child.stdout), text(child.stderr), exited])
  return { code, stdout, stderr }
}

function parseLine(raw: string): LogLine {
  try {
    return raw.startsWith('{') ? JSON.parse(raw) : { msg: raw }
  } catch {
    return { msg: raw }
  }
}

function matches(line: LogLine, match: LogMatch): boolean {
  if (typeof match === 'function') return Boolean(match(line))
  const message = line.msg ?? ''
  return typeof match === 'string' ? message.includes(match) : match.test(message)
}
