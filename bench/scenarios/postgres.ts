import { setTimeout as sleep } from 'node:timers/promises'
import { MAX_BATCH } from '../../events/contract/limits.ts'
import { SECOND } from '../../events/contract/time.ts'
import { startPostgres } from '../../test/support/postgres.ts'
import { type Contender, heart } from '../contenders.ts'
import { medianOf, worstOf } from '../figures.ts'
import { BATCH, burst, runBatch, schedulingRate, steady, steadyLateness } from '../measures.ts'
import { serveHeart } from '../servers.ts'
import type { Scenario } from '../stage.ts'

export const postgres: Scenario = {
  name: 'postgres',
  title: 'Heart on PostgreSQL',
  async run(stage) {
    const start = async (concurrency?: number): Promise<Contender> =>
      heart(stage, { store: stage.keep(await startPostgres()).url, concurrency })
    const [contender, wide] = [await start(), await start(MAX_BATCH)]
    const count = stage.scaled(BATCH)
    const schedule = (): Promise<number> => schedulingRate(contender, count)
    const run = async (): Promise<number> => (await burst(contender, count)).runRate
    const runWide = async (): Promise<number> => (await burst(wide, count)).runRate
    const late = async (isWarmUp: boolean): Promise<number> => (await steadyLateness(stage, contender, isWarmUp)).p99
    const rates = await stage.rounds([schedule, run, runWide, late], (measure, isWarmUp) => measure(isWarmUp))
    const target = { atLeast: 5000 }
    return [
      medianOf('Scheduling', rates(schedule), '/s', target),
      medianOf('Burst', rates(run), '/s', target),
      medianOf('Burst, with a concurrency of 1,000', rates(runWide), '/s', target),
      medianOf('p99 lateness at 200 a second', rates(late), 'ms'),
    ]
  },
}

export const failover: Scenario = {
  name: 'failover',
  title: 'One of two Hearts on PostgreSQL is killed, at 200 runs a second',
  async run(stage) {
    const contender = await heart(stage, { store: stage.keep(await startPostgres()).url, listening: true })
    const hearts = [contender.server]
    const length = stage.scaled(2 * SECOND, 200)
    const fires: number[] = []
    const starts: number[] = []
    await runBatch(contender, steady(length))
    // The killed Heart may or may not hold the worker's pending poll, so run twice the rounds and report the worst.
    for (let round = 0; round < 2 * stage.settings.rounds; round++) {
      hearts.push(await serveHeart(stage, contender.serveOptions))
      const meanwhile = (): Promise<void> => sleep(length / 2).then(() => hearts.shift()?.kill('SIGKILL'))
      const { latestFire = Number.NaN, lateness } = await runBatch(contender, {
        ...steady(length),
        meanwhile,
        faulty: true,
      })
      fires.push(latestFire)
      starts.push(lateness.max)
    }
    // Stop the producer and the listener before the last Heart, because they need a Heart to stop cleanly.
    stage.defer(() => Promise.all([contender.producer.stop(), contender.listener?.stop()]))
    const limit = { atMost: 2 * SECOND }
    return [worstOf('Latest fire', fires, 'ms', limit), worstOf('Latest start of a run', starts, 'ms', limit)]
  },
}
