import { describe, expect, test } from 'vitest'
import { ScheduleHeartbeat } from '../../../index.ts'
import { all, createScene } from '../../support/policy-scene.ts'
import { everywhere } from '../../support/world.ts'

describe.each(everywhere)('on $bus and $store', (setting) => {
  test.each([
    ['cancelWorkflow', (run) => run.workflowId],
    ['removeUser', (run) => run.userId],
  ])("`%s` cancels what waits, drops what a running run asks for, and spares others' work", async (method, keyOf) => {
    const { world, job, visit, release, started } = await createScene(setting)
    const outcomes = []
    const later = (id) => new ScheduleHeartbeat({ id, job: 'leaf', input: id, after: '1m' })
    const slow = job('slow', {
      orchestrator: true,
      holds: true,
      async run({ publish, enqueue }) {
        outcomes.push((await publish(later('afterwards'))).outcome)
        await enqueue('leaf', 'afterwards')
        throw new Error('It would be tried again.')
      },
    })
    const root = job('root', {
      orchestrator: true,
      run: ({ publish, enqueue }) =>
        Promise.all([publish(later('before')), enqueue('leaf', 'before', { after: '1m' }), enqueue(slow)]),
    })
    const dispatcher = await world.dispatcher({ jobs: [root, slow, job('leaf')] })
    const id = await dispatcher.enqueue(root, undefined, { userId: 'ann' })
    await dispatcher.scheduleHeartbeat(later('spared'), 'bob')
    await dispatcher.enqueue('leaf', 'spared', { after: '1m', userId: 'bob' })
    await world.settle()

    expect(await dispatcher[method](keyOf(await dispatcher.getRun(id)))).toEqual({ heartbeats: 1, runs: 1 })
    await release()
    await visit('10:05')

    expect(outcomes).toEqual(['dropped'])
    expect(started.map((run) => run.input ?? run.job)).toEqual(['root', 'slow', 'spared', 'spared'])
    const states = (await all(dispatcher.listRuns({ userId: 'ann' }))).map(({ state }) => state)
    expect(states).toEqual(['completed', 'cancelled', 'cancelled', 'cancelled'])
    expect(await dispatcher[method]('nobody')).toEqual({ heartbeats: 0, runs: 0 })
  })

  test('`removeUser` clears every workflow of the user, who can then start afresh', async () => {
    const { world, job, started } = await createScene(setting)
    const dispatcher = await world.dispatcher({ jobs: [job('tick')] })
    const spec = { id: 'a', job: 'tick', after: 0, recurrence: { every: '1h' }, budget: { runs: 1 } }
    await dispatcher.scheduleHeartbeat(spec, 'ann')
    await dispatcher.scheduleHeartbeat({ id: 'b', job: 'tick', after: '1h' }, 'ann')
    await dispatcher.pauseHeartbeat('b')
    await world.settle()

    expect(await dispatcher.removeUser('ann')).toEqual({ heartbeats: 2, runs: 0 })
    await dispatcher.scheduleHeartbeat(spec, 'ann')
    await world.settle()

    expect(started).toHaveLength(2)
  })
})
