import { once } from 'node:events'
import { describe, expect, onTestFinished, test } from 'vitest'
import { iso } from '../../../events/contract/time.ts'
import { defineJob, RetryAfter, ScheduleHeartbeat } from '../../../index.ts'
import { Metrics } from '../../../stethoscope/metrics.ts'
import { testHeart } from '../../../testing.ts'
import { gate } from '../../support/gate.ts'
import { lost } from '../../support/process-wiring.ts'
import { all, fail, outcomeOf, refusal, scene, times, WARN } from '../../support/scene.ts'
import { at, everywhere, World } from '../../support/world.ts'

const untilAborted = ({ signal }) => once(signal, 'abort')

describe.each(everywhere)('cancelRun, $bus on $store', (setting) => {
  test('keeps a pending run from starting, and leaves an ended one alone', async () => {
    const { world, job, start, calls } = await scene(setting)
    const work = job('work')
    const worker = await start()
    const [done, later] = [await worker.enqueue(work), await worker.enqueue(work, undefined, { after: '1s' })]
    expect(await worker.cancelRun(later)).toEqual({ outcome: 'cancelled' })
    await world.advance('2s')
    for (const id of [done, later]) expect(await worker.cancelRun(id)).toEqual({ outcome: 'ended' })
    await expect(worker.cancelRun('nope')).rejects.toEqual(refusal('NOT_FOUND', '"nope"'))
    expect(calls).toHaveLength(1)
    expect(await all(worker.listRuns())).toMatchObject([
      { state: 'completed' },
      { state: 'cancelled', error: { message: 'Cancelled by request.' } },
    ])
    expect(world.eventsOf('JobCancelled')).toMatchObject([
      { reason: 'requested', message: 'Job "work" was cancelled by request', snapshot: { jobId: later } },
    ])
  })

  test('aborts that run alone within a second, on a worker with no free slot, with two Hearts', async () => {
    const { world, job, start, calls } = await scene(setting)
    await world.heart()
    const work = job('work', { run: untilAborted })
    await start({ concurrency: 2 })
    const operator = await start({ worker: false })
    const id = await operator.enqueue(work)
    await operator.enqueue(work)
    await world.advance('2.1s')
    const logsBefore = world.logs.length
    expect(await operator.cancelRun(id)).toEqual({ outcome: 'cancelled' })
    await world.advance(600)
    expect(calls.filter(({ signal }) => signal.aborted)).toMatchObject([
      { id, signal: { reason: { name: 'AbortError', message: 'The run was cancelled.' } } },
    ])
    expect(await operator.getRun(id)).toMatchObject({ state: 'cancelled' })
    expect(world.eventsOf('JobCancelled')).toMatchObject([{ reason: 'requested', duration: expect.any(Number) }])
    expect(world.logs.slice(logsBefore).filter(({ level }) => level >= WARN)).toEqual([])
  })

  test('ends the run as cancelled whether its handler returns, fails or asks to be retried', async () => {
    const { world, job, start } = await scene(setting)
    const held = gate()
    const endings = [() => {}, fail, () => Promise.reject(new RetryAfter(0))]
    const work = job('work', { run: ({ input }) => held.opened.then(endings[input]) })
    const worker = await start()
    const ids = await Promise.all(times(3, (input) => worker.enqueue(work, input)))
    await world.settle()
    const [eventsBefore, logsBefore] = [world.events.length, world.logs.length]
    for (const id of ids) await worker.cancelRun(id)
    held.open()
    await world.advance('1s')
    expect(world.events.slice(eventsBefore)).toMatchObject(times(3, () => ({ type: 'JobCancelled' })))
    expect(await all(worker.listRuns())).toMatchObject(times(3, () => ({ state: 'cancelled' })))
    expect(world.logs.slice(logsBefore).filter(({ level }) => level >= WARN)).toEqual([])
  })

  test.each([
    ['before', 0],
    ['after', 600],
  ])('stops an agent, which may only spend, %s its worker has heard', async (_when, delay) => {
    const { world, job, start, calls } = await scene(setting)
    const held = gate()
    let outcomes: unknown[]
    const agent = job('agent', {
      orchestrator: true,
      async run({ reschedule, enqueue, publish, progress, spend }) {
        await held.opened
        await progress('going on')
        const requests = [
          reschedule({ after: 100 }),
          enqueue('agent'),
          publish(new ScheduleHeartbeat({ id: 'other', job: 'agent', after: 100 })),
          worker.removeUser('ann'),
          spend(3),
        ]
        outcomes = await Promise.all(requests.map(outcomeOf))
      },
    })
    const worker = await start()
    await worker.scheduleHeartbeat({ id: 'h', job: agent, after: 0 }, 'ann')
    await world.settle()
    const [{ id, workflowId }] = calls
    await worker.cancelRun(id)
    await world.advance(delay)
    held.open()
    await world.advance('1s')
    expect(outcomes).toEqual([...times(4, () => refusal('FORBIDDEN', 'was cancelled')), undefined])
    expect(world.eventsOf('JobProgress')).toEqual([])
    expect(await all(worker.listRuns())).toMatchObject([{ id, state: 'cancelled' }])
    expect(await all(worker.listHeartbeats())).toEqual([])
    const { workflow } = await worker.service.client.call('admin.getWorkflow', { id: workflowId })
    expect(workflow.spent.cost).toBe(3)
  })

  test.each([
    ['running', untilAborted],
    ['waiting for a retry', fail],
  ])('drops the outbox rows of a run that was %s', async (_state, run) => {
    const { world, job, start, calls } = await scene(setting)
    const agent = job('agent', { orchestrator: true, run })
    const worker = await start()
    const runId = await worker.enqueue(agent)
    await world.settle()
    await worker.cancelRun(runId)
    const requests = [{ verb: 'enqueue' }, { verb: 'schedule', id: 'h', after: 0 }]
    for (const request of requests) {
      const row = { rowId: request.verb, writtenAt: iso(world.clock.now()), request: { ...request, job: 'agent' } }
      expect((await worker.service.client.call('work.relay', { ...row, runId })).refusal).toBeUndefined()
    }
    await world.advance('1s')
    expect(calls).toHaveLength(1)
    expect(world.eventsOf('JobCancelled')).toMatchObject(times(2, () => ({ reason: 'requested' })))
    expect(await all(worker.listHeartbeats())).toEqual([])
  })

  test("keeps the job's limit until the handler returns", async () => {
    const { world, job, start, starts } = await scene(setting)
    const deaf = job('deaf', { concurrency: 1, run: () => world.sleep('2s') })
    const worker = await start()
    const [id] = [await worker.enqueue(deaf), await worker.enqueue(deaf)]
    await world.settle()
    await worker.cancelRun(id)
    await world.advance('3s')
    expect(starts()).toEqual(['10:00', '10:00:02'])
    expect(world.eventsOf('JobCancelled')).toMatchObject([{ at: at('10:00:02') }])
  })

  test.each([
    ["a key's limit", { per: { concurrency: 1 } }, '10:00:02'],
    ['no limit', {}, '10:00:00.500'],
  ])('ends a run that has %s, and whose handler ignores its signal', async (_what, traits, end) => {
    const { world, job, start } = await scene(setting)
    const deaf = job('deaf', { ...traits, run: () => world.sleep('2s') })
    const worker = await start()
    const id = await worker.enqueue(deaf)
    await world.settle()
    await worker.cancelRun(id)
    await world.advance('3s')
    expect(world.eventsOf('JobCancelled')).toMatchObject([{ at: at(end) }])
  })

  test('reaches a worker that is stopping', async () => {
    const { world, job, start } = await scene(setting)
    const work = job('work', { run: untilAborted })
    const [worker, operator] = [await start(), await start({ worker: false })]
    const id = await operator.enqueue(work)
    await world.settle()
    const stopping = worker.stop({ timeout: '1h' })
    await world.advance('1s')
    await operator.cancelRun(id)
    await world.finish(stopping)
    expect(world.eventsOf('JobCancelled')).toMatchObject([{ at: at('10:00:01.500') }])
  })

  test('JobCancelled also reports a dismissed run and a late one, and metrics count them', async () => {
    const { world, job, start } = await scene(setting)
    const work = job('work')
    const operator = await start({ worker: false })
    const metrics = new Metrics()
    await operator.observe(metrics.feed)
    await operator.enqueue(work, undefined, { userId: 'gone' })
    await operator.removeUser('gone')
    await operator.scheduleHeartbeat({ id: 'h', job: work, after: 0, maxLateness: '1s' }, 'ann')
    await world.advance('2s')
    expect(world.eventsOf('JobCancelled')).toMatchObject([{ reason: 'dismissed' }, { reason: 'late' }])
    const text = await metrics.scrape(operator.service.client)
    for (const reason of ['dismissed', 'late'])
      expect(text).toContain(`heart_run_cancellations_total{job_name="work",reason="${reason}"} 1\n`)
  })
})

describe('cancelRun', () => {
  const [setting] = everywhere

  test('costs a worker two questions a second while it holds runs, and none otherwise', async () => {
    const { world, job, start } = await scene(setting)
    const work = job('work', { run: ({ input }) => input && world.sleep(input) })
    const worker = await start()
    let questions = 0
    worker.wiring.intercept = (subject, _body, send) => {
      if (subject.endsWith('work.cancelled')) questions++
      return send()
    }
    await Promise.all(times(100, () => worker.enqueue(work)))
    await world.advance('5s')
    expect(questions).toBe(0)
    await Promise.all(times(10, () => worker.enqueue(work, '2.2s')))
    await world.advance('10s')
    expect(questions).toBe(4)
  })

  test('reaches a worker whose questions were lost for minutes', async () => {
    const { world, job, start, calls } = await scene(setting)
    const work = job('work', { run: untilAborted })
    const worker = await start()
    worker.wiring.intercept = (subject, _body, send) => (subject.endsWith('work.cancelled') ? lost() : send())
    const id = await worker.enqueue(work)
    await world.settle()
    await worker.cancelRun(id)
    await world.advance('3m')
    expect(calls[0].signal.aborted).toBe(false)
    worker.wiring.intercept = (_subject, _body, send) => send()
    await world.advance('4s')
    expect(await worker.getRun(id)).toMatchObject({ state: 'cancelled' })
  })

  test('holds through an export that is made before the run has ended', async () => {
    const { world, job, start, calls } = await scene(setting)
    const work = job('work', { run: untilAborted })
    const worker = await start()
    const id = await worker.enqueue(work)
    await world.settle()
    await worker.cancelRun(id)
    const elsewhere = await World.create(setting, { now: '10:00' })
    await elsewhere.heart()
    const heir = await elsewhere.dispatcher({ jobs: [work] })
    for (let cursor = '0'; cursor !== undefined; ) {
      const page = await worker.service.client.call('admin.export', { cursor })
      for (const line of page.lines) await heir.service.client.call('admin.import', { line })
      cursor = page.cursor
    }
    await elsewhere.advance('1s')
    expect(await heir.getRun(id)).toMatchObject({ state: 'cancelled' })
    expect(calls).toHaveLength(1)
  })

  test('aborts a run in the test kit', async () => {
    const started = gate()
    const work = defineJob({ name: 'work', run: (context) => Promise.all([untilAborted(context), started.open()]) })
    const kit = await testHeart({ jobs: [work], now: at('10:00') })
    onTestFinished(kit.stop)
    const id = await work.enqueue()
    const running = kit.runJobs()
    await started.opened
    await kit.dispatcher.cancelRun(id)
    await running
    expect(kit.events.map(({ type }) => type)).toEqual(['JobStarted', 'JobCancelled'])
  })
})
