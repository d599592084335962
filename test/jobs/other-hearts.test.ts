import { pino } from 'pino'
import { expect, onTestFinished, test, vi } from 'vitest'
import { JobDispatcher, PostgresStore } from '../../index.ts'
import { freshPostgresUrl } from '../support/stores.ts'

async function embedded(url) {
  const warnings = []
  const logger = pino({ level: 'warn' }, { write: (line) => warnings.push(JSON.parse(line).msg) })
  const dispatcher = new JobDispatcher({ logger, heart: { store: new PostgresStore(url) } })
  onTestFinished(() => dispatcher.stop())
  await dispatcher.start()
  return { dispatcher, warnings }
}

test('a subscription to job events warns once another embedded Heart uses the store', { tags: 'full' }, async () => {
  const url = await freshPostgresUrl()
  const first = await embedded(url)
  await first.dispatcher.subscribe({}, () => {})
  expect(first.warnings).toEqual([])

  const second = await embedded(url)
  await vi.waitUntil(() => first.warnings.length, { timeout: 60_000 })
  await second.dispatcher.subscribe({ family: 'HeartbeatEvent' }, () => {})
  expect(second.warnings).toEqual([])
  await second.dispatcher.subscribe({ family: 'JobEvent' }, () => {})
  await second.dispatcher.subscribe({}, () => {})
  for (const { warnings } of [first, second]) expect(warnings).toEqual([expect.stringContaining('`nats` option')])
})
