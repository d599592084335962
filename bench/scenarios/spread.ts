import { heart } from '../contenders.ts'
import { medianOf, ratio } from '../figures.ts'
import { BATCH, burst } from '../measures.ts'
import { sharing } from './groups.ts'

export const spread = sharing({
  name: 'spread',
  title: 'A burst over 10,000 users, with `per`',
  async run(stage, newStore) {
    const count = stage.scaled(BATCH)
    // No user can reach this limit, so the burst pays for counting each user's runs and never waits for it.
    const limits = { per: { concurrency: count } }
    const entrant = async (name: string, users: number) => ({
      users,
      contender: await heart(stage, { name, store: await newStore(), limits }),
    })
    const [many, one] = [await entrant('Many users', stage.scaled(10_000)), await entrant('One user', 1)]
    const rates = await stage.rounds([many, one], async ({ contender, users }, isWarmUp) => {
      const { runRate } = await burst(contender, isWarmUp ? stage.scaled(BATCH / 4) : count, 'once', users)
      return runRate
    })
    const own = medianOf('Many users', rates(many), '/s')
    const other = medianOf('One user', rates(one), '/s')
    return [own, other, ratio('Many users ÷ one', own, other, { atLeast: 0.7 })]
  },
})
