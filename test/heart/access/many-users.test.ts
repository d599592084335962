import { describe, expect, test } from 'vitest'
import { CancelHeartbeat, ScheduleHeartbeat } from '../../../index.ts'
import { codeOf, createScene } from '../../support/policy-scene.ts'
import { everywhere } from '../../support/world.ts'

describe.each(everywhere)('on $bus and $store', (setting) => {
  /** Ann has the heartbeat `anns`, and a run of Bob's makes these requests. */
  async function bobAsks(options, requests, annsPlan = { after: '1h' }) {
    const scene = await createScene(setting, options)
    const results = []
    const meddle = scene.job('meddle', {
      orchestrator: true,
      async run(context) {
        for (const request of requests) results.push(await codeOf(request(context, dispatcher, heartbeat)))
      },
    })
    const dispatcher = await scene.world.dispatcher({ jobs: [meddle, scene.job('digest', { holds: true })] })
    const { heartbeat } = await dispatcher.scheduleHeartbeat({ id: 'anns', job: 'digest', ...annsPlan }, 'ann')
    await scene.world.settle()
    const runId = await dispatcher.enqueue(meddle, undefined, { userId: 'bob' })
    await scene.world.settle()
    return { ...scene, dispatcher, heartbeat, results, runId }
  }
  const cancel = ({ publish }) => publish(new CancelHeartbeat('anns'))
  const replace = ({ publish }) => publish(new ScheduleHeartbeat({ id: 'anns', job: 'digest', after: '2h' }))

  test("with `isolateUsers`, Bob's run can neither cancel nor replace Ann's heartbeat, and both are recorded", async () => {
    const { dispatcher, heartbeat, results, runId } = await bobAsks({ isolateUsers: true }, [cancel, replace])

    expect(results).toEqual(['FORBIDDEN', 'FORBIDDEN'])
    const explanation = await dispatcher.explain('anns')
    const refused = { type: 'HeartbeatRefused', reason: 'FORBIDDEN', by: { userId: 'bob', runId } }
    expect(explanation.history.slice(2)).toMatchObject([
      { ...refused, request: 'cancel' },
      { ...refused, request: 'schedule' },
    ])
    expect(explanation.heartbeat).toEqual(heartbeat)
    expect(await dispatcher.cancelHeartbeat('anns')).toEqual({ outcome: 'cancelled' })
  })

  test("nor can it reach Ann's heartbeat through the dispatcher's other methods", async () => {
    const { dispatcher, heartbeat, results } = await bobAsks({ isolateUsers: true }, [
      (_, dispatcher) => dispatcher.pauseHeartbeat('anns'),
      (_, dispatcher) => dispatcher.resumeHeartbeat('anns'),
      (_, dispatcher) => dispatcher.triggerHeartbeat('anns'),
      (_, dispatcher) => dispatcher.removeUser('ann'),
      (_, dispatcher, { workflowId }) => dispatcher.cancelWorkflow(workflowId),
    ])
    expect(results).toEqual(Array(5).fill('FORBIDDEN'))
    expect(await dispatcher.getHeartbeat('anns')).toEqual(heartbeat)
  })

  test("nor Ann's one-shot while its run is under way", async () => {
    const { results } = await bobAsks({ isolateUsers: true }, [cancel, replace], { after: 0 })
    expect(results).toEqual(['FORBIDDEN', 'FORBIDDEN'])
  })

  test("nor the id of Ann's recurrence while the run that cancelled it is under way", async () => {
    const { world, job } = await createScene(setting, { isolateUsers: true })
    const results = []
    const digest = job('digest', {
      async run({ publish }) {
        await publish(new CancelHeartbeat('anns'))
        await world.sleep('1s')
      },
    })
    const meddle = job('meddle', { run: async (context) => void results.push(await codeOf(cancel(context))) })
    const dispatcher = await world.dispatcher({ jobs: [digest, meddle] })
    await dispatcher.scheduleHeartbeat({ id: 'anns', job: digest, after: 0, recurrence: { every: '1h' } }, 'ann')
    await dispatcher.enqueue(meddle, undefined, { userId: 'bob', after: 500 })
    await world.advance('2s')
    expect(results).toEqual(['FORBIDDEN'])
  })

  test('without `isolateUsers`, ids are shared', async () => {
    const { results } = await bobAsks({}, [replace, cancel])
    expect(results).toMatchObject([{ outcome: 'rebound', heartbeat: { userId: 'bob' } }, { outcome: 'cancelled' }])
  })

  test('`heartbeatsPerUser` counts each user apart, and neither replacements nor ended heartbeats', async () => {
    const { world, job } = await createScene(setting, { limits: { heartbeatsPerUser: 2 } })
    const dispatcher = await world.dispatcher({ jobs: [job('tick')] })
    const schedule = (id, userId, plan = { after: '1h' }) =>
      codeOf(dispatcher.scheduleHeartbeat({ id, job: 'tick', ...plan }, userId).then(({ outcome }) => outcome))
    await schedule('ended', 'ann', { after: 0, maxFires: 1 })
    await world.settle()

    const together = await Promise.all(['a', 'c', 'e'].map((id) => schedule(id, 'ann')))
    expect(together).toEqual(['scheduled', 'scheduled', 'LIMIT_EXCEEDED'])
    expect(await schedule('a', 'ann')).toBe('rebound')
    expect(await schedule('bobs', 'bob')).toBe('scheduled')
    expect(await schedule('bobs', 'ann')).toBe('LIMIT_EXCEEDED')
    await dispatcher.cancelHeartbeat('a')
    expect(await schedule('e', 'ann')).toBe('scheduled')
  })

  test('`minInterval` holds for intervals and for the closest times of a cron', async () => {
    const { world } = await createScene(setting, { limits: { minInterval: '5m' } })
    const dispatcher = await world.dispatcher()
    const schedule = (recurrence) => dispatcher.scheduleHeartbeat({ id: 'a', job: 'tick', recurrence }, 'ann')

    for (const recurrence of [{ every: '299s' }, { cron: '0,4 9 * * 1' }, { cron: '1,58 0,23 * * *' }]) {
      expect(await codeOf(schedule(recurrence))).toBe('LIMIT_EXCEEDED')
    }
    expect(await dispatcher.getHeartbeat('a')).toBeUndefined()
    for (const recurrence of [{ every: '5m' }, { cron: '*/5 * * * *' }]) {
      expect(await schedule(recurrence)).toMatchObject({ heartbeat: { recurrence } })
    }
  })
})
