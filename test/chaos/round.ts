// One round of one scenario, as a process that `supervisor.ts` starts. It sends one message, its report.
import { createHash } from 'node:crypto'
import { messageOf } from '../../events/contract/errors.ts'
import { Audit, brokenPromises } from './audit.ts'
import { Fleet } from './fleet.ts'
import { Load } from './load.ts'
import { type Length, scenarios } from './scenarios.ts'
import type { Report } from './supervisor.ts'

const [name, length, seed, folder] = process.argv.slice(2)
const scenario = scenarios[name]
const fleet = new Fleet(folder)
const began = Date.now()
let load: Load | undefined
let faults = ''
let concluding = false

/** The faults and the load each have a stream, so that the faults repeat however much load a machine gets through. */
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
  await load.finish()
}

async function conclude(trouble?: unknown): Promise<void> {
  if (concluding) return
  concluding = true
  const findings = (load?.audit ?? new Audit()).findings()
  const problems = [...(trouble ? [messageOf(trouble)] : []), ...brokenPromises(findings)]
  const report: Report = {
    ...findings,
    faults,
    exhausted: load?.exhausted ?? 0,
    slowestRecovery: load?.slowestRecovery ?? 0,
    took: Date.now() - began,
    problems: problems.length ? [...problems, ...fleet.complaints()] : [],
  }
  await fleet.stop()
  process.send(report, () => process.exit())
}

// The servers' own folders go in here too, where the supervisor removes them.
process.env.TMPDIR = folder
process.on('uncaughtException', conclude)
for (const event of ['SIGTERM', 'disconnect']) process.on(event, () => conclude('Stopped before its end.'))
play().then(() => conclude(), conclude)
