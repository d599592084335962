import { describe, expect, test } from 'vitest'
import { PermanentError } from '../../../index.ts'
import { all } from '../../support/scene.ts'
import { at, everywhere } from '../../support/world.ts'
import { inMemory, runsOf, tenants } from './tenants.ts'

const oneEach = { per: { concurrency: 1 } }

describe.each(everywhere)('on $bus and $store', (setting) => {
  test("a killed worker's run keeps its key's only slot until the lease expires, and no longer", async () => {
    const { world, job, worker, enqueue, end, timeline, statusOf } = await tenants(setting)
    job('mail', oneEach)
    const doomed = await worker({ lease: '1s' })
    await enqueue('mail', runsOf('ann', 2))
    doomed.wiring.crash()
    await worker()

    await world.advance('1s')
    expect(await statusOf('mail')).toMatchObject({ running: 1, backlog: 1 })
    await end('ann1')

    expect(timeline()).toEqual(['ann1 at 0', 'ann1 at 1000', 'ann2 at 1000'])
  })
})

test('removing ended runs, by retention or by request, frees no slot', async () => {
  const retention = { runs: '1m', failed: '1m' }
  const { world, operator, job, worker, enqueue, hold, end, idOf, executing } = await tenants(inMemory, { retention })
  const run = ({ input }) => (/[12]/.test(input) ? Promise.reject(new PermanentError('No.')) : hold(input))
  job('mail', { ...oneEach, run })
  await worker({ lease: '1d' })
  await enqueue('mail', runsOf('ann', 6))
  await operator.cancelRun(idOf('ann4'))
  await end('ann3')
  await operator.discardRun(idOf('ann1'))

  await world.skipTo('10:05')

  expect((await all(operator.listRuns())).map(({ input }) => input).sort()).toEqual(['ann5', 'ann6'])
  expect(executing()).toEqual(['ann5'])
  await end('ann5')
  expect(executing()).toEqual(['ann6'])
})

test('a failed run that is retried waits for a slot like any other', async () => {
  const { world, operator, job, worker, enqueue, hold, end, idOf, starts, executing } = await tenants()
  job('mail', { ...oneEach, run: ({ input }) => (starts[1] ? hold(input) : Promise.reject(new PermanentError('No.'))) })
  await worker()
  await enqueue('mail', runsOf('ann', 2))
  await operator.retryRun(idOf('ann1'))
  await world.settle()
  expect(executing()).toEqual(['ann2'])
  await end('ann2')
  expect(executing()).toEqual(['ann1'])
})

test.each(['times out', 'is cancelled'])(
  "a run that %s keeps its key's slot until its handler returns",
  async (why) => {
    const { world, operator, job, worker, enqueue, end, idOf, executing } = await tenants()
    job('mail', { ...oneEach, retry: { attempts: 1 }, timeout: why === 'times out' ? 500 : '1h' })
    await worker()
    await enqueue('mail', runsOf('ann', 2))
    if (why === 'is cancelled') await operator.cancelRun(idOf('ann1'))
    await world.advance('2s')
    expect(executing()).toEqual(['ann1'])
    await end('ann1')
    expect(executing()).toEqual(['ann2'])
  },
)

describe("under a key's limit, a run whose lease has lapsed", () => {
  /** The worker of `ann1` is frozen, and its lease has expired. `ann2` has been due for longer than `ann1`. */
  async function lapsed() {
    const made = await tenants()
    made.job('mail', oneEach)
    const { wiring } = await made.worker({ lease: '1s', concurrency: 1 })
    await made.enqueue('mail', 'ann1')
    await made.enqueue('mail', 'ann2', { runAt: at('09:00') })
    wiring.freeze()
    await made.world.advance('2s')
    expect(await made.getRun('ann1')).toMatchObject({ state: 'pending' })
    return { ...made, wiring }
  }

  test('takes its slot back if that is still free', async () => {
    const { world, wiring, worker, end, getRun, started } = await lapsed()
    wiring.thaw()
    await world.advance(500)
    await worker()
    expect(started()).toEqual(['ann1'])
    await end('ann1')
    expect(started()).toEqual(['ann1', 'ann2'])
    expect(await getRun('ann1')).toMatchObject({ state: 'completed', attempts: 1 })
  })

  test('does not take it back from another run', async () => {
    const { world, wiring, worker, getRun, statusOf } = await lapsed()
    await worker()
    wiring.thaw()
    await world.advance(500)
    expect(await getRun('ann1')).toMatchObject({ state: 'pending', blockedBy: { reason: 'concurrency', of: 'key' } })
    expect(await getRun('ann2')).toMatchObject({ state: 'running' })
    expect(await statusOf('mail')).toMatchObject({ running: 1 })
  })

  test("completes late without freeing the other run's slot", async () => {
    const { world, wiring, worker, enqueue, end, getRun, started } = await lapsed()
    await worker()
    await enqueue('mail', 'ann3')
    await end('ann1')
    wiring.thaw()
    await world.advance(500)
    expect(await getRun('ann1')).toMatchObject({ state: 'completed' })
    expect(started()).toEqual(['ann1', 'ann2'])
  })
})

describe('a spent `cost` budget', () => {
  test("fails its waiting runs without using their key's limits, and still lets `onFailure` run for each", async () => {
    const { operator, job, worker, enqueue, executing, starts } = await tenants()
    job('alert', { ...oneEach, run() {} })
    job('mail', { onFailure: 'alert', per: { concurrency: 1, rate: { limit: 1, every: '1h' } } })
    job('agent', {
      orchestrator: true,
      async run({ enqueue, spend }) {
        for (const label of runsOf('ann', 3)) await enqueue('mail', label)
        await spend(1)
      },
    })
    await worker()
    await operator.pauseJob('mail')
    await enqueue('agent', 'ann0', { budget: { cost: 1 } })
    await operator.resumeJob('mail')
    await enqueue('mail', 'ann4')

    expect(executing()).toEqual(['ann4'])
    expect(starts.filter(({ job }) => job === 'alert').map(({ label }) => label.error.code)).toEqual(
      runsOf('ann', 3).map(() => 'BUDGET_EXHAUSTED'),
    )
    expect(await all(operator.listRuns({ job: 'alert', state: 'completed' }))).toHaveLength(3)
  })
})
