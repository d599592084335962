import { describe, expect, test } from 'vitest'
import { pagesOf } from '../../../events/client/paging.ts'
import { PermanentError, ScheduleHeartbeat } from '../../../index.ts'
import { gate } from '../../support/gate.ts'
import { all, fail, outcomeOf, refusal, times } from '../../support/scene.ts'
import { everywhere } from '../../support/world.ts'
import { clearingScene, MANY } from './clearing-scene.ts'

const once = { retry: { attempts: 1 } }

// In each test, the first batch is spent on heartbeats, and less than a second passes. So no batch visits what is tested.

describe.each(everywhere)('before its batches come to them, a removed user on $bus and $store', (setting) => {
  test('has no heartbeat fired and no run started, and each is counted once', async () => {
    const { world, job, start, calls, operator, addHeartbeats, beginRemoving } = await clearingScene(setting)
    const work = job('work', { conversational: true })
    await start({ concurrency: 2 })
    await addHeartbeats('ann')
    for (const userId of ['ann', 'bob']) {
      await operator.scheduleHeartbeat({ id: `${userId} once`, job: work, after: 100 }, userId)
      await operator.scheduleHeartbeat({ id: `${userId} often`, job: work, recurrence: { every: 500 } }, userId)
      for (const conversationId of [undefined, undefined, userId, userId])
        await operator.enqueue(work, undefined, { userId, conversationId, after: 100 })
    }

    const finish = await beginRemoving('ann')
    await world.advance(900)

    expect(calls.map(({ userId }) => userId)).toEqual(times(6, () => 'bob'))
    expect(world.eventsOf('JobCancelled')).toMatchObject(times(4, () => ({ reason: 'dismissed' })))
    expect(await finish()).toEqual({ heartbeats: MANY + 2, runs: 4 })
    expect(world.eventsOf('CancelHeartbeat')).toHaveLength(MANY + 2)
    expect(world.eventsOf('HeartbeatSkipped')).toEqual([])
  })

  test('has a running run whose requests are dropped, and whose failure enqueues nothing', async () => {
    const { world, job, start, calls, operator, addHeartbeats, beginRemoving } = await clearingScene(setting)
    const held = gate()
    let outcomes: unknown[]
    const agent = job('agent', {
      orchestrator: true,
      onFailure: job('alert'),
      async run({ enqueue, publish, reschedule }) {
        await held.opened
        const other = new ScheduleHeartbeat({ id: 'other', job: 'agent', after: 0 })
        outcomes = await Promise.all([reschedule({ after: 0 }), publish(other), enqueue('agent')])
        throw new PermanentError('boom')
      },
    })
    await start()
    await addHeartbeats('ann')
    await operator.scheduleHeartbeat({ id: 'agent', job: agent, after: 0 }, 'ann')
    await world.settle()

    const finish = await beginRemoving('ann')
    held.open()
    await world.advance(100)

    expect(outcomes).toMatchObject([{ outcome: 'dropped' }, { outcome: 'dropped' }, expect.any(String)])
    expect(await finish()).toEqual({ heartbeats: MANY, runs: 0 })
    expect(await all(operator.listRuns())).toMatchObject([{ state: 'failed' }, { job: 'agent', state: 'cancelled' }])
    expect(calls).toHaveLength(1)
  })

  test('has nothing created by an `admit` that answers late, and no run cancelled as late', async () => {
    const answer = gate()
    const admit = ({ job }) => (job === 'alert' ? answer.opened.then(() => false) : true)
    const { world, job, start, operator, addHeartbeats, beginRemoving } = await clearingScene(setting, { admit })
    const alert = job('alert', { onFailure: 'filler' })
    const work = job('work', { ...once, onFailure: alert, run: fail })
    await start()
    await operator.pauseJob('filler')
    await addHeartbeats('ann')
    await operator.scheduleHeartbeat({ id: 'asking', job: alert, after: 0 }, 'ann')
    await operator.scheduleHeartbeat({ id: 'late', job: 'filler', after: 0, maxLateness: 500 }, 'ann')
    await operator.enqueue(work, undefined, { userId: 'ann' })
    await world.advance(100)

    const finish = await beginRemoving('ann')
    answer.open()
    await world.advance(800)

    expect(world.eventsOf('JobCancelled')).toMatchObject(times(2, () => ({ reason: 'dismissed' })))
    expect(world.eventsOf('JobFailed')).toHaveLength(1)
    expect(await finish()).toEqual({ heartbeats: MANY + 1, runs: 2 })
  })

  test('is cleared as far as every lookup, list, command and export can tell', async () => {
    const { world, job, start, operator, client, addHeartbeats, beginRemoving } = await clearingScene(setting)
    const work = job('work', { ...once, run: fail })
    await start()
    await operator.pauseJob('filler')
    await addHeartbeats('ann', { budget: { runs: 5 } })
    const failed = await operator.enqueue(work, undefined, { userId: 'ann' })
    for (const id of ['a', 'b', 'c', 'd']) await operator.scheduleHeartbeat({ id, job: work, after: '1h' }, 'ann')
    await operator.scheduleHeartbeat({ id: 'fired', job: 'filler', after: 0 }, 'ann')
    await world.settle()
    const [{ jobId: pending }] = world.eventsOf('HeartbeatFired')
    const exported = async () => {
      const pages = await all(pagesOf((cursor) => client.call('admin.export', { cursor })))
      return pages.flatMap(({ lines }) => lines).filter(({ record }) => (record.value ?? record).userId === 'ann')
    }

    const finish = await beginRemoving('ann')

    expect(await operator.getHeartbeat('a')).toBeUndefined()
    expect(await all(operator.listHeartbeats())).toEqual([])
    expect(await client.call('admin.upcoming', {})).toEqual({ heartbeats: [] })
    const cancelled = { state: 'cancelled', error: { message: expect.stringContaining('its user was removed') } }
    expect(await operator.getRun(pending)).toMatchObject(cancelled)
    expect((await operator.explain('fired')).history.at(-1)).toMatchObject({ run: cancelled })
    expect(await all(operator.listRuns({ userId: 'ann' }))).toMatchObject([{ state: 'failed' }, cancelled])
    expect(await all(operator.listRuns({ state: 'pending' }))).toEqual([])
    const lines = await exported()
    const others = lines.filter(({ kind, record }) => kind !== 'workflow' || record.rootId !== undefined)
    expect(others).toMatchObject([{ kind: 'run', record: { id: failed, dismissed: true } }])

    expect(await outcomeOf(operator.triggerHeartbeat('a'))).toEqual(refusal('NOT_FOUND'))
    expect(await outcomeOf(operator.pauseHeartbeat('b'))).toEqual(refusal('NOT_FOUND'))
    expect(await operator.cancelHeartbeat('c')).toEqual({ outcome: 'absent' })
    expect(await operator.cancelRun(pending)).toEqual({ outcome: 'ended' })
    expect(await finish()).toEqual({ heartbeats: MANY + 4, runs: 1 })
    expect(await exported()).toEqual(
      lines.map(({ record, ...line }) => ({ ...line, record: expect.objectContaining({ id: record.id }) })),
    )
  })

  test('can start afresh, under the same ids, budgets and quota, and that work is spared', async () => {
    const limits = { heartbeatsPerUser: MANY + 1 }
    const { world, job, start, calls, operator, addHeartbeats, beginRemoving } = await clearingScene(setting, {
      limits,
    })
    const work = job('work')
    await start()
    await addHeartbeats('ann', { budget: { runs: 1 } })
    const spec = { id: 'same', job: work, after: 0, recurrence: { every: '1h' }, budget: { runs: 1 } }
    const before = await operator.scheduleHeartbeat(spec, 'ann')
    await world.settle()
    await operator.pauseHeartbeat('same')

    const finish = await beginRemoving('ann')
    await operator.scheduleHeartbeat({ id: 'new', job: work, after: 500 }, 'ann')
    const after = await operator.scheduleHeartbeat({ ...spec, after: 500 }, 'ann')
    await operator.enqueue(work, undefined, { userId: 'ann', after: 500 })
    await operator.enqueue(work, undefined, { userId: 'ann' })
    await world.settle()

    expect(calls).toHaveLength(2)
    expect(after).toMatchObject({ outcome: 'scheduled', heartbeat: { state: 'active' } })
    expect(after.heartbeat.workflowId).not.toBe(before.heartbeat.workflowId)
    expect(await finish()).toEqual({ heartbeats: MANY + 1, runs: 0 })
    await world.advance(500)
    expect(calls).toHaveLength(5)
    const again = await operator.scheduleHeartbeat(spec, 'ann')
    expect(again.heartbeat.workflowId).toBe(after.heartbeat.workflowId)
  })

  test('is still held to the quota', async () => {
    const limits = { heartbeatsPerUser: MANY }
    const { operator, addHeartbeats, beginRemoving } = await clearingScene(setting, { limits })
    await addHeartbeats('ann')
    await beginRemoving('ann')
    await addHeartbeats('ann')

    const oneMore = operator.scheduleHeartbeat({ id: 'more', job: 'filler', after: '1h' }, 'ann')
    expect(await outcomeOf(oneMore)).toEqual(refusal('LIMIT_EXCEEDED'))
  })

  test('can be removed again, which clears only the work created in between', async () => {
    const { operator, addHeartbeats, addRuns, beginRemoving } = await clearingScene(setting)
    await addHeartbeats('ann')
    await addRuns('ann')

    const finish = await beginRemoving('ann')
    const [first] = await addRuns('ann', 3)
    await operator.scheduleHeartbeat({ id: 'between', job: 'filler', after: '1h' }, 'ann')

    expect(await operator.cancelWorkflow((await operator.getRun(first)).workflowId)).toEqual({ heartbeats: 0, runs: 1 })
    expect(await operator.removeUser('ann')).toEqual({ heartbeats: 1, runs: 2 })
    expect(await finish()).toEqual({ heartbeats: MANY, runs: MANY })
  })

  test('has a run that its worker cannot take back after its lease has lapsed', async () => {
    const { world, client, operator, addHeartbeats, beginRemoving } = await clearingScene(setting)
    const worker = { id: 'slow', concurrency: 1, lease: 200, resumes: true }
    await client.call('work.declare', { app: 'other', worker, jobs: [{ name: 'work', orchestrator: true }] })
    await addHeartbeats('ann')
    const id = await operator.enqueue('work', undefined, { userId: 'ann' })
    const { lease } = await client.callOnce('work.lease', { worker: 'slow', poll: 1, limit: 1 }, 1000)
    await world.advance(300)

    const finish = await beginRemoving('ann', { abort: true })

    const run = { id, lease }
    expect(await outcomeOf(client.call('work.enqueue', { job: 'work', run }))).toEqual(refusal('LEASE_LOST'))
    expect(await client.call('work.renew', { worker: 'slow', runs: [run] })).toMatchObject({ lost: [id] })
    expect(await finish()).toEqual({ heartbeats: MANY, runs: 1 })
    expect(await client.call('work.cancelled', { worker: 'slow' })).toEqual({ runs: [run] })
  })
})
