import { SECOND } from '../../events/contract/time.ts'
import { heart } from '../contenders.ts'
import { medianOf, ratio, worstOf } from '../figures.ts'
import { BATCH, runBatch, schedulingRate, sleepUntil, steady } from '../measures.ts'
import type { Flood, FlooderMethods } from '../processes/flooder.ts'
import { usageOf } from '../servers.ts'
import type { Scenario } from '../stage.ts'

const MULTIPLE = 10
const SAMPLES = 40

export const overload: Scenario = {
  name: 'overload',
  title: "A producer at ten times the Heart's capacity",
  async run(stage) {
    const contender = await heart(stage)
    const flooder = await stage.process<FlooderMethods>('flooder', { url: contender.serveOptions.url })
    const rates = await stage.rounds([contender], () => schedulingRate(contender, stage.scaled(BATCH)))
    const capacity = medianOf('Capacity', rates(contender), '/s')

    const length = stage.scaled(20 * SECOND, SECOND)
    const seconds = length / SECOND
    const memory: number[] = []
    const flood: Flood = { offered: 0, accepted: 0, refused: 0 }
    async function watchMemory(): Promise<void> {
      const start = Date.now()
      for (let sample = 1; sample <= SAMPLES; sample++) {
        await sleepUntil(start + (sample * length) / SAMPLES)
        memory.push((await usageOf(contender.server)).memory)
      }
    }
    async function meanwhile(): Promise<void> {
      // Aim 1% high. Otherwise the timing of the last message could leave the offered rate just below its target.
      const flooding = flooder.call('flood', 1.01 * MULTIPLE * capacity.value, seconds)
      await Promise.all([flooding.then((counts) => Object.assign(flood, counts)), watchMemory()])
    }
    const { lateness } = await runBatch(contender, { ...steady(length), meanwhile })

    const { offered, accepted, refused } = flood
    const early = worstOf('Peak memory, first half', memory.slice(0, SAMPLES / 2), 'MB')
    const late = worstOf('Peak memory, second half', memory.slice(SAMPLES / 2), 'MB')
    return [
      capacity,
      {
        label: 'Offered ÷ capacity',
        value: offered / seconds / capacity.value,
        unit: '×',
        target: { atLeast: MULTIPLE },
      },
      { label: 'Accepted', value: (100 * accepted) / offered, unit: '%' },
      { label: 'Refused', value: (100 * refused) / offered, unit: '%' },
      { label: 'Unanswered after 10 s', value: (100 * (offered - accepted - refused)) / offered, unit: '%' },
      early,
      late,
      ratio('Peak memory, second half ÷ first', late, early, { atMost: 1.25 }),
      { label: 'p99 lateness of due work meanwhile', value: lateness.p99, unit: 'ms' },
      { label: 'Latest run of due work meanwhile', value: lateness.max, unit: 'ms', target: { atMost: 5 * SECOND } },
    ]
  },
}
