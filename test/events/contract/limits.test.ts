import { describe, expect, test } from 'vitest'
import { defineJob, Heart, JobDispatcher, Stethoscope } from '../../../index.ts'
import { onlyInFullSuite } from '../../support/quick-suite.ts'
import { all, outcomeOf, refusal, scene, times } from '../../support/scene.ts'
import { buses } from '../../support/world.ts'

const KIB = 1024
const nested = (depth) => (depth ? [nested(depth - 1)] : 0)
const scopeOf = (keys) => Object.fromEntries(times(keys, (index) => [`k${index}`, 'v']))
/** Text whose JSON has exactly so many bytes, and half as many characters. */
const textOf = (bytes) => 'é'.repeat(bytes / 2 - 1)
const circular = {}
circular.self = circular

/** Schedules a valid heartbeat, but for these fields. */
const schedule = (dispatcher, { userId = 'ann', scope, ...fields }) =>
  dispatcher.scheduleHeartbeat({ id: 'h', job: 'work', after: '1h', ...fields }, userId, { scope })

describe.each(buses)('bad input, $bus', (setting) => {
  test('what is at a limit is taken, and what is past it changes nothing', async () => {
    const { world } = await scene(setting)
    const dispatcher = await world.dispatcher()
    const limits = [
      ['input', textOf(256 * KIB), `${textOf(256 * KIB)}x`],
      ['input', nested(64), nested(65)],
      ['id', 'i'.repeat(256), 'i'.repeat(257)],
      ['job', 'j'.repeat(256), 'j'.repeat(257)],
      ['userId', 'u'.repeat(256), 'u'.repeat(257)],
      ['scope', scopeOf(32), scopeOf(33)],
      ['recurrence', { every: 100 }, { every: '99ms' }],
    ]
    for (const [field, _most, tooMuch] of limits) {
      await expect(schedule(dispatcher, { [field]: tooMuch })).rejects.toEqual(refusal('LIMIT_EXCEEDED'))
    }
    await expect(dispatcher.enqueue('work', nested(65))).rejects.toEqual(refusal('LIMIT_EXCEEDED', '64'))
    expect(world.events).toEqual([])
    for (const [field, most] of limits) {
      expect((await schedule(dispatcher, { [field]: most })).heartbeat[field]).toEqual(most)
    }
  })

  test('a wrong time, pattern, zone or value is refused with its cause, and changes nothing', async () => {
    const { world } = await scene(setting)
    const dispatcher = await world.dispatcher()
    const wrong = [
      ['runAt', { after: undefined }],
      ['not both', { runAt: new Date() }],
      ...['2027-01-04T08:00:00', '2027-01-04', '2027-02-30T08:00:00Z', 1799049600000, new Date(Number.NaN), null].map(
        (runAt) => ['runAt', { runAt, after: undefined }],
      ),
      ...['tomorrow', '5', '1M', '', '-5s', '1h30', -1, Number.NaN].map((after) => ['after', { after }]),
      ['pattern', { recurrence: { cron: '0 25 * * *' } }],
      ['never matches', { recurrence: { cron: '0 0 30 2 *' } }],
      ['"BST"', { recurrence: { cron: '@daily', timeZone: 'BST' } }],
      ['recurrence', { recurrence: '1h' }],
      ['id', { id: '' }],
      ['id', { id: 7 }],
      ['job', { job: { name: 'work' } }],
      ['userId', { userId: null }],
      ['scope', { scope: { tenant: 7 } }],
      ...[1n, Number.NaN, () => {}, new Map(), circular].map((value) => ['input', { input: { value } }]),
    ]
    const replies = await Promise.all(wrong.map(([, fields]) => outcomeOf(schedule(dispatcher, fields))))
    expect(replies).toEqual(wrong.map(([cause]) => refusal('VALIDATION_FAILED', cause)))
    expect(world.events).toEqual([])
  })

  test('an unknown option is refused by name, and a heartbeat cannot claim a user or a scope', async () => {
    const { world } = await scene(setting)
    const dispatcher = await world.dispatcher()
    const spec = { id: 'h', job: 'work', after: '1h' }
    const run = () => {}
    const asks = {
      userId: () => dispatcher.scheduleHeartbeat({ ...spec, userId: 'bob' }, 'ann'),
      scope: () => dispatcher.scheduleHeartbeat({ ...spec, scope: {} }, 'ann'),
      scopes: () => dispatcher.scheduleHeartbeat(spec, 'ann', { scopes: {} }),
      tz: () => dispatcher.scheduleHeartbeat({ ...spec, recurrence: { cron: '@daily', tz: 'UTC' } }, 'ann'),
      delay: () => dispatcher.enqueue('work', {}, { delay: 5 }),
      force: () => dispatcher.cancelHeartbeat('h', { force: true }),
      user: () => all(dispatcher.listHeartbeats({ user: 'ann' })),
      status: () => all(dispatcher.listRuns({ status: 'failed' })),
      type: () => dispatcher.subscribe({ type: 'JobFailed' }, run),
      name: () => new Stethoscope().attach(dispatcher, { name: 'audit' }),
      wait: () => dispatcher.stop({ wait: true }),
      retries: () => defineJob({ name: 'a', run, retries: 3 }),
      max: () => defineJob({ name: 'a', run, retry: { max: 3 } }),
      workers: () => new JobDispatcher({ workers: 2 }),
      path: () => new JobDispatcher({ heart: { path: 'heart.db' } }),
      jobs: () => new Heart({ retention: { jobs: '1d' } }),
    }
    for (const [option, ask] of Object.entries(asks)) {
      await expect(Promise.resolve().then(ask)).rejects.toEqual(refusal('VALIDATION_FAILED', `"${option}"`))
    }
    expect(world.events).toEqual([])
  })

  test("users' text stays text, from request to run", async () => {
    const { world, job, start, calls } = await scene(setting)
    const texts = ['a.b > *', "'; DROP TABLE runs; --", '__proto__', 'line\r\nbreak', '%s "quoted" \\', '💓 é']
    for (const text of texts) job(text)
    const dispatcher = await start()
    for (const text of texts) {
      await schedule(dispatcher, { id: text, job: text, userId: text, scope: { key: text }, input: text, after: 0 })
      await world.settle()
    }
    expect(calls).toMatchObject(
      texts.map((text) => ({ heartbeatId: text, job: text, userId: text, scope: { key: text }, input: text })),
    )
  })
})

test.each([
  ['app', { jobs: [defineJob({ name: 'a', run() {} })], nats: 'nats://127.0.0.1:1' }],
  ['not both', { heart: {}, nats: 'nats://127.0.0.1:1' }],
  ['"a"', { jobs: times(2, () => defineJob({ name: 'a', run() {} })) }],
  ['defineJob', { jobs: [{ name: 'a', run() {} }] }],
  ['concurrency', { concurrency: 0 }],
  ['lease', { lease: 'soon' }],
  ['store', { heart: { store: 'heart.db' } }],
])('dispatcher options that cannot work are refused, naming %s', (cause, options) => {
  expect(() => new JobDispatcher(options)).toThrow(refusal('VALIDATION_FAILED', cause))
})

describe.each([
  ...buses.map((setting) => ({ ...setting, size: 256 * KIB, natsConfig: undefined })),
  ...onlyInFullSuite({ bus: 'nats', store: 'sqlite', size: 20 * KIB, natsConfig: 'max_payload: 64KB' }),
])('inputs of $size bytes, $bus', ({ size, natsConfig, ...setting }) => {
  test('many at once are scheduled, replaced, listed, observed and run', async () => {
    const { world, job, start, calls } = await scene(setting, { natsConfig })
    job('work')
    const dispatcher = await start()
    const heard = []
    await dispatcher.subscribe({ family: 'HeartbeatEvent' }, (event) => heard.push(event))
    const input = textOf(size)
    const whole = (records) => records.filter((record) => record.input === input).length
    await Promise.all(times(16, (index) => schedule(dispatcher, { id: `h${index % 8}`, input, after: '1s' })))
    expect(whole(await all(dispatcher.listHeartbeats()))).toBe(8)
    await world.advance('2s')
    expect(whole(calls)).toBe(8)
    expect(whole(await all(dispatcher.listRuns({ state: 'completed' })))).toBe(8)
    expect(whole(heard.map(({ heartbeat, current }) => heartbeat ?? current))).toBe(40)
  })
})

describe('a NATS server with a small max_payload', { tags: 'full' }, () => {
  const small = () => scene({ bus: 'nats', store: 'sqlite' }, { natsConfig: 'max_payload: 64KB' })

  test('refuses by itself a request that it cannot carry', async () => {
    const dispatcher = await (await small()).start()
    const replies = [1, textOf(100 * KIB), 2].map((input) => outcomeOf(schedule(dispatcher, { input })))
    expect(await Promise.all(replies)).toMatchObject([
      { outcome: 'scheduled' },
      { code: 'LIMIT_EXCEEDED' },
      { outcome: 'rebound' },
    ])
  })

  test('answers a batch whose replies are larger than it carries', async () => {
    const { world, start } = await small()
    const dispatcher = await start()
    const inputs = [...times(140, () => 1), textOf(50 * KIB)]
    const replies = await world.finish(Promise.all(inputs.map((input) => schedule(dispatcher, { input }))))
    expect(replies.map(({ heartbeat }) => heartbeat.input)).toEqual(inputs)
  })

  test('carries requests that were made before it was reached', async () => {
    const { world } = await small()
    const dispatcher = world.idleDispatcher()
    const starting = dispatcher.start()
    const asking = Promise.all(times(10, () => schedule(dispatcher, { input: textOf(20 * KIB) })))
    await world.finish(starting)
    expect(await world.finish(asking)).toHaveLength(10)
  })

  test('does not hold an observer up with an event that it cannot carry', async () => {
    const { world, start } = await small()
    const dispatcher = await start()
    const heard = []
    await dispatcher.subscribe({}, ({ seq }) => heard.push(seq))
    for (const input of [textOf(50 * KIB), textOf(50 * KIB), 1]) await schedule(dispatcher, { input })
    await world.advance('2s')
    expect(heard).toEqual([1, 2, 3, 4, 5, 6])
  })
})
