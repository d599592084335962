import { describe, expect, test } from 'vitest'
import { schedulingTools } from '../../tools.ts'
import { all, outcomeOf, refusal, scene, times } from '../support/scene.ts'
import { at, buses, everywhere } from '../support/world.ts'

const NOW = { now: '2027-01-04T11:00', today: 'Monday', timeZone: 'Europe/Paris' }
const task = { name: 'standup', prompt: 'Post the agenda' }

async function withTools(setting, heartOptions = {}) {
  const base = await scene(setting, heartOptions)
  let inRun = (_context) => {}
  base.job('remind', { orchestrator: true, conversational: true, run: (context) => inRun(context) })
  base.job('other')
  const dispatcher = await base.start()
  const options = { job: 'remind', timeZone: 'Europe/Paris' }
  const toolsOf = (owner = {}, more = {}) =>
    schedulingTools({ dispatcher, userId: 'ann', scope: { tenant: 'acme' }, ...owner }, { ...options, ...more })
  return { ...base, dispatcher, options, toolsOf, tools: toolsOf(), onRun: (run) => (inRun = run) }
}

describe.each(buses)('$bus on $store', (setting) => {
  test('a field that the tool does not have is named as ignored', async () => {
    const { tools } = await withTools(setting)
    const input = { ...task, cron: '0 9 * * *', until: '2027-01-06' }
    expect(await tools.schedule_task.execute(input)).toMatchObject({ ok: true, ignored: ['until'] })
  })

  test.each([
    [{ after: '90m' }, 'Once', ['2027-01-04T12:30']],
    [{ at: '2027-07-01T09:00' }, 'Once', ['2027-07-01T09:00']],
    [{ at: '2027-01-05T08:00:00Z' }, 'Once', ['2027-01-05T09:00']],
    [{ at: '2027-03-28 02:30:00' }, 'Once', ['2027-03-28T03:00']],
    [
      { every: '6h', at: '2027-01-05T06:00' },
      'Every 6 hours',
      ['2027-01-05T06:00', '2027-01-05T12:00', '2027-01-05T18:00'],
    ],
    [{ cron: '0 9 * * 1,5' }, 'At 09:00', ['2027-01-08T09:00', '2027-01-11T09:00', '2027-01-15T09:00']],
    [
      { rrule: 'FREQ=WEEKLY;INTERVAL=2;BYDAY=TU', at: '2027-01-05T09:00' },
      'Every 2 weeks on Tuesday',
      ['2027-01-05T09:00', '2027-01-19T09:00', '2027-02-02T09:00'],
    ],
    [{ rrule: 'RRULE:FREQ=DAILY;BYHOUR=18;COUNT=2' }, 'Every day at 18:00', ['2027-01-04T18:00', '2027-01-05T18:00']],
    [{ rrule: 'FREQ=DAILY;BYHOUR=9;COUNT=2' }, 'Every day at 09:00', ['2027-01-05T09:00', '2027-01-06T09:00']],
    [{ after: '1h', at: '', every: null, cron: ' ', rrule: undefined }, 'Once', ['2027-01-04T12:00']],
  ])('%o is scheduled, and told back in local time', async (when, words, next) => {
    const { tools } = await withTools(setting)
    const told = { ...task, schedule: expect.stringContaining(words), next }

    expect(await tools.schedule_task.execute({ ...task, ...when })).toMatchObject({
      ok: true,
      ...NOW,
      ...told,
      replaced: false,
    })
    expect(await tools.list_tasks.execute({})).toMatchObject({ ok: true, ...NOW, tasks: [told] })
  })

  test("a task runs with the host's user, scope, conversation, window and budget, whatever the model adds", async () => {
    const { world, toolsOf, calls } = await withTools(setting)
    const tools = toolsOf({}, { conversationId: 'chat', window: { hours: '12:00-18:00' }, budget: { runs: 5 } })
    const forged = { userId: 'bob', scope: { tenant: 'other' }, job: 'other', id: 'x', timeZone: 'UTC', window: {} }
    expect((await tools.schedule_task.execute({ ...task, after: '1m', ...forged })).next).toEqual(['2027-01-04T12:00'])
    await world.skipTo('11:00')

    expect(calls).toMatchObject([
      {
        job: 'remind',
        input: task,
        userId: 'ann',
        scope: { tenant: 'acme' },
        conversationId: 'chat',
        budget: { runs: 4 },
        at: at('11:00'),
      },
    ])
  })

  test.each([
    [{}, /Say when/],
    [{ after: '', at: null }, /Say when/],
    [{ at: '2027-01-04T10:59' }, /in the past. It is now 2027-01-04T11:00/],
    [{ at: '2026-01-05T09:00', cron: '0 9 * * *' }, /in the past/],
    [{ at: 'tomorrow at 9:00' }, /local time.*such as/],
    [{ at: '2027-01-05' }, /time of day/],
    [{ at: '2027-02-30T09:00' }, /not a real date/],
    [{ at: '2027-01-05T09:00', after: '1h' }, /not both/],
    [{ every: '1h', cron: '0 9 * * *' }, /only one of/],
    [{ every: '1s' }, /at most every 5 minutes/],
    [{ every: '0s' }, /at most every 5 minutes/],
    [{ cron: '* * * * *' }, /at most every 5 minutes/],
    [{ cron: '0,1 9 * * *' }, /at most every 5 minutes/],
    [{ rrule: 'FREQ=DAILY;BYHOUR=9;BYMINUTE=0,1' }, /at most every 5 minutes/],
    [{ rrule: 'FREQ=MINUTELY', at: '2027-01-05T09:00' }, /FREQ=MINUTELY.*not supported/],
    [{ rrule: 'FREQ=WEEKLY;BYDAY=TU' }, /needs `at`/],
    [{ rrule: 'FREQ=DAILY;UNTIL=20260101', at: '2027-01-05T09:00' }, /no time left/],
    [{ cron: '0 9 1 7 *' }, /ends after 90 days.*once instead/],
    [{ cron: 'every morning' }, /five fields/],
    [{ after: '30' }, /needs a unit/],
    [{ after: '-5m' }, /`after`/],
    [{ after: 5 }, /after.*string/],
    [{ after: '1h', name: ' ' }, /`name`/],
    [{ after: '1h', name: null }, /name/],
    [{ after: '1h', name: 'x'.repeat(101) }, /`name`/],
    [{ after: '1h', prompt: '' }, /`prompt` is empty/],
    [{ after: '1h', prompt: 'x'.repeat(300_000) }, /256 KiB/],
  ])('mistake %#, a careless model is told how to mend it, and the task of that name stays', async (fields, error) => {
    const { dispatcher, tools } = await withTools(setting)
    await tools.schedule_task.execute({ ...task, after: '1d' })
    const before = await all(dispatcher.listHeartbeats())

    expect(await tools.schedule_task.execute({ ...task, ...fields })).toEqual({
      ok: false,
      ...NOW,
      error: expect.stringMatching(error),
    })
    expect(await all(dispatcher.listHeartbeats())).toEqual(before)
  })

  test('a name replaces its task, and cancels it; an unknown one is answered with the names that there are', async () => {
    const { tools } = await withTools(setting)
    await tools.schedule_task.execute({ ...task, after: '1h' })
    expect(await tools.schedule_task.execute({ ...task, name: ' standup ', after: '2h' })).toMatchObject({
      replaced: true,
    })
    expect((await tools.cancel_task.execute({ name: 'stand-up' })).error).toMatch(/no task "stand-up".*are "standup"/)

    expect(await tools.cancel_task.execute({ name: 'standup' })).toEqual({ ok: true, ...NOW, name: 'standup' })
    expect((await tools.list_tasks.execute({})).tasks).toEqual([])
  })

  test("no name reaches another user's, scope's or job's task, or a heartbeat that is no task", async () => {
    const { dispatcher, tools, toolsOf } = await withTools(setting)
    const others = [
      toolsOf({ userId: 'bob' }),
      toolsOf({ scope: { tenant: 'globex' } }),
      toolsOf({ scope: undefined }),
      toolsOf({}, { job: 'other' }),
    ]
    for (const other of others) await other.schedule_task.execute({ ...task, after: '1h' })
    await dispatcher.scheduleHeartbeat({ id: 'digest:ann', job: 'remind', after: '1h' }, 'ann')
    const before = await all(dispatcher.listHeartbeats())

    expect((await tools.list_tasks.execute({})).tasks).toEqual([])
    for (const name of ['standup', 'bob:standup', '../bob/standup', '*', '%', ...before.map(({ id }) => id)]) {
      expect((await tools.cancel_task.execute({ name })).ok).toBe(false)
      expect(await tools.schedule_task.execute({ ...task, name, after: '2h' })).toMatchObject({
        ok: true,
        replaced: false,
      })
      expect((await tools.cancel_task.execute({ name })).ok).toBe(true)
    }
    expect(await all(dispatcher.listHeartbeats())).toEqual(before)
  })

  test('a recurrence ends after expireAfter, and then takes no room', async () => {
    const { world, toolsOf, calls } = await withTools(setting)
    const tools = toolsOf({}, { expireAfter: '25m', maxTasks: 1 })
    expect(await tools.schedule_task.execute({ ...task, every: '10m' })).toMatchObject({
      until: '2027-01-04T11:25',
      next: ['2027-01-04T11:10', '2027-01-04T11:20'],
    })
    for (const time of ['10:10', '10:20', '10:30']) await world.skipTo(time)

    expect([calls.length, (await tools.list_tasks.execute({})).tasks]).toEqual([2, []])
    expect((await tools.schedule_task.execute({ ...task, name: 'next', after: '1h' })).ok).toBe(true)
  })

  test("in a run, the tools see the same tasks as in a server, and use only a worker's requests", async () => {
    const { world, dispatcher, tools, options, onRun } = await withTools(setting)
    await dispatcher.scheduleHeartbeat({ id: 'foreign', job: 'other', after: '1d' }, 'bob')
    await dispatcher.scheduleHeartbeat({ id: 'elsewhere', job: 'other', after: '1d' }, 'ann', {
      scope: { tenant: 'globex' },
    })
    await tools.schedule_task.execute({ ...task, every: '1h' })
    const results = []
    onRun(async (context) => {
      const own = schedulingTools(context, options)
      results.push(await own.schedule_task.execute({ name: 'follow up', prompt: 'Look again', after: '1d' }))
      results.push(await own.cancel_task.execute({ name: 'standup' }))
      results.push(await all(context.listHeartbeats()), await all(context.listHeartbeats({ userId: 'bob' })))
    })
    const subjects = new Set()
    dispatcher.wiring.intercept = (subject, _body, send) => subjects.add(subject.split('.')[2]) && send()
    await world.skipTo('11:00')

    expect(results).toMatchObject([
      { ok: true, now: '2027-01-04T12:00', next: ['2027-01-05T12:00'] },
      { ok: true },
      [{ input: { name: 'follow up' } }],
      [],
    ])
    expect([...subjects]).toEqual(['work'])
    expect((await tools.list_tasks.execute({})).tasks).toMatchObject([{ name: 'follow up' }])
  })

  test("the host's mistakes throw", async () => {
    const { world, dispatcher, toolsOf, options, job, start } = await withTools(setting)
    expect(() => toolsOf({}, { timeZone: 'Paris' })).toThrow('Unknown time zone')
    expect(() => toolsOf({}, { maxTask: 5 })).toThrow('maxTask')
    expect(() => toolsOf({ userId: undefined })).toThrow('userId')
    await expect(
      toolsOf({}, { window: { calendar: 'fr' } }).schedule_task.execute({ ...task, after: '1h' }),
    ).rejects.toEqual(refusal('NOT_FOUND'))

    let outcome
    const plain = job('plain', {
      run: async (context) =>
        (outcome = await outcomeOf(schedulingTools(context, options).schedule_task.execute({ ...task, after: '1h' }))),
    })
    await start({ app: 'plain', jobs: [plain] })
    await dispatcher.enqueue('plain')
    await world.settle()
    expect(outcome).toEqual(refusal('NOT_ORCHESTRATOR', 'orchestrator'))
  })
})

test.each(everywhere)('maxTasks holds when calls come at once from two servers, $bus on $store', async (setting) => {
  const { world, dispatcher, start, toolsOf } = await withTools(setting)
  if (setting.store === 'postgres') await world.heart()
  const servers = [dispatcher, await start()].map((one) => toolsOf({ dispatcher: one }, { maxTasks: 5 }))
  const results = await Promise.all(
    times(20, (index) => servers[index % 2].schedule_task.execute({ ...task, name: `task ${index}`, after: '1h' })),
  )

  expect(results.filter(({ ok }) => ok)).toHaveLength(5)
  expect(new Set(results.flatMap(({ error }) => error ?? []))).toEqual(
    new Set([expect.stringMatching(/5 tasks, which is the most/)]),
  )
  expect(await all(dispatcher.listHeartbeats())).toHaveLength(5)
  const { name } = results.find(({ ok }) => ok)
  expect(await servers[0].schedule_task.execute({ ...task, name, after: '2h' })).toMatchObject({
    ok: true,
    replaced: true,
  })
})

describe('edge cases', () => {
  const setting = { bus: 'embedded', store: 'memory' }

  test.each([{ after: '630s' }, { at: '2027-01-04T10:10:30Z' }])(
    'a rule that begins within a minute, by %o, keeps its first day',
    async (start) => {
      const { tools } = await withTools(setting)
      const { next } = await tools.schedule_task.execute({ ...task, ...start, rrule: 'FREQ=DAILY;COUNT=2' })
      expect(next).toEqual(['2027-01-04T11:11', '2027-01-05T11:11'])
    },
  )

  test('a task that the window would skip until it expires is refused', async () => {
    const { toolsOf, tools } = await withTools(setting)
    const windowed = toolsOf({}, { window: { days: 'sat' }, expireAfter: '2d' })
    const result = await windowed.schedule_task.execute({ ...task, cron: '0 9 * * *' })

    expect(result).toMatchObject({ ok: false, error: expect.stringContaining('would never run') })
    expect((await tools.list_tasks.execute({})).tasks).toEqual([])
  })

  test("a window that is closed at all of a task's times is told in words that a model can act on", async () => {
    const { toolsOf } = await withTools(setting)
    const tools = toolsOf({}, { window: { hours: '08:00-22:00' } })
    const { error } = await tools.schedule_task.execute({ ...task, cron: '0 3 * * *' })

    expect(error).toContain('08:00')
    expect(error).not.toContain('outside:')
  })

  test.each([
    { after: '1h', prompt: 'x'.repeat(3_000_000) },
    { after: '1h', prompt: 'a\u0000\ud800' },
    { after: '999999d' },
    { after: '-1h' },
    { at: '9999-12-31T23:59' },
    { at: '9999-12-31T23:59-12:00', rrule: 'FREQ=DAILY' },
    { every: '0s' },
    { cron: '0 0 30 2 *' },
    { rrule: 'DTSTART:20270105T090000Z\nRRULE:FREQ=DAILY' },
    { rrule: 'FREQ=DAILY;BYHOUR=9\nEXDATE;TZID=Nowhere/Town:20270105T090000' },
    { after: '1h', name: '😀'.repeat(50) },
  ])('odd arguments (%#) do not throw', async (fields) => {
    const { tools } = await withTools(setting)
    expect(await tools.schedule_task.execute({ ...task, ...fields })).toHaveProperty('ok')
  })
})
