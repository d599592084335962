import { pino } from 'pino'
import { describe, expect, onTestFinished, test } from 'vitest'
import { z } from 'zod'
import { defineJob, type HeartOptions, type OnFailureInput, PermanentError } from '../../../index.ts'
import { testHeart } from '../../../testing.ts'
import { gate } from '../../support/gate.ts'
import { lost } from '../../support/process-wiring.ts'
import { all, fail, refusal, scene, tamper, times } from '../../support/scene.ts'
import { at, everywhere, type Setting } from '../../support/world.ts'

const once = { retry: { attempts: 1 } }

/** A scene with the job `work`, whose `onFailure` is the job `alert`. */
async function alerting(setting: Setting, traits: object, options: HeartOptions = {}, alertTraits = {}) {
  const parts = await scene(setting, options)
  const alert = parts.job('alert', alertTraits)
  const work = parts.job('work', { onFailure: alert, ...traits })
  return { ...parts, work, alerts: () => parts.calls.filter(({ job }) => job === 'alert') }
}

describe.each(everywhere)('onFailure, $bus on $store', (setting) => {
  test('is enqueued after the last attempt, for the same user, scope and workflow, once per failure', async () => {
    const { world, start, work, alerts } = await alerting(setting, { retry: { attempts: 2, backoff: 100 }, run: fail })
    const worker = await start()
    const owner = { userId: 'ann', scope: { tenant: 'acme' } }
    const runId = await worker.enqueue(work, 'private', owner)
    await world.advance('1s')
    const { workflowId, error } = await worker.getRun(runId)
    expect(alerts()).toMatchObject([{ ...owner, workflowId, at: at('10:00:00.100') }])
    expect(alerts()[0].input).toEqual({ runId, job: 'work', error })
    await worker.retryRun(runId)
    await world.advance('1s')
    expect(alerts()).toHaveLength(2)
  })

  test('follows a PermanentError, a damaged run, a refused fire and an overtaken run', async () => {
    const { world, start, work, alerts } = await alerting(
      setting,
      { retry: { backoff: '1h' }, run: ({ input }) => Promise.reject(new (input ? PermanentError : Error)('no')) },
      { admit: ({ input }) => input !== 'unwelcome' },
    )
    const worker = await start()
    await worker.enqueue(work, 'hopeless')
    await tamper(world, 'runs', await worker.enqueue(work, undefined, { after: 100 }), () => 'junk')
    await worker.scheduleHeartbeat({ id: 'refused', job: work, input: 'unwelcome', after: 200 }, 'ann')
    await worker.scheduleHeartbeat({ id: 'overtaken', job: work, recurrence: { every: '1s' }, maxFires: 2 }, 'ann')
    await world.advance('3s')
    const causes = ['no', 'damaged', 'not admitted', 'next occurrence came due']
    expect(alerts().map(({ input }) => input.error.message)).toEqual(
      causes.map((cause) => expect.stringContaining(cause)),
    )
    const failed = await all(worker.listRuns({ state: 'failed' }))
    expect(alerts().map(({ input }) => input.runId)).toEqual(failed.map(({ id }) => id))
  })

  test('follows the last lost lease', async () => {
    const { world, start, work, alerts } = await alerting(setting, { run: lost })
    const operator = await start({ worker: false })
    const id = await operator.enqueue(work)
    await tamper(world, 'runs', id, (json) => JSON.stringify({ ...JSON.parse(json), losses: 4 }), 'progress')
    const doomed = await start({ lease: '1s' })
    doomed.wiring.crash()
    await start()
    await world.advance('3s')
    expect(alerts()).toMatchObject([{ input: { runId: id, error: { code: 'LEASE_LOST' } } }])
  })

  test("needs no run of the workflow's budget, and uses none, even when it is retried", async () => {
    let isAdmitting = false
    const admit = ({ job }) => job === 'work' || isAdmitting
    const { world, start, work, alerts } = await alerting(setting, { ...once, run: fail }, { admit })
    const worker = await start()
    await worker.enqueue(work, undefined, { budget: { runs: 1 } })
    await world.settle()
    const [refused] = await all(worker.listRuns({ job: 'alert' }))
    expect(refused).toMatchObject({ state: 'failed', error: { code: 'FORBIDDEN' } })
    isAdmitting = true
    await worker.retryRun(refused.id)
    await world.settle()
    expect(alerts()).toHaveLength(1)
    const { workflow } = await worker.service.client.call('admin.getWorkflow', { id: refused.workflowId })
    expect(workflow.spent.runs).toBe(1)
  })

  test('follows a fire that the budget refuses', async () => {
    const { world, start, work, alerts } = await alerting(setting, {})
    await (await start()).scheduleHeartbeat({ id: 'h', job: work, after: 100, budget: { runs: 0 } }, 'ann')
    await world.advance('1s')
    expect(alerts()).toMatchObject([{ input: { error: { code: 'BUDGET_EXHAUSTED' } } }])
  })

  test('is not enqueued for its own failure, for a dismissed run or for a cancelled one', async () => {
    const held = gate()
    const traits = { ...once, run: () => held.opened.then(fail) }
    const { world, start, work, alerts } = await alerting(setting, traits, {}, { ...traits, onFailure: 'alert' })
    const worker = await start()
    const runId = await worker.enqueue(work)
    await worker.enqueue(work, undefined, { userId: 'gone' })
    const cancelled = await worker.enqueue(work)
    await world.settle()
    await worker.removeUser('gone')
    await worker.cancelRun(cancelled)
    held.open()
    await world.advance('1s')
    expect(alerts()).toMatchObject([{ input: { runId } }])
    expect(await all(worker.listRuns({ job: 'alert' }))).toMatchObject([{ state: 'failed' }])
  })

  test('waits for admit, which one of two Hearts asks once', async () => {
    const answer = gate()
    const asked = []
    const admit = (submission) => submission.job === 'work' || (asked.push(submission) && answer.opened)
    const { world, start, work, alerts } = await alerting(setting, { ...once, run: fail }, { admit })
    await world.heart({ admit })
    const worker = await start()
    const runId = await worker.enqueue(work, undefined, { userId: 'ann' })
    await world.advance('3s')
    expect(await all(worker.listRuns({ job: 'alert' }))).toMatchObject([{ state: 'pending' }])
    answer.open()
    await world.advance('4s')
    expect(asked).toMatchObject([{ job: 'alert', userId: 'ann', scope: {}, input: { runId } }])
    expect(alerts()).toHaveLength(1)
  })

  test('survives a Heart that crashes while it asks admit', async () => {
    const admit = ({ job }) => job === 'work' || lost()
    const { world, heart, start, work, alerts } = await alerting(setting, { ...once, run: fail }, { admit })
    await (await start()).enqueue(work)
    await world.settle()
    heart.wiring.crash()
    await world.settle()
    await world.heart({ admit: () => true })
    await world.advance('7s')
    expect(alerts()).toMatchObject([{ at: at('10:00:06') }])
  })

  test.each([
    [2, 'completed'],
    [3, 'failed'],
  ])('asks an admit that throws %i times again, as often as its retry allows: %s', async (errors, state) => {
    let asked = 0
    const admit = ({ job }) => job === 'work' || ++asked > errors || fail()
    const retry = { attempts: 3, backoff: 100 }
    const { world, start, work } = await alerting(setting, { ...once, run: fail }, { admit }, { retry })
    const worker = await start()
    await worker.enqueue(work)
    await world.advance('2s')
    expect(asked).toBe(3)
    expect(await all(worker.listRuns({ job: 'alert' }))).toMatchObject([{ state, endedAt: at('10:00:00.300') }])
  })

  test('stays cancelled if that happens while admit is asked', async () => {
    const answer = gate()
    const admit = ({ job }) => job === 'work' || answer.opened
    const { world, start, work, alerts } = await alerting(setting, { ...once, run: fail }, { admit })
    const worker = await start()
    await worker.enqueue(work)
    await world.settle()
    const [{ id }] = await all(worker.listRuns({ job: 'alert' }))
    await worker.cancelRun(id)
    answer.open()
    await world.advance('1s')
    expect(await worker.getRun(id)).toMatchObject({ state: 'cancelled' })
    expect(alerts()).toEqual([])
  })

  test("may name another app's job, and fails visibly if that job has become recurring", async () => {
    const { world, job, start, calls } = await scene(setting)
    const ops = await start({ app: 'ops', jobs: [job('alert')] })
    const worker = await start({ jobs: [job('work', { ...once, onFailure: 'alert', run: fail })] })
    await worker.enqueue('work')
    await world.settle()
    await world.finish(ops.stop())
    await start({ app: 'ops', jobs: [job('alert', { every: '1h' })] })
    await worker.enqueue('work')
    await world.settle()
    expect(calls.map(({ job }) => job)).toEqual(['work', 'alert', 'work'])
    expect(await all(worker.listRuns({ job: 'alert' }))).toMatchObject([
      { state: 'completed' },
      { state: 'failed', error: { message: expect.stringContaining('is recurring') } },
    ])
  })
})

describe('onFailure', () => {
  const [setting] = everywhere

  test('gets a shortened error, however long the one that a worker reported', async () => {
    const { start, work } = await alerting(setting, {})
    const operator = await start({ worker: false })
    const { client } = operator.service
    const worker = { id: 'wordy', concurrency: 1, lease: 30_000 }
    await client.call('work.declare', { app: 'test', worker, jobs: [{ name: 'work', onFailure: 'alert' }] })
    const id = await operator.enqueue(work)
    const { lease } = await client.callOnce('work.lease', { worker: 'wordy', poll: 1, limit: 1 }, 1000)
    const text = '\u0001'.repeat(16_384)
    const error = { message: text, stack: text, cause: text }
    await client.call('work.settle', { run: { id, lease }, outcome: 'failed', permanent: true, error })
    const [{ input }] = await all(operator.listRuns({ job: 'alert' }))
    expect(JSON.stringify(input).length).toBeLessThan(80_000)
  })

  test('has at most 1,000 calls of admit in flight, and every run gets its turn', async () => {
    const answer = gate()
    let asked = 0
    const admit = ({ job }) => job === 'work' || (++asked && answer.opened)
    const { world, start, work, alerts } = await alerting(setting, { ...once, run: fail }, { admit })
    const worker = await start({ concurrency: 500 })
    await Promise.all(times(1100, () => worker.enqueue(work)))
    await world.advance('1s')
    expect(asked).toBe(1000)
    answer.open()
    await world.advance('2s')
    expect(asked).toBe(1100)
    expect(new Set(alerts().map(({ input }) => input.runId)).size).toBe(1100)
  })

  test.each([undefined, async () => true])('runs within runJobs of the test kit, with admit %o', async (admit) => {
    const heard: OnFailureInput[] = []
    const alert = defineJob({ name: 'alert', input: z.custom<OnFailureInput>(), run: ({ input }) => heard.push(input) })
    const work = defineJob({ name: 'work', ...once, onFailure: alert, run: fail })
    const kit = await testHeart({ jobs: [work, alert], heart: { admit }, logger: pino({ level: 'silent' }) })
    onTestFinished(kit.stop)
    const runId = await work.enqueue()
    await kit.runJobs()
    expect(heard).toMatchObject([{ runId, job: 'work', error: { message: 'boom' } }])
  })

  test.each([true, false])('is refused at the start if it is unknown or recurring, worker %s', async (worker) => {
    const { job, start } = await scene(setting)
    const work = job('work', { onFailure: 'alert' })
    const named = 'Job "work" has "alert" as its `onFailure`'
    await expect(start({ worker, jobs: [work] })).rejects.toEqual(refusal('UNKNOWN_JOB', named))
    const recurring = job('alert', { every: '1h' })
    const recurs = refusal('VALIDATION_FAILED', 'the recurring job "alert" as its `onFailure`')
    await expect(start({ worker, jobs: [work, recurring] })).rejects.toEqual(recurs)
    await start({ app: 'ops', jobs: [recurring] })
    await expect(start({ worker, jobs: [work] })).rejects.toEqual(recurs)
    expect(() => job('other', { onFailure: recurring })).toThrow(recurs)
  })
})
