import { mkdtemp, rm } from 'node:fs/promises'
import { tmpdir } from 'node:os'
import { join } from 'node:path'
import { testHeart } from 'heart-scheduler/testing'
import { expect, onTestFinished, test } from 'vitest'
import { remind, tick } from '../../examples/jobs.js'
import { runHeart, startHeart } from '../support/heart-process.ts'
import { startNats } from '../support/nats.ts'
import { recordedLog } from './recording.ts'

test('ticks come by themselves, and a reminder when it is asked for', async () => {
  const { logger, said } = recordedLog()
  await using heart = await testHeart({ jobs: [tick, remind], now: '2027-01-04T10:00:00Z', logger })
  await remind.enqueue({ text: 'Tea is ready' }, { userId: 'ann', after: '7s' })

  await heart.advance('10s')

  expect(said).toEqual([
    'Tick for 2027-01-04T10:00:05.000Z',
    'Reminder for ann: Tea is ready',
    'Tick for 2027-01-04T10:00:10.000Z',
  ])
})

test('they run in three processes: nats-server, heart serve and heart worker', { tags: 'full' }, async () => {
  const folder = await mkdtemp(join(tmpdir(), 'heart-examples-'))
  onTestFinished(() => rm(folder, { recursive: true }))
  const nats = await startNats()
  onTestFinished(nats.stop)
  const serve = startHeart(['serve', '--nats', nats.url, '--store', join(folder, 'heart.db')])
  const worker = startHeart(['worker', 'examples/jobs.js', '--nats', nats.url, '--app', 'examples'])
  onTestFinished(async () => void (await Promise.all([serve.kill(), worker.kill()])))
  await worker.waitForLog('Tick for')

  const tea = ['tea', '--job', 'remind', '--user', 'ann', '--in', '1s', '--input', '{"text":"Tea is ready"}']
  expect(await runHeart(['schedule', ...tea, '--nats', nats.url])).toMatchObject({ code: 0 })

  await worker.waitForLog('Reminder for ann: Tea is ready')
  expect([await worker.stop(), await serve.stop()]).toMatchObject([{ code: 0 }, { code: 0 }])
})
