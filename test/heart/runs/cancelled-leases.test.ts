import { describe, expect, test } from 'vitest'
import { lost } from '../../support/process-wiring.ts'
import { refusal, scene, WARN } from '../../support/scene.ts'
import { everywhere } from '../../support/world.ts'

/** A worker that the test drives by hand, with a lease of 3 s. Without `resumes`, it is one of release 0.1. */
async function handWorker(operator, job: object, { id = 'hand', resumes = undefined } = {}) {
  const { client } = operator.service
  await client.call('work.declare', { app: 'test', worker: { id, concurrency: 9, lease: 3000, resumes }, jobs: [job] })
  let poll = 0
  return {
    async take() {
      const { lease, runs } = await client.callOnce('work.lease', { worker: id, poll: ++poll, limit: 1 }, 1000)
      return runs[0] && { id: runs[0].id, lease }
    },
    lostOf: async (run) => (await client.callOnce('work.renew', { worker: id, runs: [run] }, 1000)).lost,
    cancelled: async () => (await client.call('work.cancelled', { worker: id })).runs,
  }
}

describe.each(everywhere)('cancelRun, $bus on $store', (setting) => {
  test('ends the run when the lease of a dead worker expires', async () => {
    const { world, job, start, logged } = await scene(setting)
    const work = job('work', { run: lost })
    const [worker, operator] = [await start({ lease: '2s' }), await start({ worker: false })]
    const id = await operator.enqueue(work)
    await world.settle()
    worker.wiring.crash()
    await operator.cancelRun(id)
    await world.advance('3s')
    expect(world.events.map(({ type }) => type)).toEqual(['JobStarted', 'JobCancelled'])
    expect(logged(WARN, 'goes back in the queue')).toEqual([])
  })

  test.each([
    ['at once', {}, 'cancelled'],
    ['after one more lease, if it holds a limit', { concurrency: 1 }, 'running'],
  ])('tells a worker of release 0.1 that its lease is lost, and ends the run %s', async (_when, traits, state) => {
    const { world, start } = await scene(setting)
    const operator = await start({ jobs: undefined })
    const old = await handWorker(operator, { name: 'work', ...traits })
    const id = await operator.enqueue('work')
    const run = await old.take()
    await operator.cancelRun(id)
    expect(await old.lostOf(run)).toEqual([id])
    expect(await operator.getRun(id)).toMatchObject({ state })
    await world.advance('2s')
    expect(await old.lostOf(run)).toEqual([id])
    await world.advance('1s')
    expect(await operator.getRun(id)).toMatchObject({ state: 'cancelled' })
  })

  test('tells the holder of a lapsed lease, whose result then does not count', async () => {
    const { world, start } = await scene(setting)
    const operator = await start({ jobs: undefined })
    const slow = await handWorker(operator, { name: 'work' }, { resumes: true })
    const id = await operator.enqueue('work')
    const run = await slow.take()
    await world.advance('4s')
    await operator.cancelRun(id)
    expect(await slow.cancelled()).toEqual([run])
    const settling = operator.service.client.call('work.settle', { run, outcome: 'completed' })
    await expect(settling).rejects.toEqual(refusal('LEASE_LOST'))
    expect(await operator.getRun(id)).toMatchObject({ state: 'cancelled' })
  })

  test.each(['completed', 'handed-back', 'confirmed'])(
    'tells both workers of a run that was leased again, and ends it when it is %s',
    async (outcome) => {
      const { world, start } = await scene(setting)
      const operator = await start({ jobs: undefined })
      const slow = await handWorker(operator, { name: 'work' }, { resumes: true })
      const id = await operator.enqueue('work')
      const lapsed = await slow.take()
      await world.advance('4s')
      const next = await handWorker(operator, { name: 'work' }, { id: 'next', resumes: true })
      const unconfirmed = await next.take()
      await operator.cancelRun(id)
      expect([await slow.cancelled(), await next.cancelled()]).toEqual([[lapsed], [unconfirmed]])
      if (outcome !== 'confirmed') await operator.service.client.call('work.settle', { run: lapsed, outcome })
      expect(await next.lostOf(unconfirmed)).toEqual([id])
      expect(await operator.getRun(id)).toMatchObject({ state: 'cancelled' })
    },
  )
})
