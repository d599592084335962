import Table from 'cli-table3'
import { Argument, InvalidArgumentError, Option, program } from 'commander'
import { COLUMNS, cellsOf, type Figure, isMet } from './figures.ts'
import { writeReport } from './report.ts'
import { saveResult } from './results.ts'
import { scenarios } from './scenarios/index.ts'
import { setUp } from './setup.ts'
import { resultName, type Scenario, type Settings, STORES, Stage, type StoreKind } from './stage.ts'

const CONCURRENCY = 256

interface Flags extends Settings {
  except?: string[]
  store?: StoreKind
  report?: boolean
}

function positive(text: string): number {
  if (Number(text) > 0 && Number.isFinite(Number(text))) return Number(text)
  throw new InvalidArgumentError('It must be a number above zero.')
}

function whole(text: string): number {
  if (Number.isInteger(positive(text))) return Number(text)
  throw new InvalidArgumentError('It must be a whole number.')
}

function choose(names: string[], except: string[], onlyStore: StoreKind | undefined): Scenario[] {
  const chosen = scenarios.filter(({ name, group, store }) => {
    const isIn = (list: string[]): boolean => list.some((entry) => entry === name || entry === group)
    const isOnOtherStore = store && onlyStore && store !== onlyStore
    return (names.length ? isIn(names) : !group) && !isIn(except) && !isOnOtherStore
  })
  if (!chosen.length) throw new Error('--except or --store leaves no scenario to run.')
  return chosen
}

async function measure(scenario: Scenario, settings: Settings): Promise<Figure[]> {
  const { title, run } = scenario
  const name = resultName(scenario)
  console.log(`\n${name}: ${title}`)
  const start = performance.now()
  const stage = new Stage(name, settings)
  const figures = await run(stage).finally(() => stage.cleanUp())
  const table = new Table({
    head: [`${Math.round((performance.now() - start) / 1000)} s`, ...COLUMNS],
    colAligns: ['left', 'right', 'right', 'right', 'left'],
    style: { head: [], border: [], compact: true },
  })
  table.push(...figures.map(cellsOf))
  console.log(table.toString())
  saveResult(name, settings, figures)
  return figures
}

async function main(names: string[], { except = [], store, report, ...settings }: Flags): Promise<void> {
  if (report && !names.length) return writeReport(scenarios)
  const chosen = choose(names, except, store)
  setUp()
  const misses: string[] = []
  for (const scenario of chosen) {
    const name = resultName(scenario)
    try {
      for (const { label, value, target } of await measure(scenario, settings))
        if (target && !isMet(value, target)) misses.push(`Missed in ${name}: ${label}`)
    } catch (error) {
      console.error(error)
      misses.push(`Failed: ${name}`)
      process.exitCode = 1
    }
  }
  console.log(`\n${misses.join('\n') || 'Every target was met.'}`)
  if (report) writeReport(scenarios)
}

// Turn a signal into a normal exit, so that the `exit` handlers stop the servers and remove their data.
for (const signal of ['SIGINT', 'SIGTERM']) process.on(signal, () => process.exit(1))

const known = [...new Set(scenarios.flatMap(({ name, group }) => (group ? [group, name] : [name])))]
await program
  .name('npm run bench --')
  .description('Measures Heart beside its peers, and saves the figures in bench/results.json.')
  .addArgument(
    new Argument('[scenarios...]', 'what to run; by default, all but the groups `sharing` and `durable`').choices(
      known,
    ),
  )
  .addOption(new Option('--except <scenarios...>', 'what to leave out').choices(known))
  .addOption(new Option('--store <kind>', 'run the groups on this store only').choices(STORES))
  .option('--rounds <n>', 'measured rounds after the warm-up', whole, 3)
  .option('--concurrency <n>', "every worker's concurrency", whole, CONCURRENCY)
  .option('--scale <factor>', 'multiplies every size and length, such as 0.01 for a trial', positive, 1)
  .option('--soak-minutes <n>', 'the length of `soak`', positive, 10)
  .option('--heart-only', 'leave the peers out', false)
  .option('--profile <dir>', "write a CPU profile of each of Heart's processes here")
  .option('--report', 'rewrite the figures and chart of docs/performance.md; alone, it measures nothing')
  .action(main)
  .parseAsync()
  .catch((error: Error) => program.error(error.message))
