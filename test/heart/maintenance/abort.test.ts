import { once } from 'node:events'
import { describe, expect, test } from 'vitest'
import { all, outcomeOf, refusal, times } from '../../support/scene.ts'
import { everywhere } from '../../support/world.ts'
import { clearingScene, MANY } from './clearing-scene.ts'

const untilAborted = ({ signal }) => once(signal, 'abort')

describe.each(everywhere)('`abort` on $bus and $store', (setting) => {
  test.each([
    ['cancelWorkflow', 'workflowId'],
    ['removeUser', 'userId'],
  ])('makes `%s` cancel the running runs, even if they were dismissed before', async (method, key) => {
    const { world, job, start, calls, operator } = await clearingScene(setting)
    const work = job('work', { run: untilAborted, onFailure: 'filler' })
    await start()
    for (const userId of ['ann', 'bob']) await operator.enqueue(work, undefined, { userId })
    await world.settle()
    const aborted = () => calls.map(({ signal }) => signal.aborted)

    await operator[method](calls[0][key], { abort: false })
    await world.advance('1s')
    expect(aborted()).toEqual([false, false])

    expect(await operator[method](calls[0][key], { abort: true })).toEqual({ heartbeats: 0, runs: 0 })
    await world.advance('1s')
    expect(aborted()).toEqual([true, false])
    expect(await all(operator.listRuns())).toMatchObject([{ state: 'cancelled' }, { state: 'running' }])
    expect(world.eventsOf('JobCancelled')).toMatchObject([{ reason: 'dismissed' }])
  })

  test('does not wait for the batches, and spares a run that starts afterwards', async () => {
    const { world, job, start, calls, operator, addRuns, beginRemoving } = await clearingScene(setting)
    const work = job('work', { run: untilAborted })
    await start()
    await addRuns('ann')
    await operator.enqueue(work, 'before', { userId: 'ann' })
    await world.settle()

    const finish = await beginRemoving('ann', { abort: true })
    await operator.enqueue(work, 'after', { userId: 'ann' })
    await world.advance(900)
    expect(calls.map(({ signal }) => signal.aborted)).toEqual([true, false])

    expect(await finish()).toEqual({ heartbeats: 0, runs: MANY })
    await world.advance('1s')
    expect(calls[1].signal.aborted).toBe(false)
  })

  test('cancels the run that asks for it, which still gets its counts', async () => {
    const { world, job, start, addRuns } = await clearingScene(setting)
    let outcomes: unknown[]
    const leave = job('leave', {
      orchestrator: true,
      async run({ enqueue }) {
        outcomes = [await worker.removeUser('ann', { abort: true }), await outcomeOf(enqueue('filler'))]
      },
    })
    const worker = await start()
    await addRuns('ann', 2 * MANY)
    const id = await worker.enqueue(leave, undefined, { userId: 'ann' })
    await world.settle()

    expect(outcomes).toEqual([{ heartbeats: 0, runs: 2 * MANY }, refusal('FORBIDDEN', 'was cancelled')])
    expect(await worker.getRun(id)).toMatchObject({ state: 'cancelled' })
  })
})

test('wrong options are refused by name, and nothing is cleared', async () => {
  const { operator, addRuns } = await clearingScene(everywhere[0])
  await addRuns('ann', 2)

  expect(await outcomeOf(operator.removeUser('ann', { abort: 'yes' }))).toEqual(refusal('VALIDATION_FAILED', 'abort'))
  expect(await outcomeOf(operator.removeUser('ann', { force: true }))).toEqual(refusal('VALIDATION_FAILED', 'force'))
  expect(await outcomeOf(operator.cancelWorkflow('w', true))).toEqual(refusal('VALIDATION_FAILED', 'options'))
  expect(await all(operator.listRuns())).toMatchObject(times(2, () => ({ state: 'pending' })))
})
