import { expect, test } from 'vitest'
import { runsOf, tenants } from './tenants.ts'

test('a start counts against a rate from its report, though the run was cancelled on its way to the worker', async () => {
  const { world, operator, job, worker, enqueue, idOf, timeline } = await tenants()
  job('mail', { rate: { limit: 1, every: 500 }, run() {} })
  const { wiring } = await worker()
  wiring.freeze()
  await enqueue('mail', runsOf('ann', 2))
  await operator.cancelRun(idOf('ann1'))
  await world.advance(300)
  wiring.thaw()
  await world.advance('1s')
  expect(timeline()).toEqual(['ann1 at 300', 'ann2 at 800'])
})
