import { MINUTE } from '../../events/contract/time.ts'
import { heart } from '../contenders.ts'
import { medianOf, ratio } from '../figures.ts'
import { BATCH, burst, finish, send } from '../measures.ts'
import type { Scenario } from '../stage.ts'

export const cron: Scenario = {
  name: 'cron',
  title: '100,000 cron heartbeats in 40 zones, due together',
  async run(stage) {
    const count = stage.scaled(100_000)
    const oneShots = await heart(stage, { name: 'One-shots' })
    const crons = await heart(stage, { name: 'Crons' })

    // Warm up with crons for the minute that has already begun. They fire at once, with no wait for the next minute.
    const warmUpCount = stage.scaled(BATCH)
    await crons.worker.call('expect', warmUpCount)
    await send(crons, { count: warmUpCount, kind: 'cron', due: Math.floor(Date.now() / MINUTE) * MINUTE, over: 0 })
    await finish(crons, warmUpCount)
    await burst(oneShots, warmUpCount)
    crons.msPerSchedule = oneShots.msPerSchedule * 2

    // Crons and one-shots strictly alternate, so that the one-shots run during the crons' wait for a whole minute.
    const rates = { once: [] as number[], cron: [] as number[] }
    for (let round = 0; round < stage.settings.rounds; round++) {
      rates.cron.push((await burst(crons, count, 'cron')).runRate)
      rates.once.push((await burst(oneShots, count)).runRate)
    }
    const own = medianOf('Crons', rates.cron, '/s')
    const other = medianOf('As many one-shots', rates.once, '/s')
    return [own, other, ratio('Crons ÷ one-shots', own, other, { atLeast: 0.7 })]
  },
}
