import { describe, expect, test } from 'vitest'
import { all, fail, outcomeOf, refusal, scene } from '../../support/scene.ts'
import { everywhere } from '../../support/world.ts'

/** Each owner has a heartbeat and a failed run. The first three are within the bounds of Ann's run for tenant A. */
const owners = {
  same: ['ann', { tenant: 'A' }],
  narrower: ['ann', { tenant: 'A', room: '1' }],
  unscoped: ['ann', {}],
  otherTenant: ['ann', { tenant: 'B' }],
  otherUser: ['bob', { tenant: 'A' }],
}
const own = ['same', 'narrower', 'unscoped']
const foreign = ['otherTenant', 'otherUser']

describe.each(everywhere)("isolateUsers: 'strict', $bus on $store", (setting) => {
  async function tenants(isolateUsers = 'strict') {
    const { world, job, start } = await scene(setting, { isolateUsers })
    let action
    let result
    job('broken', { retry: { attempts: 1 }, run: fail })
    job('agent', { orchestrator: true, run: async (context) => (result = await outcomeOf(action(context))) })
    const dispatcher = await start()
    const runs = {}
    const workflows = {}
    for (const [id, [userId, scope]] of Object.entries(owners)) {
      const spec = { id, job: 'broken', input: id, after: '1h' }
      workflows[id] = (await dispatcher.scheduleHeartbeat(spec, userId, { scope })).heartbeat.workflowId
      runs[id] = await dispatcher.enqueue('broken', id, { userId, scope })
    }
    await world.settle()
    async function asAnn(call) {
      action = async (context) => call(context)
      await dispatcher.enqueue('agent', undefined, { userId: 'ann', scope: { tenant: 'A' } })
      await world.settle()
      return result
    }
    return { world, dispatcher, runs, workflows, asAnn }
  }
  const inputs = (records) => records.flatMap((record) => record?.input ?? [])

  test('a run reads only the records within its bounds, and an operator reads all', async () => {
    const { dispatcher, runs, asAnn } = await tenants()
    const ids = Object.keys(owners)
    const read = async () => [
      inputs(await all(dispatcher.listHeartbeats())),
      inputs(await all(dispatcher.listRuns())),
      inputs(await Promise.all(ids.map((id) => dispatcher.getHeartbeat(id)))),
      inputs(await Promise.all(ids.map((id) => dispatcher.getRun(runs[id])))),
      inputs((await Promise.all(ids.map((id) => dispatcher.explain(id)))).map(({ heartbeat }) => heartbeat)),
    ]
    expect(await asAnn(read)).toEqual(Array(5).fill(own))
    expect(await read()).toEqual(Array(5).fill(ids))
    expect(await asAnn(() => all(dispatcher.listHeartbeats({ userId: 'bob' })))).toEqual([])
    expect(await asAnn(() => all(dispatcher.listHeartbeats({ idPrefix: 'other' })))).toEqual([])
    expect(await asAnn(() => dispatcher.subscribe({}, () => {}))).toEqual(refusal('FORBIDDEN', 'subscribe'))
  })

  test('a run sees only its own part of the history of an id that has changed hands', async () => {
    const { dispatcher, asAnn } = await tenants()
    const publish = (id, input, scope) =>
      dispatcher.scheduleHeartbeat({ id, job: 'broken', input, after: '1h' }, 'ann', { scope })
    await publish('otherTenant', 'mine', { tenant: 'A' })
    await dispatcher.cancelHeartbeat('otherTenant')
    await publish('otherTenant', 'theirs', { tenant: 'B' })
    await dispatcher.cancelHeartbeat('otherTenant')
    const { history } = await asAnn(() => dispatcher.explain('otherTenant'))
    expect(history.map(({ type }) => type)).toEqual(['HeartbeatRequested', 'CancelHeartbeat'])
    expect(JSON.stringify(history)).not.toContain('"B"')
  })

  test('a run changes only the records within its bounds', async () => {
    const { dispatcher, runs, workflows, asAnn } = await tenants()
    const change = async (id) => {
      const outcomes = []
      for (const request of [
        () => dispatcher.pauseHeartbeat(id),
        () => dispatcher.resumeHeartbeat(id),
        () => dispatcher.triggerHeartbeat(id),
        () => dispatcher.retryRun(runs[id]),
        () => dispatcher.scheduleHeartbeat({ id, job: 'broken', after: '2h' }, 'ann'),
        () => dispatcher.cancelHeartbeat(id),
        () => dispatcher.cancelWorkflow(workflows[id]),
      ])
        outcomes.push((await outcomeOf(request()))?.code)
      return outcomes
    }
    for (const id of foreign) expect(await asAnn(() => change(id))).toEqual(Array(7).fill('FORBIDDEN'))
    expect(await asAnn(() => dispatcher.removeUser('ann'))).toEqual(refusal('FORBIDDEN', 'scope'))
    for (const id of own) expect(await asAnn(() => change(id))).toEqual(Array(7).fill(undefined))
    expect(await all(dispatcher.listHeartbeats())).toMatchObject(
      foreign.map((id) => ({ id, input: id, state: 'active' })),
    )
  })

  test('a run whose requests are dropped still cannot reach past its bounds', async () => {
    const { dispatcher, asAnn } = await tenants()
    await dispatcher.pauseHeartbeat('otherUser')
    const [paused, scheduled] = await asAnn(async ({ workflowId }) => {
      await dispatcher.cancelWorkflow(workflowId)
      const spec = { id: 'otherUser', job: 'broken', after: '1h' }
      return [await outcomeOf(dispatcher.pauseHeartbeat('otherUser')), await dispatcher.scheduleHeartbeat(spec, 'ann')]
    })
    expect(paused).toEqual(refusal('FORBIDDEN'))
    expect(scheduled).toMatchObject({ outcome: 'dropped', heartbeat: { userId: 'ann', state: 'active' } })
  })

  test.each([true, 'strict'])("with %s, a run cannot pause its heartbeat once that is another user's", async (mode) => {
    const { world, job, start } = await scene(setting, { isolateUsers: mode })
    const run = ({ heartbeatId }) => world.sleep('2s').then(() => outcomeOf(dispatcher.pauseHeartbeat(heartbeatId)))
    const work = job('work', { run })
    const dispatcher = await start()
    await dispatcher.scheduleHeartbeat({ id: 'ticket', job: work, after: 0 }, 'ann')
    await world.advance('1s')
    await dispatcher.scheduleHeartbeat({ id: 'ticket', job: work, after: '1h' }, 'bob')
    await world.advance('2s')
    expect(await dispatcher.getHeartbeat('ticket')).toMatchObject({ userId: 'bob', state: 'active' })
  })

  test("`true` still lets a run read everything, and change its user's records in any scope", async () => {
    const { dispatcher, asAnn } = await tenants(true)
    expect(inputs(await asAnn(() => all(dispatcher.listHeartbeats())))).toEqual(Object.keys(owners))
    expect(await asAnn(() => dispatcher.cancelHeartbeat('otherTenant'))).toEqual({ outcome: 'cancelled' })
  })
})
