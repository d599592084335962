import { describe, expect, test } from 'vitest'
import { Recurrence, ScheduleHeartbeat } from '../../../index.ts'
import { lost } from '../../support/process-wiring.ts'
import { all, fail, outcomeOf, refusal, scene, tamper, times, WARN } from '../../support/scene.ts'
import { at, buses } from '../../support/world.ts'

describe.each(buses)('faults that other schedulers had, $bus', (setting) => {
  test('three dispatchers that keep publishing one heartbeat get one run for each occurrence', async () => {
    const { world, job, start, calls } = await scene(setting)
    const tick = job('tick', { run: () => world.sleep('3s') })
    const dispatchers = [await start(), await start(), await start()]
    const spec = { id: 'tick', job: tick, runAt: at('10:01'), recurrence: { every: '60s' } }
    for (let round = 0; round < 50; round++) {
      await Promise.all(dispatchers.map((dispatcher) => dispatcher.scheduleHeartbeat(spec, 'ann')))
      await world.skipTo(new Date(world.clock.now() + 6600))
    }
    expect(await all(dispatchers[0].listHeartbeats())).toMatchObject([{ nextRunAt: at('10:06') }])
    expect(calls.map(({ scheduledFor }) => scheduledFor)).toEqual(times(5, (index) => at(`10:0${index + 1}`)))
  })

  test('a weekly heartbeat that each daily restart publishes again still runs weekly', async () => {
    const { world, job, start, calls } = await scene(setting, { now: '00:00' })
    const spec = { id: 'weekly', job: job('weekly'), recurrence: { every: '7d' } }
    let dispatcher = await start()
    await dispatcher.scheduleHeartbeat(spec, 'ann')
    for (let day = 4; day <= 19; day++) {
      await world.skipTo(new Date(Date.UTC(2027, 0, day, 12)))
      await world.finish(dispatcher.stop())
      dispatcher = await start()
      await dispatcher.scheduleHeartbeat(spec, 'ann')
      await world.skipTo(new Date(Date.UTC(2027, 0, day + 1)))
    }
    expect(calls.map((call) => call.at)).toEqual([at('2027-01-11'), at('2027-01-18')])
  })

  test('a replacement during a run takes over both the times and the input', async () => {
    const { world, job, start, starts, calls } = await scene(setting, { now: '09:55' })
    const spec = { id: 'sync', job: job('sync', { run: () => world.sleep('5s') }) }
    const dispatcher = await start()
    await dispatcher.scheduleHeartbeat({ ...spec, input: 'v1', recurrence: { every: '5m' } }, 'ann')
    await world.skipTo('10:00')
    await dispatcher.scheduleHeartbeat({ ...spec, input: 'v2', runAt: at('11:00'), recurrence: { every: '1h' } }, 'ann')
    await world.advance('10s')
    for (const time of ['10:05', '11:00']) await world.skipTo(time)
    expect(starts()).toEqual(['10:00', '11:00'])
    expect(calls.map(({ input }) => input)).toEqual(['v1', 'v2'])
  })

  test('a timer that wakes early fires nothing early and nothing twice', async () => {
    const { world, job, start, starts } = await scene(setting, { now: '17:29:58' })
    const spec = { id: 'ten', job: job('ten'), recurrence: Recurrence.Cron('*/10 * * * *') }
    await (await start()).scheduleHeartbeat(spec, 'ann')
    await world.advanceTo('17:29:59.500')
    world.clock.setWallTime(at('17:29:59.487'))
    await world.advance('3s')
    for (const time of ['17:40', '17:50']) await world.skipTo(time)
    await world.advance('2s')
    expect(starts()).toEqual(['17:30', '17:40', '17:50'])
  })

  test.each(['before', 'after'])("a Heart that dies just %s a fire's commit submits it once", async (moment) => {
    const { world, heart, job, start, calls } = await scene(setting, { now: '07:59:58' })
    const daily = job('daily')
    const client = await start({ worker: false })
    await client.scheduleHeartbeat({ id: 'daily', job: daily, recurrence: Recurrence.Cron('0 8 * * *') }, 'ann')
    const heard = []
    await client.subscribe({ family: 'HeartbeatEvent' }, (event) => heard.push(event))
    heart.wiring.aroundCommit = async (commit, mode) => {
      if (mode === 'read' || world.clock.now() < +at('08:00')) return commit()
      if (moment === 'after') await commit()
      heart.wiring.crash()
      return lost()
    }
    await world.advanceTo('08:00:01')
    expect(heart.wiring.dead).toBe(true)
    await world.skipTo('08:02')
    await world.heart()
    await start()
    await world.advance('5s')

    expect(calls).toMatchObject([{ scheduledFor: at('08:00') }])
    expect(heard).toMatchObject([{ type: 'HeartbeatFired', jobId: calls[0].id }])
    expect(await all(client.listRuns())).toHaveLength(1)
    expect(await client.getHeartbeat('daily')).toMatchObject({ nextRunAt: at('2027-01-05T08:00Z') })
  })

  test('a heartbeat whose zone no longer loads is paused, and a hundred others fire', async () => {
    const { world, job, start, calls } = await scene(setting)
    const spec = { job: job('noon'), recurrence: Recurrence.Cron('0 12 * * *', 'Europe/Paris') }
    const dispatcher = await start()
    await Promise.all(times(101, (index) => dispatcher.scheduleHeartbeat({ id: `h${index}`, ...spec }, 'ann')))
    await tamper(world, 'heartbeats', 'h50', (data) => data.replace('Europe/Paris', 'Europe/Atlantis'))
    await world.skipTo('11:00')
    await world.advance('3s')
    expect(calls).toHaveLength(100)
    expect(await dispatcher.getHeartbeat('h50')).toMatchObject({ state: 'paused' })
    expect(world.eventsOf('HeartbeatFireFailed')).toMatchObject([
      { heartbeatId: 'h50', failure: { message: expect.stringContaining('Europe/Atlantis') } },
    ])
  })

  test('a one-shot 30 days away neither fires with a near one nor keeps the Heart busy', async () => {
    const { world, heart, job, start, calls } = await scene(setting)
    const once = job('once')
    const dispatcher = await start()
    await dispatcher.scheduleHeartbeat({ id: 'far', job: once, after: '30d' }, 'ann')
    await dispatcher.scheduleHeartbeat({ id: 'near', job: once, after: '1s' }, 'ann')
    await world.advance('2s')
    let commits = 0
    heart.wiring.aroundCommit = (commit) => commit().finally(() => commits++)
    await world.advance('10s')
    expect(calls).toMatchObject([{ heartbeatId: 'near', at: at('10:00:01') }])
    expect(commits).toBeLessThan(40)
    expect(world.logs.filter(({ level }) => level >= WARN)).toEqual([])
  })

  test("after a laptop's sleep there is one run within a second, and then the old grid", async () => {
    const { world, job, start, calls } = await scene(setting, { now: '01:00' })
    const spec = { id: 'five', job: job('five'), recurrence: { every: '5s' } }
    await (await start()).scheduleHeartbeat(spec, 'ann')
    world.clock.setWallTime(at('09:00:01.234'))
    await world.advance('1s')
    expect(world.eventsOf('HeartbeatFired')).toMatchObject([{ scheduledFor: at('09:00'), missed: 8 * 720 - 1 }])
    expect(calls).toHaveLength(1)
    await world.advanceTo('09:00:11')
    expect(calls.slice(1).map((call) => call.at)).toEqual([at('09:00:05'), at('09:00:10')])
  })

  test.each([
    ['30 2 * * *', '2027-03-14', ['07:00']],
    ['30 1 * * *', '2027-11-07', ['05:30']],
    ['*/30 * * * *', '2027-11-07', ['05:00', '05:30', '06:00', '06:30', '07:00']],
  ])('%s in New York on %s runs at %j', async (pattern, day, expected) => {
    const { world, job, start, starts } = await scene(setting, { now: `${day}T04:59Z` })
    const spec = { id: 'night', job: job('night'), recurrence: Recurrence.Cron(pattern, 'America/New_York') }
    await (await start()).scheduleHeartbeat(spec, 'ann')
    for (const time of ['05:00', '05:30', '06:00', '06:30', '07:00']) await world.skipTo(`${day}T${time}Z`)
    expect(starts()).toEqual(expected)
  })

  test('a one-shot that published itself again fires once after everything restarts', async () => {
    const { world, heart, job, start, starts, calls } = await scene(setting)
    const next = new ScheduleHeartbeat({ id: 'watch', job: 'watch', runAt: at('11:00') })
    const watch = job('watch', { orchestrator: true, run: ({ publish }) => calls.length === 1 && publish(next) })
    const dispatcher = await start()
    await dispatcher.scheduleHeartbeat({ id: 'watch', job: watch, runAt: at('10:00') }, 'ann')
    await world.settle()
    await world.finish(dispatcher.stop())
    await world.finish(heart.stop())
    await world.heart()
    await start()
    for (const time of ['11:00', '12:00']) await world.skipTo(time)
    expect(starts()).toEqual(['10:00', '11:00'])
  })

  test("an operator's cancel during a run beats that run's own request", async () => {
    const { world, job, start, calls } = await scene(setting)
    let reply
    const watch = job('watch', {
      orchestrator: true,
      async run({ publish }) {
        await world.sleep('2s')
        reply = await publish(new ScheduleHeartbeat({ id: 'watch', job: watch, after: '1s' }))
      },
    })
    const dispatcher = await start()
    await dispatcher.scheduleHeartbeat({ id: 'watch', job: watch, after: 0 }, 'ann')
    await world.advance('1s')
    expect(await dispatcher.cancelHeartbeat('watch')).toEqual({ outcome: 'cancelled' })
    await world.advance('5s')
    expect(reply.outcome).toBe('dropped')
    expect(calls).toHaveLength(1)
    expect(await dispatcher.getRun(calls[0].id)).toMatchObject({ state: 'completed' })
    expect(await dispatcher.getHeartbeat('watch')).toBeUndefined()
    expect(world.eventsOf('HeartbeatSkipped')).toMatchObject([{ heartbeatId: 'watch', reason: 'superseded' }])
  })

  test('a handler that outlasts its interval skips occurrences, and each skip is recorded', async () => {
    const { world, job, start, starts } = await scene(setting, { now: '15:30' })
    const slow = job('slow', { run: () => world.sleep('90s') })
    await (await start()).scheduleHeartbeat({ id: 'slow', job: slow, after: 0, recurrence: { every: '60s' } }, 'ann')
    await world.advanceTo('15:33:01')
    expect(starts()).toEqual(['15:30', '15:32'])
    expect(world.eventsOf('HeartbeatSkipped')).toMatchObject([
      { scheduledFor: at('15:31'), reason: 'overlap' },
      { scheduledFor: at('15:33'), reason: 'overlap' },
    ])
  })

  test('a worker that wakes after its lease has passed to another can write nothing', async () => {
    const { world, job, start, calls } = await scene(setting)
    let reply
    const work = job('work', {
      orchestrator: true,
      async run({ publish }) {
        if (calls.length > 1) return
        await world.sleep('10s')
        reply = await outcomeOf(publish(new ScheduleHeartbeat({ id: 'stale', job: work, after: '1h' })))
        fail()
      },
    })
    const frozen = await start({ lease: '3s' })
    const id = await frozen.enqueue(work)
    await world.settle()
    frozen.wiring.freeze()
    const other = await start()
    await world.advance('10s')
    frozen.wiring.thaw()
    await world.advance('2s')

    expect(calls.map(({ id, signal }) => [id, signal.aborted])).toEqual([
      [id, true],
      [id, false],
    ])
    expect(reply).toEqual(refusal('LEASE_LOST'))
    expect(await other.getHeartbeat('stale')).toBeUndefined()
    const run = await other.getRun(id)
    expect([run.state, run.attempts, run.error]).toEqual(['completed', 1, undefined])
  })

  test('a healthy handler that takes forty leases runs once', async () => {
    const { world, job, start, calls } = await scene(setting)
    const long = job('long', { run: () => world.sleep('40s') })
    const [dispatcher] = [await start({ lease: '1s' }), await start({ lease: '1s' })]
    const id = await dispatcher.enqueue(long)
    await world.advance('42s')
    expect(calls).toMatchObject([{ signal: { aborted: false } }])
    expect(await dispatcher.getRun(id)).toMatchObject({ state: 'completed', attempts: 1 })
  })

  test('a run waits for a worker without using an attempt', async () => {
    const { world, job, start, calls } = await scene(setting)
    const rare = job('rare')
    await world.finish((await start()).stop())
    const client = await world.dispatcher()
    await client.scheduleHeartbeat({ id: 'rare', job: rare, after: 0 }, 'ann')
    await world.skipTo('10:30')
    expect(await all(client.listRuns())).toMatchObject([{ state: 'pending', attempts: 0 }])
    await start()
    await world.advance('2s')
    expect(calls).toMatchObject([{ attempt: 1, at: at('10:30'), scheduledFor: at('10:00') }])
  })

  test('a user who was disabled since does not run, and stays due', async () => {
    const admit = () => world.clock.now() < +at('07:00')
    const { world, job, start } = await scene(setting, { now: '06:00', admit })
    const spec = { id: 'digest', job: job('digest'), recurrence: Recurrence.Cron('0 8 * * *') }
    const dispatcher = await start()
    await dispatcher.scheduleHeartbeat(spec, 'ann')
    await world.skipTo('08:00')
    expect(await all(dispatcher.listRuns())).toEqual([])
    expect(world.eventsOf('HeartbeatFireFailed')).toMatchObject([{ failure: { code: 'FORBIDDEN' }, willRetry: false }])
    expect(await dispatcher.getHeartbeat('digest')).toMatchObject({
      state: 'active',
      nextRunAt: at('2027-01-05T08:00Z'),
    })
  })

  test('a job that always throws has ten attempts, each wait twice the last, and is then kept', async () => {
    const { world, job, start, calls } = await scene(setting)
    const broken = job('broken', { run: fail })
    const dispatcher = await start()
    const id = await dispatcher.enqueue(broken)
    const due = [0, 10, 30, 70, 150, 310, 630, 1270, 2550, 5110].map(
      (seconds) => new Date(+at('10:00') + seconds * 1000),
    )
    for (const time of [...due.slice(1), '23:00']) await world.skipTo(time)
    expect(calls.map((call) => call.at)).toEqual(due)
    expect(calls.map(({ attempt }) => attempt)).toEqual(times(10, (index) => index + 1))
    expect(await dispatcher.getRun(id)).toMatchObject({ state: 'failed', attempts: 10, error: { message: 'boom' } })
  })
})
