import { defineJob } from '../../dist/index.js'
import { testHeart } from '../../dist/testing.js'
import { answerCalls } from './calls.ts'

const methods = {
  /** Returns the ms that it takes to start the test kit and advance an hourly job by `hours`. */
  async advance(hours: number): Promise<number> {
    let runs = 0
    const start = performance.now()
    const job = defineJob({ name: 'hourly', every: '1h', run: () => void runs++ })
    const kit = await testHeart({ jobs: [job], now: '2030-01-01T00:00:00Z' })
    await kit.advance(hours * 3_600_000)
    await kit.stop()
    if (runs !== hours) throw new Error(`The hourly job ran ${runs} times in ${hours} hours.`)
    return performance.now() - start
  },
  close(): void {},
}

export type TestKitMethods = typeof methods
answerCalls(methods)
