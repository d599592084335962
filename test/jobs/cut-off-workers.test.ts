import { describe, expect, test } from 'vitest'
import { lost } from '../support/process-wiring.ts'
import { all, outcomeOf, refusal, scene, times } from '../support/scene.ts'
import { buses, everywhere } from '../support/world.ts'

const connected = (_subject, _body, send) => send()

describe.each(buses)('a worker that is cut off, $bus on $store', (setting) => {
  test.each([
    ['19.5s', '11s'],
    ['9.9s', '15s'],
    ['10.1s', '25s'],
  ])('from %s for %s renews as soon as it can, and keeps its run', async (from, length) => {
    const { world, job, start, calls } = await scene(setting)
    const work = job('work', { run: ({ signal }) => world.sleep('50s', signal) })
    const worker = await start()
    const id = await worker.enqueue(work)
    await world.advance(from)
    worker.wiring.intercept = lost
    await world.advance(length)
    worker.wiring.intercept = connected
    await world.advanceTo('10:00:51')
    expect(calls).toMatchObject([{ signal: { aborted: false } }])
    expect(world.eventsOf('JobRetrying')).toEqual([])
    expect(await worker.getRun(id)).toMatchObject({ state: 'completed' })
  })

  test.each([
    ['its conversation', { conversational: true }, { conversationId: 'chat' }],
    ["its job's limit", { concurrency: 1 }, {}],
  ])('past its lease aborts its run before %s goes to another worker', async (_what, traits, options) => {
    const { world, job, start, calls } = await scene(setting)
    let [executing, most] = [0, 0]
    const run = async ({ signal }) => {
      most = Math.max(most, ++executing)
      await world.sleep(calls.length === 1 ? '1h' : '1s', signal)
      executing--
    }
    const work = job('work', { ...traits, run })
    const cutOff = await start({ lease: '3s' })
    for (const _ of [1, 2]) await cutOff.enqueue(work, undefined, options)
    await world.settle()
    cutOff.wiring.intercept = lost
    const other = await start()
    await world.advance('6s')
    expect(most).toBe(1)
    expect(calls.map(({ signal }) => signal.reason)).toEqual([refusal('LEASE_LOST'), undefined, undefined])
    expect(await all(other.listRuns())).toMatchObject(times(2, () => ({ state: 'completed' })))
  })

  test('does not take a handler that returned because of its signal for one that finished', async () => {
    const { world, job, start, calls } = await scene(setting)
    const work = job('work', { run: ({ signal }) => world.sleep('10s', signal) })
    const worker = await start({ lease: '3s' })
    const id = await worker.enqueue(work)
    await world.settle()
    worker.wiring.intercept = lost
    await world.advance('5s')
    worker.wiring.intercept = connected
    await world.advance('15s')
    expect(calls.map(({ signal }) => signal.aborted)).toEqual([true, false])
    expect(await worker.getRun(id)).toMatchObject({ state: 'completed', attempts: 1 })
  })

  test('keeps the success of a handler that returned while a request of its own was still under way', async () => {
    const { world, job, start, calls } = await scene(setting)
    const work = job('work', { run: ({ signal, progress }) => world.sleep(100, signal).then(() => void progress(1)) })
    const worker = await start({ lease: '3s', requestTimeout: '10s' })
    const id = await worker.enqueue(work)
    await world.settle()
    worker.wiring.intercept = lost
    await world.advance('5s')
    worker.wiring.intercept = connected
    await world.advance('15s')
    expect(calls).toHaveLength(1)
    expect(await worker.getRun(id)).toMatchObject({ state: 'completed' })
  })

  test.each([550, 850])('with replies that take %i ms of a 1 s lease, starts its run or lets it go', async (delay) => {
    const { world, job, start, calls } = await scene(setting)
    const work = job('work')
    const slow = await start({ lease: '1s' })
    slow.wiring.intercept = (_subject, _body, send) => send().finally(() => world.sleep(delay))
    await world.advance('2s')
    const web = await start({ worker: false })
    const id = await web.enqueue(work)
    await world.advance('1s')
    await start()
    await world.advance('10s')
    expect(calls).toHaveLength(1)
    expect(await web.getRun(id)).toMatchObject({ state: 'completed' })
  })

  test('does not get a run back through a late renewal, once it has handed that run back', async () => {
    const { world, job, start, calls } = await scene(setting)
    const work = job('work', { run: ({ signal }) => world.sleep(calls.length === 1 ? '1h' : 10, signal) })
    const worker = await start()
    const id = await worker.enqueue(work)
    await world.settle()
    let sendRenewal
    worker.wiring.intercept = (subject, _body, send) => {
      if (subject.endsWith('.renew')) sendRenewal ??= send
      return lost()
    }
    await world.advance('32s')
    worker.wiring.intercept = (subject, _body, send) => (subject.endsWith('.lease') ? lost() : send())
    await world.advance('4s')
    await sendRenewal()
    expect(await worker.getRun(id)).toMatchObject({ state: 'pending' })
  })

  test('does not start a run again beside its own aborted handler', async () => {
    const { world, job, start, starts, calls } = await scene(setting)
    const work = job('work', { concurrency: 1, run: () => world.sleep(calls.length === 1 ? 5500 : 10) })
    const worker = await start({ lease: '3s' })
    await worker.enqueue(work)
    await world.settle()
    worker.wiring.intercept = lost
    await world.advance(3100)
    worker.wiring.intercept = connected
    await world.advance('10s')
    expect(starts()).toEqual(['10:00', '10:00:05.500'])
  })

  test('does not start a run again while its result is on the way, however often it is leased meanwhile', async () => {
    const { world, job, start, calls } = await scene(setting)
    const work = job('work', { run: () => world.sleep(100) })
    const worker = await start({ lease: '1s' })
    const web = await start({ worker: false })
    const id = await web.enqueue(work)
    await world.settle()
    const only = (verbs) => (subject, _body, send) => (verbs.test(subject) ? send() : lost())
    worker.wiring.intercept = only(/lease$/)
    await world.advance('4s')
    worker.wiring.intercept = only(/(lease|renew)$/)
    await world.advance('2s')
    worker.wiring.intercept = connected
    await world.advance('5s')
    expect(calls).toHaveLength(1)
    expect(await web.getRun(id)).toMatchObject({ state: 'completed' })
  })

  test('keeps the newer of two leases on one run, if it has not declared that it resumes', async () => {
    const { world, job, start } = await scene(setting)
    job('work')
    const web = await start({ worker: false })
    const { client } = web.service
    const worker = { id: 'released', concurrency: 2, lease: '1s' }
    await client.call('work.declare', { app: 'test', worker, jobs: [{ name: 'work' }] })
    const id = await web.enqueue('work')
    const poll = async (poll) =>
      (await client.callOnce('work.lease', { worker: worker.id, poll, limit: 1 }, 1000)).lease
    const renew = async (lease) => (await client.call('work.renew', { worker: worker.id, runs: [{ id, lease }] })).lost
    const older = await poll(1)
    await world.advance('2s')
    const newer = await poll(2)
    expect([await renew(older), await renew(newer)]).toEqual([[id], []])
  })

  test('does not start a run whose reply was so slow that another worker has it', async () => {
    const { world, job, start, calls } = await scene(setting)
    const work = job('work', { run: () => world.sleep('5s') })
    const slow = await start({ lease: '1s' })
    slow.wiring.intercept = (_subject, _body, send) => send().finally(() => world.sleep(1200))
    await world.advance(300)
    const web = await start({ worker: false })
    await web.enqueue(work)
    await world.advance(100)
    await start()
    await world.advance('10s')
    expect(calls).toHaveLength(1)
  })
})

describe.each(everywhere)('a worker whose process is blocked past its lease, $bus on $store', (setting) => {
  /** The handler blocks for 2.5 s of a 1 s lease, and then goes on with `after`. */
  async function blocked(after, traits = {}) {
    const made = await scene(setting)
    const { world, job, start } = made
    let worker
    const run = async (context) => {
      const unblocked = world.sleep(2500)
      worker.wiring.freeze()
      await unblocked
      worker.wiring.thaw()
      await after(context, world)
    }
    job('work', { orchestrator: true, retry: { attempts: 1 }, ...traits, run })
    job('child')
    worker = await start({ lease: '1s' })
    const web = await start({ worker: false })
    return { ...made, web, worker }
  }

  describe.each([
    ['plain', {}, {}],
    ['limited', { concurrency: 1 }, {}],
    ['conversational', { conversational: true }, { conversationId: 'chat' }],
  ])('a %s run', (_kind, traits, options) => {
    test.each([
      ['returns', () => {}],
      ['goes on with its signal', ({ signal }, world) => world.sleep('3s', signal).then(() => signal.throwIfAborted())],
      ['enqueues', ({ enqueue }) => enqueue('child')],
    ])('completes once if its handler then %s', async (_what, after) => {
      const { world, web, calls } = await blocked(after, traits)
      const ids = [await web.enqueue('work', 1, options), await web.enqueue('work', 2, { ...options, after: '7s' })]
      await world.advance('15s')
      expect(calls.filter(({ job }) => job === 'work').map(({ id }) => id)).toEqual(ids)
      const runs = await all(web.listRuns({ job: 'work' }))
      expect(runs).toMatchObject(times(2, () => ({ state: 'completed', attempts: 1 })))
    })
  })

  test('fails with its own error if its handler then throws', async () => {
    const { world, web, calls } = await blocked(() => Promise.reject(new Error('boom')))
    const id = await web.enqueue('work')
    await world.advance('5s')
    expect(calls).toHaveLength(1)
    expect(await web.getRun(id)).toMatchObject({ state: 'failed', attempts: 1, error: { message: 'boom' } })
  })

  test('can write nothing once another worker has started the run', async () => {
    const { world, job, start, calls } = await scene(setting)
    const replies = []
    const run = async ({ enqueue }) => {
      if (calls.length > 1) return world.sleep('5s')
      await world.sleep(2500)
      first.wiring.thaw()
      replies.push(await outcomeOf(enqueue('work')))
    }
    const work = job('work', { orchestrator: true, run })
    const first = await start({ lease: '1s' })
    const id = await first.enqueue(work)
    await world.settle()
    first.wiring.freeze()
    const second = await start()
    await world.advance('4s')
    expect(replies).toEqual([refusal('LEASE_LOST')])
    expect(await second.getRun(id)).toMatchObject({ state: 'running' })
  })
})

describe.each(everywhere)('polls that their worker has given up on, $bus on $store', (setting) => {
  test.each([2200, 4800, 9000])('get no run when the store stalls for %i ms', async (stall) => {
    const { world, heart, job, start, calls } = await scene(setting)
    const work = job('work', { run: () => world.sleep(100) })
    const worker = await start({ concurrency: 5 })
    for (let run = 0; run < 20; run++) await worker.enqueue(work, run, { after: '1s' })
    await world.advance(900)
    const recovered = world.sleep(stall)
    heart.wiring.aroundCommit = (commit) => recovered.then(commit)
    await world.advance(stall + 1000)
    expect(calls).toHaveLength(20)
    expect(world.eventsOf('JobCompleted')).toHaveLength(20)
    expect(world.eventsOf('JobRetrying')).toEqual([])
  })

  test('have their runs handed back when a Heart that never saw the newer poll answers them late', async () => {
    const { world, job, start, calls } = await scene(setting)
    const work = job('work')
    const worker = await start()
    const web = await start({ worker: false })
    let deliverLate
    worker.wiring.intercept = (subject, body, send) => {
      if (deliverLate || !subject.endsWith('.lease')) return send()
      return new Promise((resolve) => {
        deliverLate = (bus) => resolve(bus.request(subject, body, 1000))
      })
    }
    await world.advance('4s')
    worker.wiring.intercept = (subject, _body, send) => (subject.endsWith('.lease') ? lost() : send())
    await world.advance('1s')
    const id = await web.enqueue(work)
    deliverLate((await world.heart()).service.localBus())
    await world.advance(100)
    expect(world.eventsOf('JobRetrying')).toMatchObject([{ reason: 'handed-back' }])
    worker.wiring.intercept = connected
    await world.advance('3s')
    expect(calls).toMatchObject([{ id, attempt: 1 }])
  })
})
