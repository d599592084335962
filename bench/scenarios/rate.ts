import { SECOND } from '../../events/contract/time.ts'
import { deploy } from '../deployment.ts'
import { sleepUntil } from '../measures.ts'
import { JOB } from '../processes/workload.ts'
import { sharing } from './groups.ts'

const LIMIT = 100
/** How long the workers run before the steady stretch, at least. */
const LEAD = SECOND
/** The backlog would last this many seconds beyond the steady stretch. It covers the workers' start and the lead. */
const SPARE_SECONDS = 10

/** The most of the instants that lie less than a second apart. */
function mostInSlidingSecond(instants: number[]): number {
  const sorted = instants.toSorted((a, b) => a - b)
  let most = 0
  for (const [index, instant] of sorted.entries())
    while ((sorted[index + most] ?? Number.POSITIVE_INFINITY) < instant + SECOND) most++
  return most
}

export const rate = sharing({
  name: 'rate',
  title: `A \`rate\` of ${LIMIT} a second, with three workers, two Hearts and a backlog`,
  async run(stage, newStore) {
    const seconds = stage.scaled(20, 2)
    const jobs = [{ name: JOB, rate: { limit: LIMIT, every: SECOND } }]
    const { application, addApplication } = await deploy(stage, {
      name: 'Heart',
      store: await newStore(),
      jobs,
      hearts: 2,
    })
    const workers = [application, ...(await Promise.all([addApplication(), addApplication()]))]
    await application.call('enqueue', JOB, LIMIT * (seconds + SPARE_SECONDS), 100)
    await Promise.all(workers.map((worker) => worker.call('startWorkers', 1, stage.settings.concurrency)))
    const firstSecond = Math.ceil((Date.now() + LEAD) / SECOND)
    await sleepUntil((firstSecond + seconds) * SECOND)

    const starts = (await Promise.all(workers.map((worker) => worker.call('takeStarts')))).flat().map(({ at }) => at)
    const counts = Array.from(
      { length: seconds },
      (_, index) => starts.filter((at) => Math.floor(at / SECOND) === firstSecond + index).length,
    )
    const mean = counts.reduce((sum, count) => sum + count) / seconds
    const [floor, ceiling] = [{ atLeast: 0.95 * LIMIT }, { atMost: LIMIT }]
    return [
      { label: 'Mean of the steady stretch', value: mean, unit: '/s', samples: counts },
      { label: 'Fewest starts in a whole second of it', value: Math.min(...counts), unit: '', target: floor },
      { label: 'Most starts in a whole second of it', value: Math.max(...counts), unit: '', target: ceiling },
      {
        label: 'Most in any sliding second, from the first start',
        value: mostInSlidingSecond(starts),
        unit: '',
        target: ceiling,
      },
    ]
  },
})
