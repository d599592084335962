import { SECOND } from '../../events/contract/time.ts'
import { medianOf } from '../figures.ts'
import type { TestKitMethods } from '../processes/test-kit.ts'
import type { Scenario } from '../stage.ts'

export const testKit: Scenario = {
  name: 'test-kit',
  title: 'The test kit',
  async run(stage) {
    const first: number[] = []
    const warmedUp: number[] = []
    // Each round starts a new process, to measure the cold start that the first test of a file pays.
    for (let round = 0; round < stage.settings.rounds; round++) {
      const kit = await stage.process<TestKitMethods>('test-kit', {}, { nodeArgs: stage.profiling('kit') })
      for (const times of [first, warmedUp]) times.push(await kit.call('advance', stage.scaled(31 * 24)))
      await kit.stop()
    }
    const limit = { atMost: SECOND }
    return [
      medianOf('A month of an hourly job, warmed up', warmedUp, 'ms', limit),
      medianOf('The same, as the first thing in its process', first, 'ms', limit),
    ]
  },
}
