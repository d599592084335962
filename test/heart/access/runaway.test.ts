import { describe, expect, test } from 'vitest'
import { ScheduleHeartbeat } from '../../../index.ts'
import { all, createScene } from '../../support/policy-scene.ts'
import { everywhere } from '../../support/world.ts'

describe.each(everywhere)('a family that doubles each minute, on $bus and $store', (setting) => {
  async function grownFor(minutes) {
    const scene = await createScene(setting)
    const split = scene.job('split', {
      orchestrator: true,
      run: ({ heartbeatId, publish }) =>
        Promise.all(
          [0, 1].map((n) => publish(new ScheduleHeartbeat({ id: heartbeatId + n, job: split, after: '1m' }))),
        ),
    })
    const dispatcher = await scene.world.dispatcher({ jobs: [split] })
    const root = { id: 'root', job: split, after: 0, budget: { runs: 20 } }
    const { heartbeat } = await dispatcher.scheduleHeartbeat(root, 'ann')
    for (let minute = 1; minute <= minutes; minute++) await scene.visit(`10:0${minute}`)
    await scene.world.settle()
    return { ...scene, dispatcher, workflowId: heartbeat.workflowId }
  }

  test('stops at its budget of 20 runs', async () => {
    const { world, dispatcher, started } = await grownFor(6)

    expect(started).toHaveLength(20)
    expect(await all(dispatcher.listRuns({ state: 'completed' }))).toHaveLength(20)
    const refusals = world.eventsOf('HeartbeatFireFailed').map(({ failure }) => failure.code)
    expect(refusals).toEqual(Array(21).fill('BUDGET_EXHAUSTED'))
    expect(await all(dispatcher.listHeartbeats())).toEqual([])
  })

  test.each([
    [0, 1, 2],
    [2, 7, 8],
    [4, 20, 10],
  ])('is cleared by one `cancelWorkflow` after %i minutes and %i runs', async (minutes, runs, heartbeats) => {
    const { world, dispatcher, workflowId, visit, started } = await grownFor(minutes)

    expect(await dispatcher.cancelWorkflow(workflowId)).toEqual({ heartbeats, runs: 0 })
    await visit('11:00')

    expect(await all(dispatcher.listHeartbeats())).toEqual([])
    expect(world.eventsOf('CancelHeartbeat')).toHaveLength(heartbeats)
    expect(started).toHaveLength(runs)
  })
})
