import { describe, expect, test } from 'vitest'
import { Metrics } from '../../stethoscope/metrics.ts'
import { lost } from '../support/process-wiring.ts'
import { all, ERROR, scene, times } from '../support/scene.ts'
import { at, everywhere } from '../support/world.ts'

describe.each(everywhere)('a handler that ignores its signal, $bus on $store', (setting) => {
  test.each([
    ["its job's limit", { concurrency: 1 }, {}, {}],
    ['its conversation', { conversational: true }, { conversationId: 'chat' }, {}],
    ["its worker's slot", {}, {}, { concurrency: 1 }],
  ])('keeps %s past its timeout, until it returns', async (_what, traits, options, workerOptions) => {
    const { world, job, start, starts, logged } = await scene(setting)
    const deaf = job('deaf', { ...traits, timeout: '100ms', retry: { attempts: 1 }, run: () => world.sleep('3s') })
    const worker = await start(workerOptions)
    if (!workerOptions.concurrency) await start()
    for (const input of [1, 2, 3]) await worker.enqueue(deaf, input, options)
    await world.advance('10s')
    expect(starts()).toEqual(['10:00', '10:00:03', '10:00:06'])
    const timedOut = { state: 'failed', error: { message: expect.stringContaining('timed out') } }
    expect(await all(worker.listRuns())).toMatchObject(times(3, () => timedOut))
    expect(logged(ERROR, 'Gave up')).toEqual([])
  })

  test("keeps its heartbeat's next occurrences from overlapping it", async () => {
    const { world, job, start, starts } = await scene(setting)
    const deaf = job('deaf', { timeout: '100ms', run: () => world.sleep('2.5s') })
    const worker = await start()
    await worker.scheduleHeartbeat({ id: 'h', job: deaf, recurrence: { every: '1s' } }, 'ann')
    await world.advance('7.5s')
    expect(starts()).toEqual(['10:00:01', '10:00:04', '10:00:07'])
  })

  test('is given up on after one more lease, logged and counted', async () => {
    const { world, job, start, starts, logged } = await scene(setting)
    const hung = job('hung', { concurrency: 1, timeout: '1s', retry: { attempts: 1 }, run: lost })
    const worker = await start({ lease: '3s' })
    const ids = [await worker.enqueue(hung), await worker.enqueue(hung)]
    await world.advance('10s')
    expect(starts()).toEqual(['10:00', '10:00:04'])
    expect(logged(ERROR, 'Gave up')).toMatchObject(ids.map((jobId, index) => ({ jobId, abandoned: index + 1 })))
    expect(world.eventsOf('JobFailed')).toHaveLength(2)
    expect(world.eventsOf('JobRetrying')).toEqual([])
    expect(await new Metrics().scrape(worker.service.client)).toContain('heart_abandoned_handlers 2\n')
  })

  test('is recorded as timed out even if its worker then dies', async () => {
    const { world, job, start } = await scene(setting)
    const hung = job('hung', { concurrency: 1, timeout: '1s', retry: { attempts: 1 }, run: lost })
    const worker = await start({ lease: '3s' })
    await worker.enqueue(hung)
    await world.advance('2s')
    worker.wiring.crash()
    await world.advance('3s')
    const error = { message: expect.stringContaining('timed out') }
    expect(world.eventsOf('JobFailed')).toMatchObject([{ at: at('10:00:04'), error }])
  })

  test('fails at its timeout if it keeps no other run waiting', async () => {
    const { world, job, start } = await scene(setting)
    const hung = job('hung', { timeout: '1s', retry: { attempts: 1 }, run: lost })
    await (await start()).enqueue(hung)
    await world.advance('2s')
    expect(world.eventsOf('JobFailed')).toMatchObject([{ at: at('10:00:01') }])
  })

  test.each([
    ['for one lease', '1h', '10:00:06'],
    ['until it returns, if that is within a second', '1.5s', '10:00:01.500'],
  ])('keeps its conversation after a forced stop %s', async (_what, length, restart) => {
    const { world, job, start, starts, calls } = await scene(setting)
    const deaf = job('deaf', { conversational: true, run: () => calls.length === 1 && world.sleep(length) })
    const stopped = await start({ lease: '5s' })
    await stopped.enqueue(deaf, undefined, { conversationId: 'chat' })
    await world.settle()
    await start()
    await world.finish(stopped.stop({ timeout: '1s' }))
    await world.advance('6s')
    expect(starts()).toEqual(['10:00', restart])
    expect(world.eventsOf('JobRetrying')).toMatchObject([{ reason: 'handed-back' }])
  })
})
