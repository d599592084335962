import { heart } from '../contenders.ts'
import { type Figure, medianOf, ratio } from '../figures.ts'
import { BATCH, burst } from '../measures.ts'
import type { Kind } from '../processes/workload.ts'
import type { Scenario } from '../stage.ts'
import { TARGET_RATE } from './peers.ts'

export const policies: Scenario = {
  name: 'policies',
  title: 'Intervals with policies and a budget, beside plain ones in the same store',
  async run(stage) {
    const contender = await heart(stage)
    const kinds: Kind[] = ['interval', 'policies']
    const results = await stage.rounds(kinds, (kind) => burst(contender, stage.scaled(BATCH), kind))
    const figures = (work: string, key: 'schedulingRate' | 'runRate'): Figure[] => {
      const rates = (kind: Kind): number[] => results(kind).map((result) => result[key])
      const plain = medianOf(`${work}, plain`, rates('interval'), '/s', TARGET_RATE)
      const withPolicies = medianOf(`${work}, with policies`, rates('policies'), '/s')
      return [plain, withPolicies, ratio(`${work}, with policies ÷ plain`, withPolicies, plain)]
    }
    return [...figures('Scheduling', 'schedulingRate'), ...figures('Burst', 'runRate')]
  },
}
