import { describe, expect, test } from 'vitest'
import { MemoryStore } from '../../../index.ts'
import { lost } from '../../support/process-wiring.ts'
import { all, fail, refusal, scene, tamper, times } from '../../support/scene.ts'
import { at, buses } from '../../support/world.ts'

const HOURLY = { after: 0, recurrence: { every: '1h' } }

describe.each(buses)('declared jobs, $bus', (setting) => {
  test('the store remembers them through a restart', async () => {
    const { world, heart, job, start } = await scene(setting)
    job('work')
    await world.finish((await start()).stop())
    await world.finish(heart.stop())
    await world.heart()
    const client = await world.dispatcher()
    expect(await client.getRun(await client.enqueue('work'))).toMatchObject({ state: 'pending', attempts: 0 })
  })

  test('a worker declares them again to a Heart that has forgotten them', async () => {
    const { world, heart, job, start, calls } = await scene(setting)
    job('work')
    await start()
    await world.finish(heart.stop())
    await world.heart({ store: new MemoryStore() })
    await world.advance('4s')
    await (await world.dispatcher()).enqueue('work')
    await world.settle()
    expect(calls).toHaveLength(1)
  })

  test.each([true, false])(
    'a dispatcher with worker: %s can enqueue its job as such a Heart starts',
    async (worker) => {
      const { world, heart, job, start } = await scene(setting)
      const work = job('work')
      const dispatcher = await start({ worker })
      await world.finish(heart.stop())
      await world.heart({ store: new MemoryStore() })
      const id = await world.finish(dispatcher.enqueue(work))
      expect(await dispatcher.getRun(id)).toMatchObject({ job: 'work' })
    },
  )

  test("a name is refused while another app's live workers serve it", async () => {
    const { world, job, start, calls } = await scene(setting)
    const work = job('work')
    const owner = await start({ app: 'billing', lease: '2s' })
    await expect(start({ app: 'support' })).rejects.toEqual(refusal('FORBIDDEN', '"billing"'))
    owner.wiring.crash()
    await world.advance('3s')
    await (await start({ app: 'support' })).enqueue(work)
    await world.settle()
    expect(calls).toHaveLength(1)
  })

  test('a worker takes only runs of its own jobs', async () => {
    const { world, job, start, calls } = await scene(setting)
    const [served, unserved] = [job('served'), job('unserved')]
    const web = await start({ worker: false })
    const ids = [await web.enqueue(unserved), await web.enqueue(served)]
    await start({ jobs: [served] })
    await world.advance('2s')
    expect(calls).toMatchObject([{ id: ids[1] }])
    expect(await web.getRun(ids[0])).toMatchObject({ state: 'pending', attempts: 0 })
  })
})

describe.each(buses)('the door, $bus', (setting) => {
  test('scheduling does not pass it, so a heartbeat may come before its first worker', async () => {
    const asked = []
    const { world, job, start, starts } = await scene(setting, { admit: (submission) => void asked.push(submission) })
    const spec = { id: 'h', job: 'late', input: [1], after: '2s', recurrence: { every: '1h' } }
    await (await world.dispatcher()).scheduleHeartbeat(spec, 'ann', { scope: { tenant: 'acme' } })
    expect(asked).toEqual([])
    job('late')
    await start()
    for (const time of ['10:00:02', '11:00:02']) await world.skipTo(time)
    expect(starts()).toEqual(['10:00:02', '11:00:02'])
    expect(asked).toEqual(Array(2).fill({ job: 'late', input: [1], userId: 'ann', scope: { tenant: 'acme' } }))
  })

  describe.each([
    ['an undeclared job', 'UNKNOWN_JOB', { job: 'typo' }],
    ['a conversation that the job cannot continue', 'VALIDATION_FAILED', { job: 'work', conversationId: 'c' }],
    ['what admit says no to', 'FORBIDDEN', { job: 'work', input: 'bad' }],
  ])('refuses %s', (_what, code, fields) => {
    test('when it is enqueued, fired once, fired again and again, or retried', async () => {
      const { world, job, start, calls } = await scene(setting, { admit: async ({ input }) => input !== 'bad' })
      job('work')
      await start()
      const client = await world.dispatcher()
      const { job: name, input, conversationId } = fields
      await expect(client.enqueue(name, input, { conversationId })).rejects.toEqual(refusal(code, name))
      await client.scheduleHeartbeat({ id: 'once', ...fields, after: 0 }, 'ann')
      await world.settle()
      await client.scheduleHeartbeat({ id: 'hourly', ...fields, ...HOURLY }, 'ann')
      await world.settle()

      const failed = { scheduledFor: at('10:00'), missed: 0, failure: { code }, willRetry: false }
      expect(world.eventsOf('HeartbeatFireFailed')).toMatchObject([failed, failed])
      expect(await all(client.listHeartbeats())).toMatchObject([{ id: 'hourly', nextRunAt: at('11:00') }])
      const runs = await all(client.listRuns())
      expect(runs).toMatchObject([{ ...fields, heartbeatId: 'once', state: 'failed', error: { code } }])
      await expect(client.retryRun(runs[0].id)).rejects.toEqual(refusal(code))
      expect(calls).toEqual([])
    })
  })

  test('a refused one-shot can be retried once the door would pass it', async () => {
    const { world, job, start, calls } = await scene(setting)
    const client = await world.dispatcher()
    await client.scheduleHeartbeat({ id: 'h', job: 'late', input: 1, after: 0 }, 'ann')
    await world.settle()
    job('late')
    await start()
    const [{ id }] = await all(client.listRuns({ state: 'failed' }))
    await client.retryRun(id)
    await world.settle()
    expect(calls).toMatchObject([{ id, input: 1, userId: 'ann', attempt: 1 }])
  })

  describe.each([
    ['throws', fail, 'boom', ['10:00', '10:00:02', '10:00:06']],
    ['is silent', lost, '5 s', ['10:00:05', '10:00:12', '10:00:21']],
  ])('when admit %s', (_how, admit, cause, failures) => {
    test('an enqueue is forbidden, and admit is asked once however often the request is repeated', async () => {
      let asked = 0
      const { world, job, start } = await scene(setting, { admit: () => ++asked && admit() })
      const work = job('work')
      await expect(world.finish((await start()).enqueue(work))).rejects.toEqual(refusal('FORBIDDEN', cause))
      expect(asked).toBe(1)
    })

    test("a one-shot's fire is retried as its run would be, and then kept as failed", async () => {
      const { world, job, start } = await scene(setting, { admit })
      const work = job('work', { retry: { attempts: 3, backoff: '2s' } })
      const dispatcher = await start()
      await dispatcher.scheduleHeartbeat({ id: 'h', job: work, after: 0 }, 'ann')
      await world.advance('25s')
      expect(world.eventsOf('HeartbeatFireFailed')).toMatchObject(
        failures.map((time, index) => ({ at: at(time), scheduledFor: at('10:00'), willRetry: index < 2 })),
      )
      expect(await all(dispatcher.listRuns())).toMatchObject([{ state: 'failed', error: { code: 'FORBIDDEN' } }])
      expect(await dispatcher.getHeartbeat('h')).toBeUndefined()
    })

    test('a one-shot runs once admit is back, and a recurrence waits for its next time', async () => {
      const { world, job, start, calls } = await scene(setting, {
        admit: () => world.clock.now() > +at('10:00') || admit(),
      })
      const work = job('work')
      const dispatcher = await start()
      await dispatcher.scheduleHeartbeat({ id: 'once', job: work, after: 0 }, 'ann')
      await dispatcher.scheduleHeartbeat({ id: 'hourly', job: work, ...HOURLY }, 'ann')
      await world.advance('16s')
      expect(calls).toMatchObject([{ heartbeatId: 'once', scheduledFor: at('10:00') }])
      expect(await dispatcher.getHeartbeat('hourly')).toMatchObject({ nextRunAt: at('11:00') })
    })
  })

  test('a slow admit holds up only its own submission', async () => {
    const admit = ({ userId }) => userId === 'quick' || world.sleep('3s')
    const { world, job, start, calls } = await scene(setting, { admit })
    const work = job('work')
    const dispatcher = await start()
    const asking = ['slow', 'quick'].flatMap((userId) => [
      dispatcher.enqueue(work, undefined, { userId }),
      dispatcher.scheduleHeartbeat({ id: userId, job: work, after: 0 }, userId),
    ])
    await world.advance('4s')
    await Promise.all(asking)
    const [quick, slow] = [
      { userId: 'quick', at: at('10:00') },
      { userId: 'slow', at: at('10:00:03') },
    ]
    expect(calls).toMatchObject([quick, quick, slow, slow])
  })

  test("admit's yes is not used for a heartbeat that was cancelled or replaced meanwhile", async () => {
    const admit = ({ userId }) => world.sleep('1s').then(() => userId === 'ann')
    const { world, job, start, calls } = await scene(setting, { admit })
    const spec = { job: job('work'), runAt: at('10:00') }
    const dispatcher = await start()
    for (const id of ['cancelled', 'replaced']) await dispatcher.scheduleHeartbeat({ id, ...spec }, 'ann')
    await world.advance(500)
    await dispatcher.cancelHeartbeat('cancelled')
    await dispatcher.scheduleHeartbeat({ id: 'replaced', ...spec }, 'bob')
    await world.advance('8s')
    expect(calls).toEqual([])
    expect(world.eventsOf('HeartbeatFireFailed')).toMatchObject([{ heartbeatId: 'replaced', userId: 'bob' }])
  })

  test('a fire whose Heart dies while admit is being asked is made by the next Heart', async () => {
    const { world, heart, job, start, calls } = await scene(setting, { admit: lost })
    const spec = { id: 'h', job: job('work'), after: 0 }
    await (await start()).scheduleHeartbeat(spec, 'ann')
    await world.settle()
    heart.wiring.crash()
    await world.heart({ admit: () => true })
    await world.advance('8s')
    expect(calls).toMatchObject([{ scheduledFor: at('10:00') }])
  })
})

describe.each(buses)('unreadable records, $bus', (setting) => {
  test.each([
    ['is no JSON', () => '{"plan":'],
    ['lacks its fields', () => '{}'],
    ['has a broken interval', (data) => data.replace('"1h"', '"soon"')],
    ['has an unknown `missed`', (data) => data.replace('"once"', '"sometimes"')],
    ['has an unknown `overlap`', (data) => data.replace('"skip"', '"sometimes"')],
  ])('a heartbeat that %s stops no other, and publishing it again mends it', async (_flaw, change) => {
    const { world, job, start, calls } = await scene(setting)
    const spec = { job: job('work'), missed: 'once', overlap: 'skip', recurrence: { every: '1h' } }
    const dispatcher = await start()
    for (const id of ['a', 'bad', 'z']) await dispatcher.scheduleHeartbeat({ id, ...spec }, 'ann')
    await tamper(world, 'heartbeats', 'bad', change)
    await world.skipTo('11:00')
    expect(calls.map(({ heartbeatId }) => heartbeatId)).toEqual(['a', 'z'])
    expect((await all(dispatcher.listHeartbeats())).map(({ state }) => state)).toEqual(['active', 'paused', 'active'])
    await dispatcher.scheduleHeartbeat({ id: 'bad', ...spec }, 'ann')
    await dispatcher.resumeHeartbeat('bad')
    await world.skipTo('12:00')
    expect(calls.filter(({ heartbeatId }) => heartbeatId === 'bad')).toHaveLength(1)
  })

  test.each([
    ['data', 'garbage'],
    ['data', '"text"'],
    ['progress', '{"attempts":'],
    ['progress', '{}'],
  ])('a run whose %s has become %s is failed, and the others run', async (column, text) => {
    const { world, job, start, calls } = await scene(setting)
    const work = job('work')
    const web = await start({ worker: false })
    const ids = await Promise.all(times(3, (index) => web.enqueue(work, index)))
    await tamper(world, 'runs', ids[0], () => text, column)
    await start({ concurrency: 1 })
    expect(calls.map(({ input }) => input)).toEqual([1, 2])
    expect(await web.getRun(ids[0])).toMatchObject({
      state: 'failed',
      error: { message: expect.stringContaining('cannot be read') },
    })
  })
})
