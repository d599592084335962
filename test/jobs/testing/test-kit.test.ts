import { execFile } from 'node:child_process'
import { promisify } from 'node:util'
import { afterEach, describe, expect, onTestFinished, test, vi } from 'vitest'
import { defineJob } from '../../../index.ts'
import { testHeart } from '../../../testing.ts'
import { all, codeOf, timeOf } from '../../support/policy-scene.ts'
import { range } from '../../support/recorder.ts'
import { storeKinds } from '../../support/stores.ts'
import { at } from '../../support/world.ts'
import { silent } from '../outbox/application.ts'

async function kitWith(jobs, options = {}) {
  const kit = await testHeart({ jobs, now: at('10:00'), logger: silent, ...options })
  onTestFinished(kit.stop)
  return kit
}

function noting(name, fields = {}) {
  const times = []
  return { times, job: defineJob({ name, ...fields, run: ({ scheduledFor }) => times.push(timeOf(scheduledFor)) }) }
}

afterEach(() => void vi.useRealTimers())

describe.each(storeKinds)('on $name', ({ create }) => {
  test('`runJobs` runs what is due and all that it enqueues, and nothing runs before', async () => {
    const ran = []
    const job = defineJob({
      name: 'countDown',
      orchestrator: true,
      async run({ input, enqueue }) {
        ran.push(input)
        await new Promise(setImmediate)
        await enqueue(job, input - 1, { after: input > 0 ? 0 : 1 })
      },
    })
    const { dispatcher, runJobs, events } = await kitWith([job], { heart: { store: await create() } })
    await dispatcher.scheduleHeartbeat({ id: 'a', job, input: 2, after: 0 }, 'ann')
    await job.enqueue(0)
    expect(await all(dispatcher.listRuns())).toMatchObject([{ state: 'pending' }])
    expect(events.map(({ type }) => type)).toEqual(['HeartbeatRequested', 'HeartbeatScheduled'])

    await runJobs()

    expect(ran).toEqual([0, 2, 1, 0])
    expect(await all(dispatcher.listRuns({ state: 'pending' }))).toHaveLength(2)
    expect(events.filter(({ type }) => type === 'JobCompleted')).toHaveLength(4)
  })

  test('`advance` visits each due time in order, up to and including its end, so nothing is missed', async () => {
    const [purge, report, later] = [
      noting('purge', { every: '6h', missed: 'skip' }),
      noting('report', { cron: '0 3 * * *', timeZone: 'Europe/Paris' }),
      noting('later'),
    ]
    const jobs = [purge.job, report.job, later.job]
    const { advance, events } = await kitWith(jobs, { heart: { store: await create() } })
    await later.job.enqueue(undefined, { after: '90m' })

    await advance('1d')

    expect(events.filter(({ type }) => type === 'JobStarted').map((event) => timeOf(event.at))).toEqual([
      ...['11:30', '16:00', '22:00'],
      ...['2027-01-05T02:00', '2027-01-05T04:00', '2027-01-05T10:00'],
    ])
    expect([purge.times.length, report.times, later.times]).toEqual([4, ['2027-01-05T02:00'], ['11:30']])
  })
})

test('a month of an hourly job is 720 runs, none of them missed', async () => {
  const { job, times } = noting('purge', { every: '1h' })
  const { advance, events } = await kitWith([job])
  await advance('30d')
  expect(times).toEqual(range(1, 720).map((hour) => timeOf(at('10:00').getTime() + hour * 3_600_000)))
  expect(events.filter((event) => event.missed || event.type === 'HeartbeatSkipped')).toEqual([])
})

test('a failing job is retried as the clock is advanced, and does not reject `runJobs`', async () => {
  const job = defineJob({ name: 'flaky', retry: { attempts: 3 }, run: () => Promise.reject(new Error('no')) })
  const { dispatcher, runJobs, advance, events } = await kitWith([job])
  const id = await job.enqueue()

  await runJobs()
  expect(await dispatcher.getRun(id)).toMatchObject({ state: 'pending', attempts: 1 })
  await advance('1y')

  const starts = events.filter(({ type }) => type === 'JobStarted').map((event) => timeOf(event.at))
  expect(starts).toEqual(['10:00', '10:00:10', '10:00:30'])
  expect(await dispatcher.getRun(id)).toMatchObject({ state: 'failed' })
})

test.each([
  ['enqueues itself', ({ enqueue }) => enqueue('restless')],
  ['enqueues itself twice', ({ enqueue }) => Promise.all([enqueue('restless'), enqueue('restless')])],
  ['enqueues itself five times', ({ enqueue }) => Promise.all(range(1, 5).map(() => enqueue('restless')))],
  ['reschedules itself for now', ({ reschedule }) => reschedule({ after: 0 })],
  ['triggers itself', (_, dispatcher) => dispatcher.triggerHeartbeat('a')],
])('a job that %s for ever ends in an error that names it', async (_, again) => {
  const job = defineJob({ name: 'restless', orchestrator: true, run: (context) => again(context, dispatcher) })
  const { dispatcher, runJobs } = await kitWith([job])
  await dispatcher.scheduleHeartbeat({ id: 'a', job, after: 0, recurrence: { every: '1h' }, overlap: 'allow' }, 'ann')
  await expect(runJobs()).rejects.toThrow(/"restless".*for ever/)
})

test('wide work, and a long chain that ends, are no endless loop', async () => {
  let runs = 0
  const job = defineJob({
    name: 'work',
    orchestrator: true,
    async run({ input, enqueue }) {
      runs++
      if (input === 'wide') await Promise.all(range(1, 2500).map(() => enqueue(job, 0)))
      else if (input > 0) await enqueue(job, input - 1)
    },
  })
  const { runJobs } = await kitWith([job])
  await Promise.all([job.enqueue('wide'), job.enqueue(200)])
  await runJobs()
  expect(runs).toBe(2501 + 201)
})

test('many chains that end are no endless loop either', async () => {
  let runs = 0
  async function run({ input, enqueue }) {
    runs++
    if (input > 0) await enqueue('page', input - 1)
  }
  const job = defineJob({ name: 'page', orchestrator: true, run })
  const { runJobs } = await kitWith([job])
  await Promise.all(range(1, 200).map(() => job.enqueue(24)))
  await runJobs()
  expect(runs).toBe(200 * 25)
})

test('runs that fail without starting keep no other from its turn', async () => {
  const { job: child, times } = noting('child')
  const parent = defineJob({
    name: 'parent',
    orchestrator: true,
    async run({ enqueue, spend }) {
      await Promise.all(range(1, 200).map(() => enqueue(child, undefined, { after: '1m' })))
      await spend(2)
    },
  })
  const { dispatcher, advance } = await kitWith([parent, child])
  await parent.enqueue(undefined, { budget: { cost: 1 } })
  await child.enqueue(undefined, { after: '2m' })
  await advance('1h')
  expect(times).toEqual(['10:02'])
  expect(await all(dispatcher.listRuns({ state: 'pending' }))).toEqual([])
})

test('the time that handlers take is not added to `advance`, and calls that overlap add up', async () => {
  vi.useFakeTimers({ toFake: ['Date'], now: at('10:00') })
  let runs = 0
  const slow = defineJob({
    name: 'slow',
    every: '1m',
    run() {
      runs++
      vi.setSystemTime(Date.now() + 90_000)
    },
  })
  const first = await kitWith([slow], { now: undefined })
  await first.advance('10m')
  expect(runs).toBe(10)

  const { job, times } = noting('purge', { every: '1h' })
  const { advance } = await kitWith([job])
  await Promise.all([advance('1h'), advance('1h')])
  expect(times).toEqual(['11:00', '12:00'])
})

test('retention is at work within one `advance`, and is exact at its end', async () => {
  const mail = noting('mail')
  const ask = defineJob({
    name: 'ask',
    every: '1h',
    orchestrator: true,
    run: async ({ enqueue }) => void (await enqueue(mail.job, undefined, { idempotencyKey: 'once' })),
  })
  const { dispatcher, advance } = await kitWith([ask, mail.job], { heart: { retention: { runs: '150m' } } })

  await advance('270m')
  expect(mail.times).toEqual(['11:00', '14:00'])
  const kept = async () => (await all(dispatcher.listRuns({ job: 'ask' }))).map((run) => timeOf(run.scheduledFor))
  expect(await kept()).toEqual(['13:00', '14:00'])
  await advance('59m')
  await advance('1m')
  expect(await kept()).toEqual(['14:00', '15:00'])
})

test("`heart` takes the Heart's options, and limits make runs take turns", async () => {
  const { job, times } = noting('talk', { concurrency: 1, conversational: true })
  const heart = { admit: async ({ userId }) => userId !== 'bob' }
  const { dispatcher, advance, events } = await kitWith([job], { heart })
  for (const id of ['ann', 'bob', 'cat']) {
    await dispatcher.scheduleHeartbeat({ id, job, conversationId: 'c', after: '1h' }, id)
  }

  await advance('1h')

  expect(times).toEqual(['11:00', '11:00'])
  expect(events.filter(({ type }) => type === 'HeartbeatFireFailed')).toMatchObject([{ heartbeatId: 'bob' }])
})

test.each([[{ toFake: ['Date'] }], [{}]])(
  'without `now` it follows `Date`, under fake timers with %j',
  async (faked) => {
    vi.useFakeTimers(faked)
    vi.setSystemTime(at('10:00'))
    const { job, times } = noting('purge', { every: '1h' })
    const { runJobs, advance, stop } = await kitWith([job], { now: undefined })

    for (const time of ['10:59:59.999', '11:00', '14:30']) {
      vi.setSystemTime(at(time))
      await runJobs()
    }
    expect(times).toEqual(['11:00', '14:00'])
    await advance('90m')
    await stop()

    expect(times).toEqual(['11:00', '14:00', '15:00', '16:00'])
  },
)

test('with `now` it ignores `Date`', async () => {
  const { job, times } = noting('purge', { every: '1h' })
  const { runJobs } = await kitWith([job])
  vi.useFakeTimers({ toFake: ['Date'], now: at('20:00') })
  await runJobs()
  expect(times).toEqual([])
})

test('bad arguments are refused, and so is a kit that has stopped', async () => {
  expect(await codeOf(testHeart({ now: '2027-01-04T10:00' }))).toBe('VALIDATION_FAILED')
  await expect(testHeart({ job: [] })).rejects.toThrow(/"job"/)
  const { advance, runJobs, stop } = await kitWith([])
  for (const by of ['tomorrow', -1]) expect(await codeOf(advance(by))).toBe('VALIDATION_FAILED')
  await stop()
  expect(await codeOf(runJobs())).toBe('NOT_STARTED')
})

test('a call that is under way when the kit stops says so', async () => {
  const { job, times } = noting('purge', { every: '1h' })
  const { advance, stop } = await kitWith([job])
  const outcome = advance('10y').catch((error) => error)
  await expect.poll(() => times.length).toBeGreaterThan(0)
  await stop()
  expect(await outcome).toMatchObject({ code: 'NOT_STARTED', message: expect.stringContaining('was stopped') })
})

test('it needs no test runner, and keeps no process alive', { tags: 'full' }, async () => {
  const script = `
    import { defineJob } from 'heart-scheduler'
    import { testHeart } from 'heart-scheduler/testing'
    const kit = await testHeart({ jobs: [defineJob({ name: 'purge', every: '1h', run: () => console.log('ran') })] })
    await kit.advance('2h')`
  const { stdout } = await promisify(execFile)(process.execPath, ['--input-type=module', '--eval', script])
  expect(stdout).toBe('ran\nran\n')
})
