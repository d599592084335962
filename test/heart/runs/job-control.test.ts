import { describe, expect, test } from 'vitest'
import { z } from 'zod'
import { pagesOf } from '../../../events/client/paging.ts'
import { PermanentError } from '../../../index.ts'
import { all, outcomeOf, refusal, scene } from '../../support/scene.ts'
import { everywhere } from '../../support/world.ts'

async function declared({ service }, id: string) {
  return (await service.client.call('admin.getJob', { id })).job
}

describe.each(everywhere)('on $bus and $store', (setting) => {
  test('pausing and resuming a job say what they changed, and a paused job accepts work', async () => {
    const { job, start } = await scene(setting)
    job('mail')
    const dispatcher = await start()

    expect(await dispatcher.resumeJob('mail')).toEqual({ outcome: 'unchanged' })
    expect(await dispatcher.pauseJob('mail')).toEqual({ outcome: 'paused' })
    expect(await dispatcher.pauseJob('mail')).toEqual({ outcome: 'unchanged' })
    expect(await declared(dispatcher, 'mail')).toMatchObject({ paused: true })
    expect(await dispatcher.enqueue('mail')).toEqual(expect.any(String))
    expect(await dispatcher.resumeJob('mail')).toEqual({ outcome: 'resumed' })
    expect(await declared(dispatcher, 'mail')).toMatchObject({ paused: false })
  })

  test('a pause lasts through a restart and a deploy', async () => {
    const { world, heart, job, start } = await scene(setting)
    job('mail')
    const old = await start({ version: 1 })
    await old.pauseJob('mail')
    await world.finish(old.stop())
    await world.heart()
    await world.finish(heart.stop())

    expect(await declared(await start({ version: 2 }), 'mail')).toMatchObject({ paused: true })
  })

  test('an export carries a pause, also to a store that has the job already', async () => {
    const source = await scene(setting)
    for (const name of ['mail', 'sms', 'post']) source.job(name)
    const from = await source.start()
    await Promise.all([from.pauseJob('mail'), from.pauseJob('sms')])
    const pages = await all(pagesOf((cursor) => from.service.client.call('admin.export', { cursor })))
    const target = await scene(setting)
    target.job('sms', { concurrency: 3 })
    const to = await target.start()

    for (const line of pages.flatMap(({ lines }) => lines)) await to.service.client.call('admin.import', { line })

    expect(await declared(to, 'mail')).toMatchObject({ paused: true })
    expect(await declared(to, 'sms')).toMatchObject({ paused: true, concurrency: 3 })
    expect(await declared(to, 'post')).toMatchObject({ paused: false })
  })

  test.each(['pauseJob', 'resumeJob', 'forgetJob'])('`%s` is for operators, and for declared jobs', async (method) => {
    const { world, job, start } = await scene(setting)
    let outcome: unknown
    job('agent', { orchestrator: true, run: async () => (outcome = await outcomeOf(dispatcher[method]('agent'))) })
    const dispatcher = await start()
    await dispatcher.enqueue('agent')
    await world.settle()

    expect(outcome).toEqual(refusal('FORBIDDEN', 'outside a run'))
    await expect(dispatcher[method]('agnet')).rejects.toEqual(refusal('NOT_FOUND', 'no job "agnet"'))
  })

  test('`forgetJob` names each thing that still needs the job, and then drops it with its schema', async () => {
    const { world, job, start } = await scene(setting)
    job('alert', { input: z.unknown() })
    job('mail', { onFailure: 'alert' })
    const worker = await start()
    const operator = await world.dispatcher()
    await operator.scheduleHeartbeat({ id: 'daily', job: 'alert', after: '1d' }, 'ann')
    const id = await operator.enqueue('alert', undefined, { after: '1d' })
    const expectRefused = (cause: string) =>
      expect(operator.forgetJob('alert')).rejects.toEqual(refusal('VALIDATION_FAILED', cause))
    const notes = async () => {
      const pages = await all(pagesOf((cursor) => operator.service.client.call('admin.export', { cursor })))
      return pages.flatMap(({ lines }) => lines.map(({ record }) => record.id))
    }

    await expectRefused('live worker')
    await world.finish(worker.stop())
    await expectRefused('heartbeat "daily"')
    await operator.cancelHeartbeat('daily')
    await expectRefused('job "mail" names it as its `onFailure`')
    await operator.forgetJob('mail')
    await expectRefused('1 of its runs is unfinished')
    await operator.cancelRun(id)
    expect(await notes()).toContain('schema:alert')

    expect(await operator.forgetJob('alert')).toBeUndefined()
    expect(await declared(operator, 'alert')).toBeUndefined()
    expect(await notes()).not.toContain('schema:alert')
    await expect(operator.enqueue('alert')).rejects.toEqual(refusal('UNKNOWN_JOB'))
  })

  test('a failed run outlives its forgotten job, and can be retried once the job is back', async () => {
    const { world, job, start, calls } = await scene(setting)
    job('mail', { run: () => Promise.reject(new PermanentError('No.')) })
    const worker = await start()
    const operator = await world.dispatcher()
    const id = await operator.enqueue('mail')
    await world.settle()
    await world.finish(worker.stop())

    await operator.forgetJob('mail')
    await expect(operator.retryRun(id)).rejects.toEqual(refusal('UNKNOWN_JOB'))
    await start()
    await operator.retryRun(id)
    await world.settle()
    expect(calls).toHaveLength(2)
  })
})
