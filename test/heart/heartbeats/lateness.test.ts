import { describe, expect, test } from 'vitest'
import { all, createScene, timeOf } from '../../support/policy-scene.ts'
import { lost } from '../../support/process-wiring.ts'
import { at, everywhere } from '../../support/world.ts'

describe.each(everywhere)('on $bus and $store', (setting) => {
  test('`missed` decides what becomes of the occurrences of an outage', async () => {
    const { world, job, downUntil, visit, decisions } = await createScene(setting)
    const tick = job('tick')
    const dispatcher = await world.dispatcher({ jobs: [tick] })
    for (const missed of [undefined, 'once', 'all', 'skip']) {
      await dispatcher.scheduleHeartbeat({ id: `${missed}`, job: tick, recurrence: { every: '10m' }, missed }, 'ann')
    }

    await downUntil('10:35')
    await visit('10:40')
    await downUntil('11:00:30')

    const once = ['fired 10:30 and 2 before', 'fired 10:40', 'fired 11:00 and 1 before']
    expect(decisions('undefined')).toEqual(once)
    expect(decisions('once')).toEqual(once)
    expect(decisions('all')).toEqual(['10:10', '10:20', '10:30', '10:40', '10:50', '11:00'].map((t) => `fired ${t}`))
    expect(decisions('skip')).toEqual(['missed 10:30 and 2 before', 'fired 10:40', 'missed 10:50', 'fired 11:00'])
  })

  test("`missed: 'all'` submits one occurrence after another, in order, and holds up nobody", async () => {
    const { world, job, downUntil, release, started } = await createScene(setting)
    const jobs = [job('slow', { holds: true }), job('other')]
    const dispatcher = await world.dispatcher({ jobs })
    await dispatcher.scheduleHeartbeat({ id: 'a', job: 'slow', recurrence: { every: '1s' }, missed: 'all' }, 'ann')
    await dispatcher.scheduleHeartbeat({ id: 'b', job: 'other', runAt: at('19:00') }, 'ann')

    await downUntil('20:00')
    expect(await all(dispatcher.listRuns({ heartbeatId: 'a' }))).toHaveLength(1)
    await release()
    await release()

    expect(started.map((run) => run.for)).toEqual(['10:00:01', '19:00', '10:00:02', '10:00:03'])
  })

  test('`maxLateness` runs the day that is three minutes late, and skips the one that is five hours late', async () => {
    const { world, job, downUntil, visit, decisions, started } = await createScene(setting, { now: '07:59' })
    const report = job('report')
    const dispatcher = await world.dispatcher({ jobs: [report] })
    const spec = { id: 'daily', job: report, recurrence: { cron: '0 8 * * *' }, maxLateness: '2h' }
    await dispatcher.scheduleHeartbeat(spec, 'ann')

    await downUntil('08:03')
    await visit('2027-01-05T07:00Z')
    await downUntil('2027-01-05T13:00Z')

    expect(started).toMatchObject([{ for: '08:00' }])
    expect(decisions('daily')).toEqual(['fired 08:00', 'late 2027-01-05T08:00'])
    expect((await dispatcher.getHeartbeat('daily')).nextRunAt).toEqual(at('2027-01-06T08:00Z'))
  })

  test('`maxLateness` bounds a catch-up and a one-shot, and allows exactly that much', async () => {
    const { world, job, downUntil, decisions } = await createScene(setting)
    const dispatcher = await world.dispatcher({ jobs: [job('tick')] })
    const schedule = (spec) => dispatcher.scheduleHeartbeat({ job: 'tick', maxLateness: '15m', ...spec }, 'ann')
    await schedule({ id: 'all', recurrence: { every: '10m' }, missed: 'all' })
    await schedule({ id: 'just', runAt: at('10:27') })
    await schedule({ id: 'past', runAt: at('10:26:59.999') })

    await downUntil('10:42')

    expect(decisions('all')).toEqual(['late 10:20 and 1 before', 'fired 10:30', 'fired 10:40'])
    expect(decisions('just')).toEqual(['fired 10:27'])
    expect(decisions('past')).toEqual(['late 10:26:59.999'])
    expect(await dispatcher.getHeartbeat('past')).toBeUndefined()
  })

  test('`maxLateness` cancels a fired run that no worker has taken, and not one that has started', async () => {
    const { world, job, visit, release, started } = await createScene(setting)
    const [unserved, slow] = [job('unserved'), job('slow', { holds: true })]
    const web = await world.dispatcher({ jobs: [unserved], worker: false })
    await world.dispatcher({ jobs: [slow] })
    for (const job of [unserved, slow]) {
      await web.scheduleHeartbeat({ id: job.name, job, runAt: at('10:01'), maxLateness: '5m' }, 'ann')
    }

    await visit('10:01', '10:06')
    expect(await all(web.listRuns({ job: 'unserved' }))).toMatchObject([{ state: 'pending' }])
    await world.advance(1)
    await release()
    await world.dispatcher({ jobs: [unserved] })

    expect(await all(web.listRuns())).toMatchObject([
      { job: 'unserved', state: 'cancelled', attempts: 0, error: { message: expect.stringContaining('maxLateness') } },
      { job: 'slow', state: 'completed' },
    ])
    expect(started).toMatchObject([{ job: 'slow' }])
  })

  test('`maxLateness` still holds for a run whose lease never reached the worker', async () => {
    const { world, job, started } = await createScene(setting)
    const dispatcher = await world.dispatcher({ jobs: [job('tick')] })
    dispatcher.wiring.intercept = (_subject, _body, send) =>
      send().then((reply) => (JSON.parse(reply).runs?.[0]?.attempt ? lost() : reply))

    await dispatcher.scheduleHeartbeat({ id: 'a', job: 'tick', after: '2s', maxLateness: '1s' }, 'ann')
    await world.advance('6s')

    expect(started).toEqual([])
    expect(await all(dispatcher.listRuns())).toMatchObject([{ state: 'cancelled' }])
  })

  test('`spread` scatters heartbeats over its window by their ids, and leaves `scheduledFor` alone', async () => {
    const { world, job, visit, started } = await createScene(setting, { now: '07:59' })
    const digest = job('digest')
    const dispatcher = await world.dispatcher({ jobs: [digest] })
    const offsetOf = async (id, cron) => {
      const spec = { id, job: digest, input: id, recurrence: { cron }, spread: '10m' }
      const { heartbeat } = await dispatcher.scheduleHeartbeat(spec, 'ann')
      return heartbeat.nextRunAt.getTime() % 3_600_000
    }
    const ids = Array.from({ length: 100 }, (_, user) => `digest:${user}`)

    const offsets = await Promise.all(ids.map((id) => offsetOf(id, '0 9 * * *')))
    expect(new Set(offsets.map((offset) => Math.floor(offset / 60_000)))).toEqual(new Set(Array(10).keys()))
    expect(await offsetOf(ids[0], '0 8 * * *')).toBe(offsets[0])

    const due = new Date(at('08:00').getTime() + offsets[0])
    await visit(due.toISOString())
    expect(started).toMatchObject([{ input: ids[0], at: timeOf(due), for: '08:00' }])
    expect((await dispatcher.getHeartbeat(ids[0])).nextRunAt).toEqual(new Date(due.getTime() + 86_400_000))
  })

  test('an occurrence is not missed, late or lost to a short pause for its share of `spread`', async () => {
    const { world, job, visit, decisions, started } = await createScene(setting, { now: '07:59' })
    const dispatcher = await world.dispatcher({ jobs: [job('digest')] })
    const policies = { spread: '12h', missed: 'skip', maxLateness: '1s' }
    const spec = { id: 'digest', job: 'digest', recurrence: { cron: '0 8 * * *' }, ...policies }
    const { heartbeat } = await dispatcher.scheduleHeartbeat(spec, 'ann')
    expect(heartbeat.nextRunAt > at('08:01')).toBe(true)

    await visit('08:01')
    await dispatcher.pauseHeartbeat('digest')
    await dispatcher.resumeHeartbeat('digest')
    await visit(heartbeat.nextRunAt.toISOString())

    expect(decisions('digest')).toEqual(['paused: requested', 'resumed', 'fired 08:00'])
    expect(started).toHaveLength(1)
  })
})

test.each([
  ['missed', 'twice'],
  ['overlap', 'queue'],
  ['maxLateness', 0],
  ['spread', 'a while'],
  ['until', '2027-02-01T00:00'],
  ['maxFires', 0],
  ['pauseAfterFailures', 1.5],
  ['budget', {}],
  ['budget', { cost: -1 }],
])('`%s: %j` is refused by name', async (option, value) => {
  const { world } = await createScene(everywhere[0])
  const dispatcher = await world.dispatcher()
  const spec = { id: 'a', job: 'tick', recurrence: { every: '1m' }, [option]: value }
  await expect(dispatcher.scheduleHeartbeat(spec, 'ann')).rejects.toMatchObject({
    code: 'VALIDATION_FAILED',
    message: expect.stringContaining(option),
  })
})
