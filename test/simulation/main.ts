import { Command, InvalidArgumentError, Option } from 'commander'
import type { History } from './history.ts'
import { groupBy } from './invariants/evidence.ts'
import { simulate } from './simulate.ts'
import { storeSources } from './stores.ts'

function wholeNumber(text: string): number {
  if (!/^[1-9]\d{0,8}$/.test(text)) throw new InvalidArgumentError('It must be a whole number from 1 to 999999999.')
  return Number(text)
}

const { seeds, from, seed, store } = new Command('npm run simulate --')
  .description('Runs Hearts, dispatchers and a store through seeded histories of faults, and checks each.')
  .option('--seeds <count>', 'how many histories to run', wholeNumber, 1000)
  .option('--from <seed>', 'the first of their seeds', wholeNumber, 1)
  .option('--seed <seed>', 'replay one history, and print its trace', wholeNumber)
  .addOption(new Option('--store <name>', 'the store to use').choices(Object.keys(storeSources)).default('memory'))
  .parse()
  .opts()

const replays = seed !== undefined
const [first, count] = replays ? [seed, 1] : [from, seeds]
const tally = new Map<string, number>()
let steps = 0
let failed = 0
/** How many histories broke each invariant. */
const broken = new Map<string, number>()

function report(current: number, history: History): void {
  const { violations } = history
  if (replays) console.log(history.trace.join('\n'))
  steps += history.timeline.steps
  for (const [what, times] of history.tally) tally.set(what, (tally.get(what) ?? 0) + times)
  if (!violations.length) return
  failed++
  console.log(`Seed ${current} failed. Replay it with: npm run simulate -- --seed ${current} --store ${store}`)
  for (const [invariant, all] of groupBy(violations, (violation) => violation.invariant)) {
    broken.set(invariant, (broken.get(invariant) ?? 0) + 1)
    for (const { message } of replays ? all : all.slice(0, 1)) console.log(`  ${invariant}: ${message}`)
  }
}

const source = await storeSources[store]()
try {
  for (let current = first; current < first + count; current++)
    report(current, await source.withStore((empty) => simulate(current, { trace: replays, store: empty })))
} finally {
  await source.stop?.()
}

console.table(Object.fromEntries([...tally].sort().map(([what, times]) => [what, { times }])))
for (const [invariant, histories] of broken) console.log(`${histories} broke: ${invariant}`)
console.log(`${count - failed} of ${count} histories held every invariant, in ${steps} steps.`)
process.exitCode = failed ? 1 : 0
