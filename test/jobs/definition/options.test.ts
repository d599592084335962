import { describe, expect, test } from 'vitest'
import { defineJob } from '../../../index.ts'
import { refusal, scene } from '../../support/scene.ts'
import { everywhere } from '../../support/world.ts'

/** Each option, with the text by which its error must name it. */
const nonsense: [object, string][] = [
  [{ priority: 1.5 }, 'priority: '],
  [{ priority: 101 }, 'priority: '],
  [{ priority: -101 }, 'priority: '],
  [{ priority: 'high' }, 'priority: '],
  [{ concurrency: 0 }, 'concurrency: '],
  [{ rate: 10 }, 'rate: '],
  [{ rate: { limit: 0, every: '1s' } }, 'rate.limit: '],
  [{ rate: { limit: 0.5, every: '1s' } }, 'rate.limit: '],
  [{ rate: { limit: 1 } }, 'rate.every: '],
  [{ rate: { limit: 1, every: 0 } }, 'rate.every: '],
  [{ rate: { limit: 1, every: 'often' } }, 'rate.every: '],
  [{ rate: { limit: 1, every: '1s', burst: 5 } }, '"burst"'],
  [{ per: 'user' }, 'per: '],
  [{ per: { concurrency: 0 } }, 'per.concurrency: '],
  [{ per: { key: 'tenant' } }, "per.key: must be 'user', or name a key of the scope"],
  [{ per: { key: { scope: '' } } }, 'per.key.scope: '],
  [{ per: { rate: { limit: -1, every: '1s' } } }, 'per.rate.limit: '],
  [{ per: { limit: 2 } }, '"limit"'],
  [{ retry: { maxBackoff: 0 } }, 'retry.maxBackoff: '],
  [{ retry: { maxBackoff: 'long' } }, 'retry.maxBackoff: '],
  [{ retry: { jitter: -0.1 } }, 'retry.jitter: '],
  [{ retry: { jitter: 50 } }, 'retry.jitter: '],
  [{ retry: { jitter: Number.NaN } }, 'retry.jitter: '],
  [{ retry: { jitter: true } }, 'retry.jitter: '],
  [{ onFailure: '' }, 'onFailure: '],
  [{ onFailure: { name: 'alert' } }, 'onFailure: '],
]

test.each(nonsense)('defineJob refuses %j', (options, named) => {
  expect(() => defineJob({ name: 'work', run() {}, ...options })).toThrow(refusal('VALIDATION_FAILED', named))
})

test('defineJob says that onFailure takes a job, and not a function', () => {
  const define = () => defineJob({ name: 'work', run() {}, onFailure() {} })
  expect(define).toThrow(refusal('VALIDATION_FAILED', 'onFailure: must be a name, or what defineJob returned'))
})

describe.each(everywhere)('$bus on $store', (setting) => {
  test('the Heart refuses the same options in a declaration, and stores none', async () => {
    const { start } = await scene(setting)
    const { client } = (await start({ jobs: undefined })).service
    const worker = { id: 'w', concurrency: 1, lease: 30_000 }
    for (const [options, named] of nonsense) {
      const body = JSON.stringify({ app: 'test', worker, jobs: [{ name: 'work', ...options }] })
      const { error } = JSON.parse(await client.bus.request('heart.v1.work.declare', body, 1000))
      expect(error, body).toEqual({ code: 'VALIDATION_FAILED', message: expect.stringContaining(named) })
    }
    expect(await client.call('admin.getJob', { id: 'work' })).toEqual({})
  })

  test('the Heart keeps options at the ends of their ranges', async () => {
    const { job, start } = await scene(setting)
    const rate = { limit: 1, every: '1s' }
    const per = { key: { scope: 'tenant' }, concurrency: 1, rate }
    const options = { priority: -100, rate, per, retry: { maxBackoff: 1, jitter: 1 } }
    job('work', { ...options, onFailure: job('alert', { priority: 100 }) })
    const { client } = (await start()).service
    expect(await client.call('admin.getJob', { id: 'work' })).toMatchObject({ job: { ...options, onFailure: 'alert' } })
  })
})
