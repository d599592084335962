import { SECOND } from '../../events/contract/time.ts'
import { startDelayProxy } from '../delay-proxy.ts'
import { type Deployment, deploy } from '../deployment.ts'
import { type Figure, medianOf, ratio } from '../figures.ts'
import { JOB } from '../processes/workload.ts'
import { sharing } from './sharing.ts'

const ROUND_TRIP = 20
const JOBS = 20
const LIMIT = 2
/** A worker has one poll open, so fewer workers than Hearts would leave some Hearts with no runs to lease. */
const WORKERS = 4
/** How long before their due time the runs are enqueued. */
const LEAD = SECOND
const PATIENCE = 8 * SECOND

/**
 * Measures runs per second, from the instant at which `perJob` runs of each job are due until the last has started.
 * After `PATIENCE` it counts those that have started, and leaves the rest to the next round.
 */
async function runRate({ application }: Deployment, perJob: number): Promise<number> {
  const due = Date.now() + LEAD
  await Promise.all(
    Array.from({ length: JOBS }, (_, job) => application.call('enqueue', `${JOB}-${job}`, perJob, 1, due)),
  )
  const isComplete = await application.call('haveStarted', JOBS * perJob, due + PATIENCE)
  const starts = (await application.call('takeStarts')).map(({ at }) => at).filter((at) => at >= due)
  const end = isComplete ? Math.max(...starts) : Date.now()
  return (starts.length * SECOND) / (end - due)
}

export const distant = sharing({
  name: 'distant',
  title: `${JOBS} limited jobs, with the database ${ROUND_TRIP} ms away`,
  stores: ['postgres'],
  async run(stage, newStore) {
    async function start(name: string, hearts: number): Promise<Deployment> {
      const store = await startDelayProxy(stage, await newStore(), ROUND_TRIP)
      const jobs = [{ name: JOB, concurrency: LIMIT }]
      const deployment = await deploy(stage, { name, store, hearts, jobs, copies: JOBS })
      await deployment.application.call('startWorkers', WORKERS, stage.settings.concurrency)
      return deployment
    }
    const deployments = [await start('1 Heart', 1), await start('2 Hearts', 2), await start('4 Hearts', 4)] as const
    const rates = await stage.rounds([...deployments], (deployment, isWarmUp) =>
      runRate(deployment, isWarmUp ? LIMIT : stage.scaled(10, LIMIT + 1)),
    )
    const figureOf = (deployment: Deployment): Figure => medianOf(deployment.name, rates(deployment), '/s')
    const [one, two, four] = [figureOf(deployments[0]), figureOf(deployments[1]), figureOf(deployments[2])]
    const target = { atLeast: 1 }
    return [one, two, four, ratio('2 Hearts ÷ 1', two, one, target), ratio('4 Hearts ÷ 2', four, two, target)]
  },
})
