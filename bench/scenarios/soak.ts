import { statSync, writeFileSync } from 'node:fs'
import { MINUTE, SECOND } from '../../events/contract/time.ts'
import { heart } from '../contenders.ts'
import { type Figure, medianOf, ratio, type Unit } from '../figures.ts'
import { send, sleepUntil } from '../measures.ts'
import { usageOf } from '../servers.ts'
import type { Scenario } from '../stage.ts'

const RATE = 2000
const SAMPLES = 30
const AHEAD = SECOND

/**
 * Compares the last third of the samples with the middle third, to show that a figure has stopped growing. The first
 * third is left out, because retention is still starting and caches are still filling.
 */
function compareThirds(what: string, samples: number[], unit: Unit, atMost: number): Figure[] {
  const middle = medianOf(`${what}, middle third`, samples.slice(SAMPLES / 3, -SAMPLES / 3), unit)
  const last = medianOf(`${what}, last third`, samples.slice(-SAMPLES / 3), unit)
  return [middle, last, ratio(`${what}, last ÷ middle`, last, middle, { atMost })]
}

function megabytesOf(store: string): number {
  return (statSync(store).size + statSync(`${store}-wal`).size) / 1e6
}

export const soak: Scenario = {
  name: 'soak',
  title: 'Steady load of 2,000 a second, retention at work',
  async run(stage) {
    const length = stage.scaled(stage.settings.soakMinutes * MINUTE, 3 * SECOND)
    const kept = Math.round(length / 20)
    const config = stage.file('config.mjs')
    writeFileSync(config, `export default ${JSON.stringify({ retention: { runs: kept, events: kept } })}\n`)
    const contender = await heart(stage, { flags: ['--config', config] })
    const count = Math.round((RATE * length) / SECOND)
    await contender.worker.call('expect', count)

    const due = Date.now() + AHEAD
    const samples = { memory: [] as number[], size: [] as number[], lateness: [] as number[] }
    async function watch(): Promise<void> {
      for (let sample = 1; sample <= SAMPLES; sample++) {
        await sleepUntil(due + (sample * length) / SAMPLES)
        samples.memory.push((await usageOf(contender.server)).memory)
        samples.size.push(megabytesOf(contender.serveOptions.store))
        // If no run started since the last sample, there is no p99. Use the sampling interval, since the first run that
        // was due in it is already that late.
        samples.lateness.push((await contender.worker.call('sample')).p99 ?? length / SAMPLES)
      }
    }
    const [rate] = await Promise.all([
      send(contender, { count, kind: 'once', due, over: length }, { ahead: AHEAD }),
      watch(),
    ])
    // Retention has deleted most of the completed runs, so the store's count cannot be checked, only the worker's.
    const { repeats } = await contender.worker.call('finish')
    if (repeats) throw new Error(`Heart executed ${repeats} runs a second time.`)
    return [
      {
        label: `Scheduled, for ${+(length / MINUTE).toFixed(2)} minutes`,
        value: rate,
        unit: '/s',
        target: { atLeast: 0.99 * RATE },
      },
      ...compareThirds('Resident memory', samples.memory, 'MB', 1.1),
      ...compareThirds('File size', samples.size, 'MB', 1.1),
      ...compareThirds('p99 lateness', samples.lateness, 'ms', 1.25),
    ]
  },
}
