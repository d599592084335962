import { describe, expect, test } from 'vitest'
import { PermanentError } from '../../../index.ts'
import { all, ERROR, fail, outcomeOf, refusal, scene, times } from '../../support/scene.ts'
import { at, buses } from '../../support/world.ts'

describe.each(buses)('running, $bus', (setting) => {
  test("a job's own retry policy sets attempts and waits, and success clears the error", async () => {
    const { world, job, start, starts, calls } = await scene(setting)
    const flaky = job('flaky', { retry: { attempts: 3, backoff: '1s' }, run: ({ attempt }) => attempt < 3 && fail() })
    const dispatcher = await start()
    const id = await dispatcher.enqueue(flaky)
    await world.advance('2s')
    expect(await dispatcher.getRun(id)).toMatchObject({
      state: 'pending',
      attempts: 2,
      scheduledFor: at('10:00'),
      dueAt: at('10:00:03'),
      error: { message: 'boom', stack: expect.stringContaining('scene.ts') },
    })
    await world.advance('2s')
    expect(starts()).toEqual(['10:00', '10:00:01', '10:00:03'])
    expect(calls.map((call) => call.id)).toEqual([id, id, id])
    const { state, error } = await dispatcher.getRun(id)
    expect([state, error]).toEqual(['completed', undefined])
  })

  test('PermanentError fails a run at once, and retryRun gives it fresh attempts', async () => {
    const { world, job, start, calls } = await scene(setting)
    const picky = job('picky', {
      retry: { attempts: 2, backoff: '1s' },
      run: () => Promise.reject(calls.length === 1 ? new PermanentError('no such account') : new Error('later')),
    })
    const dispatcher = await start()
    const id = await dispatcher.enqueue(picky)
    await world.advance('3s')
    expect(await dispatcher.getRun(id)).toMatchObject({ state: 'failed', error: { message: 'no such account' } })
    await dispatcher.retryRun(id)
    await world.advance('3s')
    expect(calls.map(({ attempt }) => attempt)).toEqual([1, 1, 2])
    expect(await dispatcher.getRun(id)).toMatchObject({ state: 'failed', error: { message: 'later' } })
  })

  test('only a failed run can be retried', async () => {
    const { world, job, start } = await scene(setting)
    const work = job('work')
    const dispatcher = await start()
    const id = await dispatcher.enqueue(work)
    await world.settle()
    await expect(dispatcher.retryRun(id)).rejects.toEqual(refusal('VALIDATION_FAILED', 'completed'))
    await expect(dispatcher.retryRun('nothing')).rejects.toEqual(refusal('NOT_FOUND', 'nothing'))
  })

  test('whatever a handler throws is kept as text of bounded length', async () => {
    const { world, job, start } = await scene(setting)
    const thrown = ['text', undefined, { status: 503 }, new Error('nul \0'), new Error('x'.repeat(2_000_000))]
    const odd = job('odd', { retry: { attempts: 1 }, run: ({ input }) => Promise.reject(thrown[input]) })
    const dispatcher = await start()
    await Promise.all(thrown.map((_, index) => dispatcher.enqueue(odd, index)))
    await world.settle()
    expect((await all(dispatcher.listRuns({ state: 'failed' }))).map(({ error }) => error.message)).toEqual([
      'text',
      'undefined',
      '{ status: 503 }',
      'nul \0',
      expect.stringMatching(/^x{100,9999}…$/),
    ])
  })

  test("a recurrence's run has one attempt, its failure is logged, and the next one runs as planned", async () => {
    const { world, job, start, starts, logged } = await scene(setting)
    const broken = job('broken', { run: fail })
    const dispatcher = await start()
    await dispatcher.scheduleHeartbeat({ id: 'h', job: broken, after: 0, recurrence: { every: '1h' } }, 'ann')
    for (const time of ['10:00:10', '11:00']) await world.skipTo(time)
    expect(starts()).toEqual(['10:00', '11:00'])
    const failure = { job: 'broken', error: { message: 'boom' } }
    expect(logged(ERROR, 'failed')).toMatchObject([failure, failure])
  })

  test.each([
    ["a one-shot's run", {}, {}],
    ["a recurrence's run whose job sets `retry`", { recurrence: { every: '1h' } }, { retry: { attempts: 2 } }],
  ])('%s is retried', async (_what, fields, traits) => {
    const { world, job, start, starts } = await scene(setting)
    const spec = { id: 'h', job: job('broken', { ...traits, run: fail }), after: 0, ...fields }
    await (await start()).scheduleHeartbeat(spec, 'ann')
    await world.skipTo('10:00:10')
    expect(starts()).toEqual(['10:00', '10:00:10'])
  })

  test('a timeout aborts the signal and fails the attempt, and a handler that goes on can write nothing', async () => {
    const { world, job, start, starts, calls } = await scene(setting)
    const replies = []
    const deaf = job('deaf', {
      orchestrator: true,
      timeout: '2s',
      retry: { attempts: 2, backoff: '1s' },
      run: ({ enqueue }) => world.sleep('4s').then(async () => replies.push(await outcomeOf(enqueue(deaf)))),
    })
    const dispatcher = await start({ concurrency: 1 })
    await dispatcher.enqueue(deaf)
    await world.advance('8s')
    expect(starts()).toEqual(['10:00', '10:00:04'])
    expect(calls.map(({ signal }) => signal.reason.name)).toEqual(['TimeoutError', 'TimeoutError'])
    expect(replies).toEqual([refusal('LEASE_LOST'), refusal('LEASE_LOST')])
    expect(await all(dispatcher.listRuns())).toMatchObject([
      { state: 'failed', attempts: 2, error: { message: expect.stringContaining('timed out') } },
    ])
  })

  test('a run that has ended can write nothing', async () => {
    const { world, job, start, calls } = await scene(setting)
    const work = job('work', { orchestrator: true })
    await (await start()).enqueue(work)
    await world.settle()
    await expect(calls[0].enqueue(work)).rejects.toEqual(refusal('LEASE_LOST'))
  })

  test.each([
    [undefined, 20],
    [3, 3],
  ])('a worker with concurrency %s runs %i at once, oldest first', async (concurrency, most) => {
    const { world, job, start, calls } = await scene(setting)
    const slow = job('slow', { run: () => world.sleep('1s') })
    const dispatcher = await start({ concurrency })
    await Promise.all(times(50, (index) => dispatcher.enqueue(slow, index)))
    await world.advance(999)
    expect(calls).toHaveLength(most)
    await world.advance(1)
    expect(calls.map(({ input }) => input)).toEqual(times(2 * most, (index) => index))
  })

  test("a job with a long backlog does not starve another job's older run", async () => {
    const { world, job, start, calls } = await scene(setting)
    const [busy, rare] = [job('busy'), job('rare')]
    const web = await start({ worker: false })
    await web.enqueue(busy)
    await web.enqueue(rare)
    await world.advance(1)
    await Promise.all(times(50, () => web.enqueue(busy)))
    await start({ concurrency: 5 })
    expect(calls).toHaveLength(52)
    expect(calls.slice(0, 10).map((call) => call.job)).toContain('rare')
  })
})

describe.each(buses)('retention, $bus', (setting) => {
  test.each([
    [undefined, '2027-01-11T10:00Z', '2027-02-03T10:00Z'],
    [{ runs: '1h', events: '2h' }, '11:00', '12:00'],
  ])('with %j, completed runs go at %s and events at %s, and failed runs stay', async (retention, runsEnd, logEnd) => {
    const { world, job, start } = await scene(setting, { retention })
    const [good, bad] = [job('good'), job('bad', { retry: { attempts: 1 }, run: fail })]
    const dispatcher = await start()
    await dispatcher.scheduleHeartbeat({ id: 'h', job: good, after: 0 }, 'ann')
    await dispatcher.enqueue(bad)
    await dispatcher.enqueue(good, undefined, { after: '1y' })
    await dispatcher.scheduleHeartbeat({ id: 'far', job: good, after: '1y' }, 'ann')
    const keptAt = async (time, seconds) => {
      await world.skipTo(new Date(+at(time) + seconds * 1000))
      const states = (await all(dispatcher.listRuns())).map(({ state }) => state)
      return [states.sort(), (await dispatcher.explain('h')).history.length]
    }
    expect(await keptAt(runsEnd, -1)).toEqual([['completed', 'failed', 'pending'], 3])
    expect(await keptAt(runsEnd, 3)).toEqual([['failed', 'pending'], 3])
    expect(await keptAt(logEnd, -1)).toEqual([['failed', 'pending'], 3])
    expect(await keptAt(logEnd, 3)).toEqual([['failed', 'pending'], 0])
    expect(await dispatcher.getHeartbeat('far')).toBeDefined()
  })

  test('a large backlog is pruned in several commits', async () => {
    const { world, heart, job, start } = await scene(setting, { retention: { runs: '1h' } })
    const work = job('work')
    const dispatcher = await start({ concurrency: 500 })
    await Promise.all(times(1200, () => dispatcher.enqueue(work)))
    await world.settle()
    const left = new Set()
    const count = () => world.store.transact('read', (tx) => tx.count({ table: 'runs', order: { column: 'id' } }))
    heart.wiring.aroundCommit = (commit) => commit().finally(async () => left.add(await count()))
    await world.skipTo('11:01')
    expect(left.has(0)).toBe(true)
    expect([...left].filter((runs) => runs > 0 && runs < 1200)).not.toEqual([])
  })

  test('a child is kept while its parent may execute again', async () => {
    const { world, job, start, calls } = await scene(setting, { retention: { runs: '1h' } })
    const child = job('child')
    const parent = job('parent', {
      orchestrator: true,
      retry: { attempts: 1 },
      run: ({ enqueue }) => enqueue(child).then(fail),
    })
    const dispatcher = await start()
    const id = await dispatcher.enqueue(parent)
    await world.skipTo('15:00')
    await dispatcher.retryRun(id)
    await world.settle()
    expect(calls.map((call) => call.job)).toEqual(['parent', 'child', 'parent'])
  })
})

describe.each(buses)('reading, $bus', (setting) => {
  test('listings are whole however many pages they take, and match every field given', async () => {
    const { world, job, start } = await scene(setting)
    const jobs = [job('a'), job('b')]
    const dispatcher = await start({ concurrency: 500 })
    const specs = times(450, (n) => ({ id: `h${n}`, job: jobs[n % 2], after: 0, recurrence: { every: '1h' } }))
    const replies = await Promise.all(specs.map((spec, n) => dispatcher.scheduleHeartbeat(spec, n % 3 ? 'ann' : 'bob')))
    await world.settle()
    for (const [filter, wanted] of [
      [{}, () => true],
      [{ userId: 'ann' }, (n) => n % 3],
      [{ job: 'b' }, (n) => n % 2],
      [{ userId: 'bob', job: 'a' }, (n) => n % 6 === 0],
      [{ heartbeatId: 'h7' }, (n) => n === 7],
      [{ workflowId: replies[9].heartbeat.workflowId }, (n) => n === 9],
      [{ userId: 'eve' }, () => false],
    ]) {
      const expected = specs.flatMap(({ id }, n) => (wanted(n) ? id : [])).sort()
      const heartbeats = await all(dispatcher.listHeartbeats({ ...filter, state: 'active' }))
      const runs = await all(dispatcher.listRuns({ ...filter, state: 'completed' }))
      expect(heartbeats.map(({ id }) => id).sort()).toEqual(expected)
      expect(runs.map(({ heartbeatId }) => heartbeatId).sort()).toEqual(expected)
    }
    expect(await all(dispatcher.listHeartbeats({ state: 'paused' }))).toEqual([])
    expect(await all(dispatcher.listRuns({ state: 'failed' }))).toEqual([])
    expect([await dispatcher.getHeartbeat('none'), await dispatcher.getRun('none')]).toEqual([undefined, undefined])
  })
})
