// The process that `supervisor.ts` starts to run one round of one scenario. It sends back one message, its report.
import { createHash } from 'node:crypto'
import { messageOf } from '../../events/contract/errors.ts'
import { Audit, brokenPromises } from './audit.ts'
import { Fleet } from './fleet.ts'
import { Load } from './load.ts'
import { brokenLimits, peaksOf } from './peaks.ts'
import { type Length, scenarios } from './scenarios.ts'
import type { Report } from './supervisor.ts'

const [name, length, seed, folder] = process.argv.slice(2)
const scenario = scenarios[name]
const fleet = new Fleet(folder)
const began = Date.now()
let load: Load | undefined
let faults = ''
const discrepancies: string[] = []
let reporting = false

/**
 * A seeded random stream. The faults and the load use separate streams, so that a seed chooses the same faults however
 * many requests the machine manages to send.
 */
function randomFor(purpose: string): () => number {
  let drawn = 0
  return () => createHash('sha256').update(`${seed} ${name} ${purpose} ${drawn++}`).digest().readUInt32BE() / 2 ** 32
}

async function play(): Promise<void> {
  await fleet.start(scenario)
  load = new Load(fleet.natsUrl, fleet.records, scenario.faults ? 2000 : 120_000)
  await load.connect()
  if (scenario.faults) await load.begin(randomFor('load'))
  faults = await scenario.play({
    fleet,
    load,
    random: randomFor('faults'),
    faults: scenario.faults?.[length as Length],
  })
  for (const { pid } of fleet.workers) await load.recovered(pid)
  // The first audit sees the queues under load, and the second whatever is left over in them.
  discrepancies.push(...(await fleet.auditQueues()))
  await load.finish()
  discrepancies.push(...(await fleet.auditQueues()))
}

async function reportAndExit(error?: unknown): Promise<void> {
  if (reporting) return
  reporting = true
  const findings = (load?.audit ?? new Audit()).findings()
  const peaks = peaksOf(load?.limited ?? [])
  const broken = [
    ...brokenPromises(findings),
    ...brokenLimits(peaks),
    ...[...discrepancies, ...fleet.repairs()].slice(0, 5),
  ]
  const problems = [...(error ? [messageOf(error)] : []), ...broken]
  const report: Report = {
    ...findings,
    faults,
    peaks,
    exhausted: load?.exhausted ?? 0,
    slowestRecovery: load?.slowestRecovery ?? 0,
    took: Date.now() - began,
    problems: problems.length ? [...problems, ...fleet.recentWarnings()] : [],
  }
  await fleet.stop()
  process.send(report, () => process.exit())
}

// Put the servers' temporary folders inside the round's folder, so that the supervisor removes them too.
process.env.TMPDIR = folder
process.on('uncaughtException', reportAndExit)
for (const event of ['SIGTERM', 'disconnect'])
  process.on(event, () => reportAndExit('The round was stopped before it finished.'))
play().then(() => reportAndExit(), reportAndExit)
