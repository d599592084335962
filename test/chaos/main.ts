import { randomInt } from 'node:crypto'
import Table from 'cli-table3'
import { Argument, program } from 'commander'
import pLimit from 'p-limit'
import { messageOf } from '../../events/contract/errors.ts'
import { ensureProgram } from '../support/programs.ts'
import { PER_USER, RATE } from './limits.mjs'
import { scenarios } from './scenarios.ts'
import { playRound, type Report } from './supervisor.ts'

/** Rounds run in parallel, because each spends much of its time waiting for timeouts. */
const ROUNDS_AT_ONCE = 3

const seconds = (ms: number): string => `${(ms / 1000).toFixed(1)} s`
const columns: Record<string, (report: Report) => string | number> = {
  Acked: ({ acknowledged }) => acknowledged,
  Unknown: ({ unknown }) => unknown,
  Ran: ({ finished }) => finished,
  Repeats: ({ repeats }) => repeats,
  Retried: ({ exhausted }) => exhausted,
  Lost: ({ violations }) => violations.lost.length,
  Doubled: ({ violations }) => violations.doubled.length,
  Unfinished: ({ violations }) => violations.unfinished.length,
  Steps: ({ steps, violations }) => `${steps}, ${violations.redone.length + violations.diverged.length}`,
  Peaks: ({ peaks }) => `${peaks.perUser}, ${peaks.perPeriod}`,
  Recovery: ({ slowestRecovery }) => seconds(slowestRecovery),
  Took: ({ took }) => seconds(took),
  Result: ({ problems }) => (problems.length ? 'FAILED' : 'ok'),
}
const LEGEND = `Unknown:  requests that met an outage, and so may have run once or not at all
Repeats:  executions of a run after its first, under the same id
Retried:  runs that failed at their fifth lost lease, and were given to retryRun
Steps:    steps that were saved, and steps or messages that then ran again or gave another value
Peaks:    the most handlers of one user at once (limit ${PER_USER}), and the most starts in a period (rate ${RATE.limit})
Recovery: the longest wait for new work to run`

program
  .name('npm run chaos --')
  .description("Breaks real processes under load, and checks Heart's promises against the workers' own records.")
  .addArgument(new Argument('[scenarios...]', 'all by default').choices(Object.keys(scenarios)))
  .option('--seed <text>', 'repeats the choice of faults and load, though not their timing')
  .option('--short', 'the few faults of each scenario that the tests use')
  .parse()
const { seed = String(randomInt(2 ** 32)), short } = program.opts()
const names = program.args.length ? program.args : Object.keys(scenarios)

ensureProgram('nats-server')
if (names.some((name) => scenarios[name].store === 'postgres')) ensureProgram('postgres')
const interrupted = new AbortController()
for (const signal of ['SIGINT', 'SIGTERM', 'SIGHUP']) process.on(signal, () => interrupted.abort())

async function rowFor(name: string): Promise<(string | number)[]> {
  try {
    const report = await playRound(name, short ? 'short' : 'full', seed, interrupted.signal)
    if (report.problems.length) process.exitCode = 1
    if (!interrupted.signal.aborted) console.log([`${name}: ${report.faults}`, ...report.problems].join('\n  '))
    return [name, ...Object.values(columns).map((cell) => cell(report))]
  } catch (error) {
    process.exitCode = 1
    if (!interrupted.signal.aborted) console.log(`${name}: ${messageOf(error)}`)
    return [name, ...Object.keys(columns).map((column) => (column === 'Result' ? 'FAILED' : ''))]
  }
}

console.log(`Seed ${seed}`)
const limit = pLimit(ROUNDS_AT_ONCE)
const table = new Table({ head: ['Scenario', ...Object.keys(columns)], style: { head: [], border: [], compact: true } })
table.push(...(await Promise.all(names.map((name) => limit(() => rowFor(name))))))
if (interrupted.signal.aborted) process.exitCode = 130
else console.log(`${table}\n${LEGEND}`)
