import { SECOND } from '../../events/contract/time.ts'
import { startDelayProxy } from '../delay-proxy.ts'
import { type Deployment, deploy } from '../deployment.ts'
import { type Figure, medianOf, mishaps, ratio } from '../figures.ts'
import { JOB } from '../processes/workload.ts'
import { sharing } from './groups.ts'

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
async function runRound(
  { name, application }: Deployment,
  perJob: number,
): Promise<{ rate: number; isWhole: boolean }> {
  const due = Date.now() + LEAD
  const calls = Array.from({ length: JOBS }, (_, job) => application.call('enqueue', `${JOB}-${job}`, perJob, 1, due))
  // A Heart that is swamped by its round trips fails to answer. That is a result, so the scenario goes on.
  const failure = (await Promise.allSettled(calls)).find((call) => call.status === 'rejected')
  if (failure) console.error(`${name}: ${String(failure.reason).split('\n')[0]}`)
  const haveAllStarted = await application.call('haveStarted', JOBS * perJob, due + PATIENCE)
  const starts = (await application.call('takeStarts')).map(({ at }) => at).filter((at) => at >= due)
  const end = haveAllStarted ? Math.max(...starts) : Date.now()
  return { rate: (starts.length * SECOND) / (end - due), isWhole: haveAllStarted && !failure }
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
    const rounds = await stage.rounds([...deployments], (deployment, isWarmUp) =>
      runRound(deployment, isWarmUp ? LIMIT : stage.scaled(10, LIMIT + 1)),
    )
    const figureOf = (deployment: Deployment): Figure =>
      medianOf(
        deployment.name,
        rounds(deployment).map(({ rate }) => rate),
        '/s',
      )
    const [one, two, four] = [figureOf(deployments[0]), figureOf(deployments[1]), figureOf(deployments[2])]
    const cutShort = deployments.flatMap(rounds).filter(({ isWhole }) => !isWhole).length
    const target = { atLeast: 1 }
    return [
      one,
      two,
      four,
      ratio('2 Hearts ÷ 1', two, one, target),
      ratio('4 Hearts ÷ 2', four, two, target),
      mishaps('Rounds cut short, or with a failed enqueue', cutShort),
    ]
  },
})
