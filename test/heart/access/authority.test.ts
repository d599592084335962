import { describe, expect, test } from 'vitest'
import { z } from 'zod'
import { CancelHeartbeat, defineJob, PermanentError, ScheduleHeartbeat } from '../../../index.ts'
import { all, fail, outcomeOf, refusal, scene } from '../../support/scene.ts'
import { at, buses } from '../../support/world.ts'

const aboutCase = { input: z.object({ caseId: z.string() }), scope: ({ caseId }) => ({ case: caseId }) }

describe.each(buses)('asking, $bus', (setting) => {
  test('a fired run has the user, scope, conversation and input that were published', async () => {
    const { world, job, start, calls } = await scene(setting)
    const chat = job('chat', { conversational: true, run: ({ log }) => log.info('hello') })
    const dispatcher = await start()
    const spec = new ScheduleHeartbeat({ id: 'h', job: chat, input: { n: 1 }, conversationId: 'c1', after: '2s' })
    const { outcome, heartbeat } = await dispatcher.scheduleHeartbeat(spec, 'ann', { scope: { tenant: 'acme' } })
    const shared = { job: 'chat', input: { n: 1 }, conversationId: 'c1', userId: 'ann', scope: { tenant: 'acme' } }
    expect(outcome).toBe('scheduled')
    expect(heartbeat).toMatchObject({ ...shared, id: 'h', after: '2s', nextRunAt: at('10:00:02'), state: 'active' })
    expect(await dispatcher.getHeartbeat('h')).toEqual(heartbeat)

    await world.advance('3s')
    const run = { ...shared, workflowId: heartbeat.workflowId, heartbeatId: 'h', scheduledFor: at('10:00:02') }
    expect(calls).toMatchObject([{ ...run, attempt: 1 }])
    expect(await dispatcher.getRun(calls[0].id)).toMatchObject({ ...run, dueAt: at('10:00:02'), state: 'completed' })
    expect(world.logs).toContainEqual(expect.objectContaining({ msg: 'hello', job: 'chat', jobId: calls[0].id }))
  })

  test('only an orchestrator submits work, and any run may cancel', async () => {
    const { world, job, start } = await scene(setting)
    const replies = []
    const plain = job('plain', {
      async run({ publish, enqueue, reschedule }) {
        replies.push(await outcomeOf(publish(new ScheduleHeartbeat({ id: 'new', job: plain, after: '1h' }))))
        replies.push(await outcomeOf(enqueue(plain)))
        replies.push(await outcomeOf(plain.enqueue()))
        replies.push(await outcomeOf(reschedule({ after: '1h' })))
        replies.push(await publish(new CancelHeartbeat('other')))
      },
    })
    const dispatcher = await start()
    await dispatcher.scheduleHeartbeat({ id: 'other', job: plain, after: '1h' }, 'ann')
    await dispatcher.scheduleHeartbeat({ id: 'own', job: plain, after: 0 }, 'ann')
    await world.settle()
    const refused = refusal('NOT_ORCHESTRATOR', 'orchestrator: true')
    expect(replies).toEqual([refused, refused, refused, refused, { outcome: 'cancelled' }])
    expect(await all(dispatcher.listHeartbeats())).toEqual([])
    expect(await all(dispatcher.listRuns())).toHaveLength(1)
  })

  test("whichever way a run asks, its work inherits user, scope and workflow, with the worker's keys", async () => {
    const { world, job, start, calls } = await scene(setting)
    const child = job('child')
    job('parent', {
      ...aboutCase,
      orchestrator: true,
      async run({ publish, enqueue }) {
        await enqueue(child, 1)
        await child.enqueue(2)
        await dispatcher.enqueue(child, 3, { scope: {} })
        await publish(new ScheduleHeartbeat({ id: 'a', job: child, after: '1s' }))
        await dispatcher.scheduleHeartbeat({ id: 'b', job: child, after: '1s' }, 'ann')
      },
    })
    const dispatcher = await start()
    const stranger = await world.dispatcher()
    await stranger.enqueue('parent', { caseId: '7' }, { userId: 'ann', scope: { tenant: 'acme' } })
    await world.advance('2s')
    const inherited = ['ann', { tenant: 'acme', case: '7' }, calls[0].workflowId]
    expect(calls.map(({ userId, scope, workflowId }) => [userId, scope, workflowId])).toEqual(Array(6).fill(inherited))
  })

  test('each request from outside starts a workflow, by default for the system', async () => {
    const { world, job, start, calls } = await scene(setting)
    const work = job('work')
    const dispatcher = await start()
    await Promise.all([dispatcher.enqueue(work), dispatcher.enqueue(work)])
    await world.settle()
    expect(calls.map(({ userId, scope }) => [userId, scope])).toEqual(Array(2).fill(['system', {}]))
    expect(calls[0].workflowId).not.toBe(calls[1].workflowId)
  })

  test('a run may neither name another user nor change a key of its scope', async () => {
    const { world, job, start } = await scene(setting)
    const child = job('child', aboutCase)
    const replies = []
    const parent = job('parent', {
      orchestrator: true,
      async run({ enqueue, publish }) {
        const later = { id: 'h', job: child, after: '1h' }
        for (const ask of [
          () => enqueue(child, { caseId: '7' }, { userId: 'bob' }),
          () => dispatcher.scheduleHeartbeat({ ...later, input: { caseId: '7' } }, 'bob'),
          () => enqueue(child, { caseId: '8' }),
          () => enqueue(parent, undefined, { scope: { case: '8' } }),
          () => publish(new ScheduleHeartbeat({ ...later, input: { caseId: '8' } })),
        ]) {
          replies.push(await outcomeOf(ask()))
        }
      },
    })
    const dispatcher = await start()
    await dispatcher.enqueue(parent, undefined, { userId: 'ann', scope: { case: '7' } })
    await world.settle()
    const [user, scope] = [refusal('FORBIDDEN', 'bob'), refusal('SCOPE_MISMATCH', '"case"')]
    expect(replies).toEqual([user, user, scope, scope, scope])
    expect(await all(dispatcher.listRuns())).toHaveLength(1)
    expect(await all(dispatcher.listHeartbeats())).toEqual([])
  })

  test('a publisher that knows the job checks input, scope claim and conversation', async () => {
    const { job, start } = await scene(setting)
    job('review', aboutCase)
    const dispatcher = await start()
    const schedule = (fields, options?) =>
      dispatcher.scheduleHeartbeat({ id: 'h', job: 'review', after: '1h', ...fields }, 'ann', options)
    const input = { caseId: '7' }
    await expect(schedule({ input: { caseId: 7 } })).rejects.toEqual(refusal('VALIDATION_FAILED', 'caseId'))
    await expect(schedule({ input }, { scope: { case: '8' } })).rejects.toEqual(refusal('SCOPE_MISMATCH'))
    await expect(schedule({ input, conversationId: 'c' })).rejects.toEqual(refusal('VALIDATION_FAILED', 'conversation'))
    expect(await dispatcher.getHeartbeat('h')).toBeUndefined()
    expect((await schedule({ input }, { scope: { tenant: 'acme' } })).heartbeat.scope).toEqual({
      tenant: 'acme',
      case: '7',
    })
  })

  test.each([
    ['VALIDATION_FAILED', { caseId: 7 }],
    ['SCOPE_MISMATCH', { caseId: '8' }],
  ])("a run that fails the worker's check with %s fails at once, and is kept", async (code, input) => {
    const { world, job, start, calls } = await scene(setting)
    job('review', aboutCase)
    await start()
    const stranger = await world.dispatcher()
    const id = await stranger.enqueue('review', input, { scope: { case: '7' } })
    await world.settle()
    expect(calls).toEqual([])
    expect(await stranger.getRun(id)).toMatchObject({ state: 'failed', attempts: 1, input, error: { code } })
  })

  test('input is stored as it was given, and parsed once for the handler', async () => {
    const { world, job, start, calls } = await scene(setting)
    const input = z.object({
      when: z.coerce.date(),
      n: z.number().transform((n) => n + 1),
      lang: z.string().default('en'),
    })
    const parse = job('parse', { input })
    const dispatcher = await start()
    const given = { when: at('12:00'), n: 1, extra: 'kept' }
    const sending = dispatcher.enqueue(parse, given)
    given.n = 100
    const id = await sending
    await world.settle()
    expect(calls[0].input).toEqual({ when: at('12:00'), n: 2, lang: 'en' })
    expect((await dispatcher.getRun(id)).input).toEqual({ when: '2027-01-04T12:00:00.000Z', n: 1, extra: 'kept' })
  })

  test('input that could not be read back is refused when it is sent', async () => {
    const { start } = await scene(setting)
    const dated = defineJob({ name: 'dated', input: z.object({ when: z.date() }), run() {} })
    const dispatcher = await start({ jobs: [dated] })
    await expect(dispatcher.enqueue(dated, { when: new Date() })).rejects.toEqual(refusal('VALIDATION_FAILED', 'when'))
  })

  test.each(['a retry', 'a lost lease', 'a hand-back', 'retryRun'])(
    'after %s, the nth enqueue of a job and input gets the same child',
    async (cause) => {
      const { world, job, start, calls } = await scene(setting)
      const child = job('child')
      const children = []
      const parent = job('parent', {
        orchestrator: true,
        retry: { backoff: '1s' },
        async run({ enqueue }) {
          const first = children.length === 0
          const ids = { a: [], b: [] }
          for (const input of first ? 'aab' : 'baaa') ids[input].push(await enqueue(child, input))
          children.push(ids)
          if (first && cause === 'retryRun') throw new PermanentError('no')
          if (first) await (cause === 'a retry' ? fail() : world.sleep('1h'))
        },
      })
      const dispatcher = await start({ lease: '2s' })
      const id = await dispatcher.enqueue(parent)
      await world.settle()
      if (cause === 'a lost lease') dispatcher.wiring.crash()
      if (cause === 'a hand-back') await world.finish(dispatcher.stop({ timeout: 0 }))
      if (cause === 'retryRun') await dispatcher.retryRun(id)
      await start()
      await world.advance('4s')
      expect(children[1]).toEqual({ a: [...children[0].a, expect.any(String)], b: children[0].b })
      expect(calls.flatMap(({ job, input }) => (job === 'child' ? input : [])).sort()).toEqual([...'aaab'])
    },
  )

  test('an idempotency key names one run for as long as that is kept', async () => {
    const { world, job, start, calls } = await scene(setting, { retention: { runs: '1h' } })
    const mail = job('mail')
    const dispatcher = await start()
    const enqueue = (input, userId = 'ann') => dispatcher.enqueue(mail, input, { idempotencyKey: 'welcome', userId })
    const [first, together] = await Promise.all([enqueue(1), enqueue(2)])
    await world.settle()
    expect([together, await enqueue(3)]).toEqual([first, first])
    expect(await enqueue(4, 'bob')).not.toBe(first)
    await world.skipTo('11:01')
    await enqueue(5)
    await world.settle()
    expect(calls.map(({ input }) => input)).toEqual([1, 4, 5])
  })

  test('an enqueue may name its time', async () => {
    const { world, job, start, starts } = await scene(setting)
    const work = job('work')
    const dispatcher = await start()
    await dispatcher.enqueue(work, undefined, { after: 2500 })
    await dispatcher.enqueue(work, undefined, { runAt: '2027-01-04T11:00:01.250+01:00' })
    await world.advance('3s')
    expect(starts()).toEqual(['10:00:01.250', '10:00:02.500'])
  })

  test('a request that the handler did not await is still made under its lease', async () => {
    const { world, job, start, calls } = await scene(setting)
    const child = job('child')
    const parent = job('parent', { orchestrator: true, run: ({ enqueue }) => void enqueue(child) })
    await (await start()).enqueue(parent)
    await world.settle()
    expect(calls.map(({ job }) => job)).toEqual(['parent', 'child'])
  })
})
