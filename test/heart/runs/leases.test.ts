import { describe, expect, test } from 'vitest'
import { defineJob } from '../../../index.ts'
import { lost } from '../../support/process-wiring.ts'
import { all, outcomeOf, refusal, scene, times } from '../../support/scene.ts'
import { at, buses, everywhere } from '../../support/world.ts'

describe.each(everywhere)('leases, $bus on $store', (setting) => {
  test('an expired lease puts the run back, with its id and using no attempt', async () => {
    const { world, job, start, calls } = await scene(setting)
    const work = job('work', { retry: { attempts: 1 }, run: () => calls.length === 1 && lost() })
    const doomed = await start()
    const id = await doomed.enqueue(work)
    await world.settle()
    doomed.wiring.crash()
    const heir = await start()
    await world.advance('31s')
    expect(calls).toMatchObject([
      { id, attempt: 1, at: at('10:00') },
      { id, attempt: 1, at: at('10:00:30') },
    ])
    expect(await heir.getRun(id)).toMatchObject({ state: 'completed', attempts: 1 })
    expect(world.eventsOf('JobRetrying')).toMatchObject([{ reason: 'lease-lost' }])
  })

  test.each([0, 2])(
    'the fifth loss fails a run that kills its worker, and none beside it (place %i)',
    async (place) => {
      const { world, job, start, calls } = await scene(setting)
      let worker
      const poison = job('poison', { run: () => world.sleep(100).then(() => worker.wiring.crash()) })
      const innocent = job('innocent', { run: () => world.sleep(200) })
      const web = await start({ worker: false })
      for (const one of [innocent, innocent].toSpliced(place, 0, poison)) await web.enqueue(one)
      for (let life = 0; life < 7; life++) {
        if (worker?.wiring.dead !== false) worker = await start({ lease: '1s' })
        await world.advance('2s')
      }
      expect(calls.filter((call) => call.job === 'poison')).toHaveLength(5)
      expect(await all(web.listRuns({ job: 'poison' }))).toMatchObject([
        { state: 'failed', error: { code: 'LEASE_LOST' } },
      ])
      expect(await all(web.listRuns({ job: 'innocent' }))).toMatchObject(times(2, () => ({ state: 'completed' })))
    },
  )

  test.each(['1s', '30s'])('a lease of %s whose reply is lost does not count, however often', async (lease) => {
    const { world, job, start, calls } = await scene(setting)
    const work = job('work')
    const dispatcher = await start({ lease })
    let toLose = 6
    dispatcher.wiring.intercept = async (subject, _body, send) => {
      const reply = await send()
      return subject.endsWith('.lease') && JSON.parse(reply).runs.length && toLose-- > 0 ? lost() : reply
    }
    await world.advance('1s')
    const id = await dispatcher.enqueue(work)
    await world.advance('22s')
    expect(toLose).toBeLessThan(0)
    expect(calls).toMatchObject([{ id, attempt: 1 }])
    expect(await dispatcher.getRun(id)).toMatchObject({ state: 'completed', attempts: 1 })
  })
})

describe.each(buses)('leases through outages, $bus', (setting) => {
  test("a Heart that has just started waits each run's own lease before it expires that", async () => {
    const { world, heart, job, start } = await scene(setting)
    const web = await world.dispatcher()
    for (const lease of ['2s', '6s']) {
      const worker = await start({ jobs: [job(lease, { run: lost })], lease })
      await web.enqueue(lease)
      await world.settle()
      worker.wiring.crash()
    }
    heart.wiring.crash()
    await world.skipTo('11:00')
    await world.heart()
    await world.advance('7s')
    expect(world.eventsOf('JobRetrying')).toMatchObject([
      { at: at('11:00:02'), snapshot: { jobType: '2s' } },
      { at: at('11:00:06'), snapshot: { jobType: '6s' } },
    ])
  })

  test('a run outlives a Heart that is dead for many leases', async () => {
    const { world, heart, job, start, calls } = await scene(setting)
    const long = job('long', { run: () => world.sleep('30s') })
    const dispatcher = await start({ lease: '3s' })
    const id = await dispatcher.enqueue(long)
    await world.settle()
    heart.wiring.crash()
    await world.advance('20s')
    await world.heart()
    await world.advance('11s')
    expect(calls).toMatchObject([{ signal: { aborted: false } }])
    expect(await dispatcher.getRun(id)).toMatchObject({ state: 'completed' })
  })

  test.each([
    ["its job's", { concurrency: 1 }],
    ["its key's", { per: { concurrency: 1 } }],
  ])('a run that counts against %s limit is aborted when no Heart renews its lease', async (_whose, traits) => {
    const { world, heart, job, start, calls } = await scene(setting)
    const long = job('long', { ...traits, run: ({ signal }) => world.sleep('30s', signal) })
    await (await start({ lease: '3s' })).enqueue(long)
    await world.settle()
    heart.wiring.crash()
    await world.advance('3s')
    expect(calls).toMatchObject([{ signal: { reason: refusal('LEASE_LOST') } }])
    await world.heart()
  })

  test('a run outlives a frozen Heart if it has no use for its signal, and otherwise starts again at no cost', async () => {
    const { world, heart, start } = await scene(setting)
    const starts = []
    const run = (name) => (context) => {
      starts.push(name)
      return world.sleep('30s', name === 'heedful' ? context.signal : undefined)
    }
    const jobs = ['heedless', 'heedful'].map((name) => defineJob({ name, run: run(name) }))
    const dispatcher = await start({ jobs, lease: '3s' })
    for (const job of jobs) await dispatcher.enqueue(job)
    await world.settle()
    heart.wiring.freeze()
    await world.advance('20s')
    heart.wiring.thaw()
    await world.advance('32s')
    expect(starts).toEqual(['heedless', 'heedful', 'heedful'])
    expect(world.eventsOf('JobRetrying')).toMatchObject([{ reason: 'handed-back', snapshot: { jobType: 'heedful' } }])
    expect(await all(dispatcher.listRuns())).toMatchObject(times(2, () => ({ state: 'completed', attempts: 1 })))
  })

  test('a run that ends while no Heart is there is recorded when one is back', async () => {
    const { world, heart, job, start, calls } = await scene(setting)
    const work = job('work', { run: () => world.sleep('1s') })
    const dispatcher = await start({ lease: '3s', requestTimeout: '2s' })
    const id = await dispatcher.enqueue(work)
    await world.settle()
    heart.wiring.crash()
    await world.advance('10s')
    await world.heart()
    await world.advance('5s')
    expect(calls).toHaveLength(1)
    expect(await dispatcher.getRun(id)).toMatchObject({ state: 'completed' })
  })

  test('a worker that was cut off aborts its run, and the worker that took it over goes on', async () => {
    const { world, job, start, calls } = await scene(setting)
    const work = job('work', { run: () => calls.length === 1 && lost() })
    const cutOff = await start({ lease: '2s' })
    await cutOff.enqueue(work)
    await world.settle()
    cutOff.wiring.intercept = lost
    await start()
    await world.advance('4s')
    cutOff.wiring.intercept = (_subject, _body, send) => send()
    await world.advance('4s')
    expect(calls.map(({ signal }) => signal.reason)).toEqual([refusal('LEASE_LOST'), undefined])
  })
})

test("a Heart that has lost NATS expires no lease until a lease's length after it is back", {
  tags: 'full',
}, async () => {
  const { world, heart, job, start } = await scene({ bus: 'nats', store: 'sqlite' })
  const work = job('work', { run: lost })
  const worker = await start({ lease: '3s' })
  await worker.enqueue(work)
  await world.settle()
  worker.wiring.crash()
  const isReady = () => outcomeOf(heart.service.checkReady()).then((error) => !error)
  await world.nats.kill()
  await expect.poll(isReady).toBe(false)
  await world.advance('10s')
  await world.nats.restart()
  await expect.poll(isReady).toBe(true)
  await world.advance('4s')
  expect(world.eventsOf('JobRetrying')).toMatchObject([{ at: at('10:00:13'), reason: 'lease-lost' }])
})

describe.each(buses)('stopping, $bus', (setting) => {
  test('takes no new runs, and waits for those that it started, which keep their leases and may still ask', async () => {
    const { world, job, start, calls } = await scene(setting)
    const child = job('child')
    const slow = job('slow', { orchestrator: true, run: ({ enqueue }) => world.sleep('5s').then(() => enqueue(child)) })
    const dispatcher = await start({ lease: '1s' })
    const client = await world.dispatcher()
    await client.enqueue(slow)
    await world.settle()
    const stopping = dispatcher.stop()
    await client.enqueue(child)
    await world.finish(stopping)
    expect(calls).toMatchObject([{ job: 'slow', signal: { aborted: false } }])
    expect(await all(client.listRuns())).toMatchObject([
      { state: 'completed' },
      { state: 'pending', attempts: 0 },
      { state: 'pending', attempts: 0 },
    ])
  })

  test('past its timeout aborts its runs and hands them back, at no cost to them', async () => {
    const { world, job, start, calls } = await scene(setting)
    const deaf = job('deaf', { orchestrator: true, retry: { attempts: 1 }, run: () => calls.length <= 6 && lost() })
    const client = await start({ worker: false })
    const id = await client.enqueue(deaf)
    for (let deploy = 0; deploy < 6; deploy++) {
      await world.finish((await start()).stop({ timeout: '1s' }))
      expect(await client.getRun(id)).toMatchObject({ state: 'pending', attempts: 0 })
    }
    expect(calls.map(({ signal }) => signal.aborted)).toEqual(times(6, () => true))
    await expect(calls[0].enqueue(deaf)).rejects.toEqual(refusal('LEASE_LOST'))
    await start()
    expect(await client.getRun(id)).toMatchObject({ state: 'completed', attempts: 1 })
  })

  test('hands back a lease that arrives after the stop, without starting it', async () => {
    const { world, job, start, calls } = await scene(setting)
    const work = job('work')
    const dispatcher = await start()
    dispatcher.wiring.intercept = (_subject, _body, send) => send().finally(() => world.sleep(200))
    await world.advance(1500)
    const client = await world.dispatcher()
    const id = await client.enqueue(work)
    await world.settle()
    await world.finish(dispatcher.stop())
    expect(calls).toEqual([])
    expect(await client.getRun(id)).toMatchObject({ state: 'pending', attempts: 0 })
  })

  test('ends though no Heart answers', async () => {
    const { world, heart, job, start, calls } = await scene(setting)
    const work = job('work', { run: lost })
    const dispatcher = await start({ requestTimeout: '2s' })
    await dispatcher.enqueue(work)
    await world.settle()
    heart.wiring.crash()
    const unanswered = outcomeOf(dispatcher.cancelHeartbeat('h'))
    await world.finish(dispatcher.stop({ timeout: '1s' }))
    expect(calls[0].signal.aborted).toBe(true)
    expect(await unanswered).toEqual(refusal('HEART_UNAVAILABLE', 'unknown'))
  })
})
