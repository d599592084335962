import { execFileSync } from 'node:child_process'
import { readFileSync, writeFileSync } from 'node:fs'
import { join } from 'node:path'
import { drawChart } from './chart.ts'
import { COLUMNS, cellsOf } from './figures.ts'
import { type Result, readResults } from './results.ts'
import { BENCH } from './setup.ts'
import { resultName, type Scenario } from './stage.ts'

const PAGE = join(BENCH, '../docs/performance.md')
const CHART = join(BENCH, '../docs/performance.svg')
const FIGURES = /(?<=<!-- figures -->).*(?=<!-- \/figures -->)/s

/** Rewrites the figures in docs/performance.md, and its chart, from the saved results. */
export function writeReport(scenarios: Scenario[]): void {
  const saved = readResults()
  const results = scenarios.flatMap((scenario) => {
    const name = resultName(scenario)
    return saved[name] ? [{ name, title: scenario.title, ...saved[name] }] : []
  })
  if (!results.length) throw new Error('There are no results to report. Run `npm run bench` first.')
  const page = readFileSync(PAGE, 'utf8')
  if (!FIGURES.test(page)) throw new Error(`${PAGE} needs the lines <!-- figures --> and <!-- /figures -->.`)

  const row = (cells: string[]): string => `| ${cells.join(' | ')} |`
  const text = [
    '![Heart beside its peers. The table below has the same figures.](performance.svg)',
    '',
    row(['Work', ...COLUMNS]),
    '|---|--:|--:|--:|---|',
    ...results.flatMap((result) => [
      row([`**${result.title}** (\`${result.name}\`${caveats(result)})`, ...COLUMNS.map(() => '')]),
      ...result.figures.map((figure) => row(cellsOf(figure))),
    ]),
    '',
    ...new Set(results.map(conditions)),
  ]
  writeFileSync(
    PAGE,
    page.replace(FIGURES, () => `\n${text.join('\n')}\n`),
  )
  writeFileSync(CHART, drawChart(results))
  execFileSync('npx', ['biome', 'format', '--write', PAGE], { cwd: join(BENCH, '..') })
  console.log(`Wrote ${PAGE} and ${CHART}.`)
}

/** Labels a result that was scaled, profiled or had too few rounds, so that nobody takes it for a real measurement. */
function caveats({ settings: { scale, rounds, profile } }: Result): string {
  const found = [scale !== 1 && `at ${scale} of its size`, rounds < 3 && 'too few rounds', profile && 'profiled']
  return found.map((caveat) => (caveat ? `, ${caveat}` : '')).join('')
}

function conditions({ at, machine, versions, settings }: Result): string {
  const software = Object.entries(versions).map((entry) => entry.join(' '))
  const measured = `Measured on ${at.slice(0, 10)}, with a concurrency of ${settings.concurrency}, on ${machine}.`
  return `${measured} ${software.join(', ')}.`
}
