import { expect, onTestFinished, test } from 'vitest'
import { defineJob } from '../../../index.ts'
import { startDispatcher } from '../../jobs/outbox/application.ts'
import { startHeart } from '../../support/heart-process.ts'
import { startNats } from '../../support/nats.ts'
import { all } from '../../support/policy-scene.ts'
import { Recorder, range } from '../../support/recorder.ts'
import { freshPostgresUrl, freshSqlitePath } from '../../support/stores.ts'

test.each([
  ['one SQLite file', async () => freshSqlitePath()],
  ['one PostgreSQL database', async () => (await freshPostgresUrl()).replace('heart@', 'heart:s3cret@')],
])('two `heart serve` processes share %s, and either goes on alone', async (_, locate) => {
  const nats = await startNats()
  onTestFinished(nats.stop)
  const store = await locate()
  const hearts = range(1, 2).map(() =>
    startHeart(['serve', '--nats', nats.url, '--store', store, '--log-level', 'trace']),
  )
  for (const heart of hearts) onTestFinished(() => heart.kill())
  await Promise.all(hearts.map(({ ready }) => ready))
  const job = defineJob({ name: 'tick', run() {} })
  const dispatcher = await startDispatcher({ app: 'test', jobs: [job], nats: nats.url })
  const sink = new Recorder()
  await sink.attach(dispatcher)

  for (const input of range(1, 60)) {
    await dispatcher.scheduleHeartbeat({ id: `${input}`, job, input, after: 20 }, 'ann')
    if (input === 40) expect(await hearts[0].stop()).toEqual({ code: 0, signal: null })
  }

  await expect.poll(() => all(dispatcher.listRuns({ state: 'completed' }))).toHaveLength(60)
  await expect.poll(() => sink.heard).toEqual(range(1, 180))
  expect(new Set((await all(dispatcher.listRuns())).map(({ input }) => input))).toEqual(new Set(range(1, 60)))
  expect(JSON.stringify(hearts.map(({ logs }) => logs))).not.toContain('s3cret')
})
