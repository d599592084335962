import { spawn } from 'node:child_process'
import { once } from 'node:events'
import { chmod, mkdtemp, rm } from 'node:fs/promises'
import { tmpdir } from 'node:os'
import { join } from 'node:path'
import { fileURLToPath } from 'node:url'
import type { Findings } from './audit.ts'
import { smallDiskPrefix } from './disk.ts'
import type { Peaks } from './peaks.ts'
import { type Length, scenarios } from './scenarios.ts'

const ROUND = fileURLToPath(new URL('round.ts', import.meta.url))
/** A round is stopped and fails after this long, in ms. */
export const ROUND_LIMIT = 600_000
const STOP_TIMEOUT = 15_000

export interface Report extends Findings {
  faults: string
  peaks: Peaks
  /** How many runs failed on losing their fifth lease, and completed once they were retried. */
  exhausted: number
  slowestRecovery: number
  took: number
  /** Empty if every promise held. */
  problems: string[]
}

/** Runs a round in its own process group and temporary folder, and removes both however the round ends. */
export async function playRound(name: string, length: Length, seed: string, signal: AbortSignal): Promise<Report> {
  const folder = await mkdtemp(join(tmpdir(), 'heart-chaos-'))
  try {
    // PostgreSQL may run as another user, who needs to reach its data inside this folder.
    await chmod(folder, 0o711)
    const prefix = scenarios[name].smallDisk ? smallDiskPrefix(join(folder, 'disk')) : []
    return await supervise([...prefix, process.execPath, '--import', 'tsx', ROUND, name, length, seed, folder], signal)
  } finally {
    await rm(folder, { recursive: true, force: true, maxRetries: 5 })
  }
}

async function supervise([program, ...args]: string[], signal: AbortSignal): Promise<Report> {
  signal.throwIfAborted()
  const round = spawn(program, args, { detached: true, stdio: ['ignore', 'inherit', 'inherit', 'ipc'] })
  const killGroup = (): void => {
    try {
      process.kill(-round.pid, 'SIGKILL')
    } catch {
      // The group is already empty.
    }
  }
  const stop = (): void => {
    round.kill('SIGTERM')
    timers.push(setTimeout(killGroup, STOP_TIMEOUT))
  }
  const timers = [setTimeout(stop, ROUND_LIMIT)]
  signal.addEventListener('abort', stop)
  let report: Report | undefined
  round.once('message', (message) => {
    report = message as Report
  })
  const [code, endedBy] = await once(round, 'close').finally(() => {
    signal.removeEventListener('abort', stop)
    timers.forEach(clearTimeout)
    killGroup()
  })
  if (!report) throw new Error(`The round ended (${endedBy ?? code}) without a report.`)
  return report
}
