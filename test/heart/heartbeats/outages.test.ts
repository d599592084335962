import { describe, expect, test } from 'vitest'
import { eventsOf } from '../../../heart/log/event-log.ts'
import { defineJob, HeartError } from '../../../index.ts'
import { createScene } from '../../support/policy-scene.ts'
import { scene } from '../../support/scene.ts'
import { at, buses, everywhere, World } from '../../support/world.ts'

const [embedded] = buses
const clockTime = (date: Date): string => date.toISOString().slice(14, 19)

/** A world in which the heartbeat `h` is due every 10 s from 10:00:10. Times in results are minutes and seconds. */
async function everyTenSeconds(setting, { takes = '3s', fails = false, heart: options = {}, ...policies } = {}) {
  const world = await World.create(setting, { now: '10:00' })
  const heart = await world.heart(options)
  const starts: string[] = []
  const job = defineJob({
    name: 'work',
    retry: { backoff: '1h' },
    async run({ scheduledFor, signal }) {
      starts.push(`${clockTime(scheduledFor)} at ${clockTime(new Date(world.clock.now()))}`)
      await world.sleep(starts.length === 1 ? takes : 100, signal)
      if (fails) throw new Error('It failed.')
    },
  })
  const dispatcher = await world.dispatcher({ jobs: [job], lease: '10m' })
  const publish = (spec = {}) =>
    dispatcher.scheduleHeartbeat({ id: 'h', job, recurrence: { every: '10s' }, ...policies, ...spec }, 'ann')
  await publish()
  const history = async (id = 'h') =>
    (await world.finish(dispatcher.explain(id))).history.filter((event) => 'scheduledFor' in event)
  return {
    world,
    heart,
    dispatcher,
    starts,
    publish,
    history,
    async stopBetween(from: string, to: string) {
      await world.advanceTo(from)
      await world.finish(heart.stop())
      await world.advanceTo(to)
      await world.heart(options)
    },
    /** Each decision, as in `fired 00:50 x4 (outage)`, where 4 is how many occurrences it accounts for. */
    async decisions(): Promise<string[]> {
      return (await history()).map(({ type, reason, scheduledFor, missed, count = missed + 1, outage }) => {
        const what = reason ?? (type === 'HeartbeatFired' ? 'fired' : 'refused')
        return `${what} ${clockTime(scheduledFor)}${count > 1 ? ` x${count}` : ''}${outage ? ' (outage)' : ''}`
      })
    },
  }
}

const CAUGHT_UP = ['fired 00:10', 'fired 00:50 x4 (outage)', 'fired 01:00']

describe.each(everywhere)('on $bus and $store', (setting) => {
  test('what fell due while the Heart was stopped during a run is caught up, not skipped as overlap', async () => {
    const { world, stopBetween, decisions, starts } = await everyTenSeconds(setting)
    await stopBetween('10:00:11', '10:00:56')
    await world.advanceTo('10:01:01')

    expect(await decisions()).toEqual(CAUGHT_UP)
    expect(starts).toEqual(['00:10 at 00:10', '00:50 at 00:56', '01:00 at 01:00'])
  })

  test('a Heart that starts beside one that stayed up finds no outage', async () => {
    const { world, stopBetween, decisions } = await everyTenSeconds(setting, { takes: '35s' })
    await world.heart()
    await stopBetween('10:00:11', '10:00:36')
    await world.advanceTo('10:00:51')

    expect(await decisions()).toEqual(['fired 00:10', 'overlap 00:20', 'overlap 00:30', 'overlap 00:40', 'fired 00:50'])
  })

  test('two Hearts that were both away catch up once', async () => {
    const { world, heart, decisions } = await everyTenSeconds(setting)
    const hearts = [heart, await world.heart()]
    await world.advanceTo('10:00:11')
    for (const { wiring } of hearts) wiring.freeze()
    await world.advanceTo('10:00:56')
    for (const { wiring } of hearts) wiring.thaw()
    await world.advanceTo('10:01:01')

    expect(await decisions()).toEqual(CAUGHT_UP)
  })
})

describe('a run is under way when an outage begins', () => {
  const outages = {
    'a crash': ({ world, heart }) => {
      heart.wiring.crash()
      return () => world.heart()
    },
    'a freeze': ({ heart }) => {
      heart.wiring.freeze()
      return () => heart.wiring.thaw()
    },
    'a store that is down': ({ heart }) => {
      heart.wiring.aroundCommit = () => Promise.reject(new HeartError('STORE_FAILED', 'It is down.'))
      return () => (heart.wiring.aroundCommit = (commit) => commit())
    },
  }

  test.each(
    Object.keys(outages).flatMap((kind) => [
      [kind, '10:00:11', '10:00:56', CAUGHT_UP],
      [kind, '10:00:18', '10:00:21', ['fired 00:10', 'fired 00:20 (outage)', 'fired 00:30']],
    ]),
  )('%s from %s to %s is caught up', async (kind, from, to, expected) => {
    const scene = await everyTenSeconds(embedded, { takes: at(to).getTime() - at('10:00:09').getTime() })
    await scene.world.advanceTo(from)
    const end = outages[kind](scene)
    await scene.world.advanceTo(to)
    await end()
    await scene.world.advance('10s')

    expect(await scene.decisions()).toEqual(expected)
  })

  const each = (...times: string[]) => times.map((time) => `fired ${time} (outage)`)
  test.each([
    [{ missed: 'all' }, each('00:20', '00:30', '00:40', '00:50')],
    [{ missed: 'all', overlap: 'skip' }, each('00:20', '00:30', '00:40', '00:50')],
    [{ missed: 'all', overlap: 'skip', maxLateness: '20s' }, ['late 00:30 x2 (outage)', ...each('00:40', '00:50')]],
    [{ missed: 'skip' }, ['missed 00:50 x4 (outage)']],
    [{ maxLateness: '5s' }, ['late 00:50 x4 (outage)']],
    [{ maxLateness: '8s' }, ['fired 00:50 x4 (outage)']],
    [{ until: at('10:00:35') }, ['fired 00:30 x2 (outage)']],
    [{ heart: { admit: async () => true } }, ['fired 00:50 x4 (outage)']],
  ])('with %j, the outage is accounted for as %j', async (policies, expected) => {
    const { world, stopBetween, decisions } = await everyTenSeconds(embedded, policies)
    await stopBetween('10:00:11', '10:00:56')
    await world.advanceTo('10:00:59')

    expect(await decisions()).toEqual(['fired 00:10', ...expected])
  })

  test('a catch-up that `admit` refuses still accounts for the outage', async () => {
    let asked = 0
    const { world, stopBetween, decisions } = await everyTenSeconds(embedded, { heart: { admit: () => ++asked !== 2 } })
    await stopBetween('10:00:11', '10:00:56')
    await world.advanceTo('10:01:01')

    expect(await decisions()).toEqual(['fired 00:10', 'refused 00:50 x4 (outage)', 'fired 01:00'])
  })

  test('`spread` decides which occurrences fell due in it', async () => {
    const { world, dispatcher, stopBetween, decisions } = await everyTenSeconds(embedded, {
      spread: '9s',
      takes: '42s',
    })
    const offset = (await dispatcher.getHeartbeat('h')).nextRunAt.getTime() - at('10:00:10').getTime()
    const shifted = (time: string) => new Date(at(time).getTime() + offset).toISOString()
    expect(offset).toBeGreaterThan(1000)
    await stopBetween(shifted('10:00:11'), shifted('10:00:49'))
    await world.advanceTo(shifted('10:00:55'))

    expect(await decisions()).toEqual(['fired 00:10', 'fired 00:40 x3 (outage)', 'overlap 00:50'])
  })

  test('the catch-up waits for a run that goes on, and what falls due meanwhile is skipped as overlap', async () => {
    const { world, stopBetween, publish, decisions, history, starts } = await everyTenSeconds(embedded, {
      takes: '65s',
    })
    await stopBetween('10:00:11', '10:00:56')
    await world.advanceTo('10:01:12')
    await publish()
    await world.advanceTo('10:01:21')

    expect(await decisions()).toEqual(['fired 00:10', 'fired 00:50 x4 (outage)', 'overlap 01:10 x2', 'fired 01:20'])
    expect(starts).toEqual(['00:10 at 00:10', '00:50 at 01:15', '01:20 at 01:20'])
    expect((await history())[2].previousRun).toBe('executing')
  })

  test('the catch-up does not wait for the retries of that run', async () => {
    const { world, stopBetween, starts } = await everyTenSeconds(embedded, { fails: true })
    await stopBetween('10:00:11', '10:00:56')
    await world.advanceTo('10:01:01')

    expect(starts).toEqual(['00:10 at 00:10', '00:50 at 01:00'])
  })

  test('a pause while the catch-up waits accounts for all that is due', async () => {
    const { world, dispatcher, stopBetween, decisions } = await everyTenSeconds(embedded, { takes: '65s' })
    await stopBetween('10:00:11', '10:00:56')
    await world.advanceTo('10:01:02')
    await dispatcher.pauseHeartbeat('h')
    await world.advanceTo('10:01:16')
    await dispatcher.resumeHeartbeat('h')
    await world.advanceTo('10:01:21')

    expect(await decisions()).toEqual(['fired 00:10', 'missed 01:00 x5', 'fired 01:20'])
  })

  test('a store in which no Heart recorded its stop shows the outage by what is overdue', async () => {
    const { world, heart, decisions } = await everyTenSeconds(embedded)
    await world.advanceTo('10:00:11')
    await world.finish(heart.stop())
    await world.store.open({ logger: world.logger, wake() {} })
    await world.store.transact('write', (transaction) => transaction.remove('notes', ['uptime:hearts']))
    await world.store.close()
    await world.advanceTo('10:00:56')
    await world.heart()
    await world.advanceTo('10:01:01')

    expect(await decisions()).toEqual(CAUGHT_UP)
  })
})

describe('what an event says about a delay', () => {
  test('two days of downtime: no Heart ran, and how late the fire was', async () => {
    const { world, job, downUntil } = await createScene(embedded)
    const dispatcher = await world.dispatcher({ jobs: [job('report')] })
    await dispatcher.scheduleHeartbeat({ id: 'daily', job: 'report', recurrence: { cron: '0 12 * * *' } }, 'ann')
    await downUntil('2027-01-06T17:00Z')

    const [fired] = world.eventsOf('HeartbeatFired')
    expect(fired).toMatchObject({
      missed: 2,
      lateness: 5 * 3_600_000,
      outage: { from: at('10:00'), to: at('2027-01-06T17:00Z') },
      message:
        'Heartbeat "daily" fired for 2027-01-06T12:00:00.000Z, and for 2 missed before it ' +
        '(5 hours late: no Heart ran from 2027-01-04T10:00:00.000Z to 2027-01-06T17:00:00.000Z)',
    })
    expect((await dispatcher.explain('daily')).history.at(-1)).toMatchObject(fired)
  })

  test('a wait for the previous run is no outage', async () => {
    const { world, history } = await everyTenSeconds(embedded, { takes: '35s', overlap: 'wait' })
    await world.advanceTo('10:00:51')

    const [, waited, onTime] = await history()
    expect(waited).toMatchObject({ missed: 2, lateness: 5000, previousRun: 'executing' })
    expect(waited.message).toMatch(/2 missed before it \(5 seconds late: it waited for its previous run\)$/)
    expect(onTime.message).toBe('Heartbeat "h" fired for 2027-01-04T10:00:50.000Z')
  })

  test('an overlap says whether a worker had taken the previous run', async () => {
    const { world, history, publish } = await everyTenSeconds(embedded, { takes: '15s' })
    await world.dispatcher({ jobs: [defineJob({ name: 'unserved', run() {} })], worker: false })
    await publish({ id: 'idle', job: 'unserved' })
    await world.advanceTo('10:00:21')

    expect([(await history())[1], (await history('idle'))[1]]).toMatchObject([
      { reason: 'overlap', previousRun: 'executing', message: expect.stringContaining('it was still executing') },
      { reason: 'overlap', previousRun: 'untaken', message: expect.stringContaining('no worker had taken it') },
    ])
  })

  test('an outage is not blamed for a time that had passed when it was published or resumed', async () => {
    const { world, dispatcher, stopBetween, publish, history } = await everyTenSeconds(embedded)
    await publish({ id: 'paused', recurrence: undefined, after: '20s' })
    await dispatcher.pauseHeartbeat('paused')
    await stopBetween('10:00:11', '10:00:56')
    await world.advanceTo('10:00:57')
    await publish({ id: 'past', runAt: at('10:00:20') })
    await dispatcher.resumeHeartbeat('paused')
    await world.settle()

    expect((await history('past'))[0].message).toMatch(/3 missed before it \(7 seconds late\)$/)
    expect((await history('paused'))[0].message).toMatch(/Z \(37 seconds late\)$/)
  })

  test('a past time that is published through a returning Heart is no sign of an outage', async () => {
    const { world, heart, publish, history } = await everyTenSeconds(embedded)
    await world.heart()
    await world.advanceTo('10:00:01')
    heart.wiring.freeze()
    await world.advanceTo('10:00:04')
    const publishing = publish({ id: 'past', runAt: at('10:00:02') })
    await world.settle()
    heart.wiring.thaw()
    await world.finish(publishing)
    await world.settle()

    expect(await history('past')).toMatchObject([{ lateness: 2000 }])
    const notes = await world.store.transact('read', (transaction) =>
      transaction.find({ table: 'notes', match: { column: 'id', values: ['uptime:hearts'] } }),
    )
    expect(notes).toEqual([])
  })

  test('a clock that was set forward and back again leaves no outage behind', async () => {
    const { world, publish, history } = await everyTenSeconds(embedded)
    await world.skipTo('12:00')
    await world.skipTo('10:01')
    await publish({ id: 'later' })
    await world.advance('11s')

    expect((await history('later')).map(({ outage }) => outage)).toEqual([undefined])
  })

  test('events that were stored without these fields read as they did', () => {
    const scheduledFor = '2027-01-04T10:00:00.000Z'
    const facts = [
      { type: 'HeartbeatFired', jobId: 'r', scheduledFor, missed: 2 },
      { type: 'HeartbeatSkipped', scheduledFor, count: 1, reason: 'overlap' },
    ]
    const events = eventsOf({ id: 2, at: 0, heartbeatId: 'h', data: JSON.stringify({ userId: 'ann', facts }) })

    expect(events.map(({ message }) => message)).toEqual([
      `Heartbeat "h" fired for ${scheduledFor}, and for 2 missed before it`,
      `Heartbeat "h" skipped ${scheduledFor}: its previous run was unfinished`,
    ])
  })
})

test('a quick restart after a crash is an outage, even if something is published before the first scan', async () => {
  const { world, heart, job, start } = await scene({ bus: 'embedded', store: 'memory' })
  const work = job('work', { run: () => world.sleep('3s') })
  await (await start()).scheduleHeartbeat({ id: 'h', job: work, recurrence: { every: '5s' } }, 'ann')
  await world.advanceTo('10:00:06')
  heart.wiring.crash()
  await world.advanceTo('10:00:17')
  // An embedded Heart applies its dispatcher's declaration, and so publishes this job, before it scans.
  const jobs = [job('hourly', { every: '1h' })]
  await world.dispatcher({ app: 'other', nats: undefined, jobs, heart: { store: world.store } })
  await world.advance('2s')
  const { history } = await (await world.dispatcher()).explain('h', { since: at('10:00:17') })
  expect(history).toMatchObject([{ type: 'HeartbeatFired', missed: 1, outage: expect.anything() }])
})

test("an outage starts no earlier than the dead Heart's last fire", async () => {
  const { world, heart, job, start } = await scene({ bus: 'embedded', store: 'memory' })
  const work = job('work')
  await (await start()).scheduleHeartbeat({ id: 'h', job: work, recurrence: { every: '4s' } }, 'ann')
  await world.advanceTo('10:00:04')
  heart.wiring.crash()
  await world.advanceTo('10:00:30')
  await world.heart()
  expect(world.eventsOf('HeartbeatFired').at(-1).outage.from).toEqual(at('10:00:04'))
})
