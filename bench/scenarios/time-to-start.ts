import { setTimeout as sleep } from 'node:timers/promises'
import { MINUTE, SECOND } from '../../events/contract/time.ts'
import { type Deployment, deploy } from '../deployment.ts'
import { type Figure, medianOf, mishaps, ratio } from '../figures.ts'
import { median } from '../processes/timing.ts'
import { JOB } from '../processes/workload.ts'
import type { Stage } from '../stage.ts'
import { sharing } from './groups.ts'

const PATIENCE = 3 * SECOND
/** The fractional parts of this number's multiples cover 0 to 1 evenly, however few are taken. */
const GOLDEN_RATIO = 1.618034

interface TimesToStart {
  figure(label: string, deployment: Deployment, summarize: (times: number[]) => number): Figure
  abandoned: Figure
}

/**
 * Times `count` runs a round on each deployment, one at a time and each for a new user, with pauses of up to
 * `longestPause` ms between them. If a run has not started within `PATIENCE`, its round is abandoned and counts as that
 * long, so that a starved run neither hangs the scenario nor drops out of its figures.
 */
async function timesToStart(
  stage: Stage,
  deployments: Deployment[],
  count: number,
  longestPause: number,
): Promise<TimesToStart> {
  const rounds = await stage.rounds(deployments, async ({ application }) => {
    const times: number[] = []
    for (let index = 0; index < count; index++) {
      await sleep(longestPause * ((index * GOLDEN_RATIO) % 1))
      const time = await application.call('timeToStart', JOB, PATIENCE)
      if (time === undefined) return undefined
      times.push(time)
    }
    return times
  })
  const abandoned = deployments.flatMap(rounds).filter((times) => !times).length
  return {
    figure(label, deployment, summarize) {
      const samples = rounds(deployment).map((times) => (times ? summarize(times) : PATIENCE))
      return medianOf(label, samples, 'ms')
    },
    abandoned: mishaps(`Rounds cut short, as a run had not started in ${PATIENCE / SECOND} s`, abandoned),
  }
}

export const blocked = sharing({
  name: 'blocked',
  title: "A free run's time to start, behind 200,000 that a limit blocks",
  async run(stage, newStore) {
    const users = stage.scaled(1000)
    const jobs = [{ name: JOB, per: { concurrency: 1 }, takes: 'until stopped' as const }]
    const full = await deploy(stage, { name: 'Blocked', store: await newStore(), jobs })
    const empty = await deploy(stage, { name: 'Empty', store: await newStore(), jobs })
    // Each user's first run takes that user's only slot and keeps it, which blocks the rest.
    await full.application.call('enqueue', JOB, users + stage.scaled(200_000), users)
    for (const { application } of [full, empty])
      await application.call('startWorkers', 1, users + stage.settings.concurrency)
    await full.application.call('waitForStarts', users, MINUTE)

    const { figure, abandoned } = await timesToStart(stage, [full, empty], stage.scaled(200, 5), 10)
    const own = figure('Median, behind the blocked runs', full, median)
    const other = figure('Median, empty store', empty, median)
    const started = await full.application.call('takeStarts')
    return [
      own,
      other,
      ratio('Blocked ÷ empty', own, other, { atMost: 2 }),
      abandoned,
      mishaps('Runs that started beyond their limit', started.length - users),
    ]
  },
})

const HANDLER_LENGTH = 100

export const newcomer = sharing({
  name: 'newcomer',
  title: `A newcomer's time to start, behind another tenant's 50,000 runs of ${HANDLER_LENGTH} ms`,
  async run(stage, newStore) {
    const jobs = [{ name: JOB, takes: HANDLER_LENGTH }]
    const busy = await deploy(stage, { name: 'Busy', store: await newStore(), jobs })
    const empty = await deploy(stage, { name: 'Empty', store: await newStore(), jobs })
    const backlog = stage.scaled(50_000, 1000)
    await busy.application.call('enqueue', JOB, backlog, 1)
    // One slot is the worst case. With more, one of them would come free sooner than a handler's length.
    for (const { application } of [busy, empty]) await application.call('startWorkers', 1, 1)
    await busy.application.call('waitForStarts', 1, MINUTE)

    const { figure, abandoned } = await timesToStart(stage, [busy, empty], stage.scaled(25, 3), HANDLER_LENGTH)
    if ((await busy.application.call('takeStarts')).length >= backlog)
      throw new Error("The other tenant's runs ran out before the last round ended.")
    const longest = (times: number[]): number => Math.max(...times)
    const own = figure('Longest, behind the other tenant', busy, longest)
    const usual = figure('Longest, empty store', empty, longest)
    const allowed = { ...usual, value: HANDLER_LENGTH + usual.value }
    return [
      figure('Median, behind the other tenant', busy, median),
      own,
      usual,
      ratio("Longest ÷ (a handler's length + empty store's longest)", own, allowed, { atMost: 1 }),
      abandoned,
    ]
  },
})
