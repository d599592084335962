import fc from 'fast-check'
import { expect, onTestFinished, test, vi } from 'vitest'
import { CronPattern } from '../../../heart/timing/cron-pattern.ts'
import { seriesOf } from '../../../heart/timing/series.ts'
import { Zone } from '../../../heart/timing/zone.ts'
import { all, createScene } from '../../support/policy-scene.ts'
import { at, buses } from '../../support/world.ts'

const [embedded] = buses
const [MINUTE, HOUR, DAY] = [60_000, 3_600_000, 86_400_000]
const DAYS_SINCE_1970 = Math.floor(at('10:00').getTime() / DAY)

/** Counts the searches of patterns and the lookups of zones' offsets, which are what counting occurrences costs. */
function watchWork(): () => number {
  const spies = [vi.spyOn(CronPattern.prototype, 'next'), vi.spyOn(Zone.prototype, 'offsetAt')]
  onTestFinished(() => spies.forEach((spy) => void spy.mockRestore()))
  return () => spies.reduce((sum, spy) => sum + spy.mock.calls.length, 0)
}

async function scene() {
  const created = await createScene(embedded)
  const dispatcher = await created.world.dispatcher({
    jobs: [created.job('tick'), created.job('slow', { holds: true })],
  })
  const publish = (id, cron, timeZone, rest = {}) =>
    dispatcher.scheduleHeartbeat(
      { id, job: 'tick', runAt: new Date(0), recurrence: { cron, timeZone }, ...rest },
      'ann',
    )
  return { ...created, dispatcher, publish, work: watchWork() }
}

test.each(['UTC', 'America/Chicago'])('every minute since 1970 in %s is counted without a step a day', async (zone) => {
  const { world, publish, work } = await scene()
  await publish('h', '* * * * *', zone)
  await world.settle()

  expect(world.eventsOf('HeartbeatFired')).toMatchObject([{ missed: at('10:00').getTime() / MINUTE }])
  expect(work()).toBeLessThan(DAYS_SINCE_1970 / 2)
})

test.each([
  ['pause', ({ dispatcher }) => dispatcher.pauseHeartbeat('h'), 'Asia/Tokyo'],
  ['cancel', ({ dispatcher }) => dispatcher.cancelHeartbeat('h'), 'Asia/Shanghai'],
  ['new time', ({ publish }) => publish('h', '0 0 1 1 *', 'UTC', { runAt: undefined }), 'Europe/Oslo'],
])('a %s skips the hours since 1970 without a step a day', async (_name, change, zone) => {
  const created = await scene()
  await created.publish('h', '0 * * * *', zone, { job: 'slow', missed: 'all' })
  await created.world.settle()
  await change(created)

  expect(created.world.eventsOf('HeartbeatSkipped')).toMatchObject([{ count: at('10:00').getTime() / HOUR }])
  expect(created.work()).toBeLessThan(DAYS_SINCE_1970 / 2)
})

test('a resume after decades counts nothing', async () => {
  const { dispatcher, publish, work } = await scene()
  await publish('h', '0 0 1 1 *', 'UTC', { runAt: undefined })
  await dispatcher.pauseHeartbeat('h')
  await publish('h', '7 * * * *', 'Europe/Rome')
  const before = work()

  expect((await dispatcher.resumeHeartbeat('h')).heartbeat.nextRunAt).toEqual(at('10:07'))
  expect(work() - before).toBeLessThan(20)
})

test("each fire of a `missed: 'all'` catch-up costs the same, however much is left", async () => {
  const { world, publish, release, started, work } = await scene()
  await publish('h', '0 * * * *', 'Europe/Madrid', { job: 'slow', missed: 'all', runAt: at('2022-01-04T10:00Z') })
  await world.settle()
  for (let run = 0; run < 20; run++) await release()

  expect(started.at(-1).for).toBe('2022-01-05T06:00')
  expect(work()).toBeLessThan(20 * 20)
})

test('many patterns from 1970 share their work, and hold up no heartbeat that is on time', async () => {
  const { world, dispatcher, publish, started, work } = await scene()
  await Promise.all([
    ...Array.from({ length: 30 }, (_, minute) => publish(`h${minute}`, `${minute} 11 * * *`, 'Africa/Abidjan')),
    dispatcher.scheduleHeartbeat({ id: 'now', job: 'tick', input: 'now', after: 0 }, 'ann'),
  ])
  await world.advance('1s')

  const missed = world.eventsOf('HeartbeatFired').map((event) => event.missed)
  expect(missed.filter((count) => count === DAYS_SINCE_1970 - 1)).toHaveLength(30)
  expect(started.findIndex(({ input }) => input === 'now')).toBeLessThan(10)
  expect(await all(dispatcher.listRuns({ state: 'completed' }))).toHaveLength(31)
  expect(work()).toBeLessThan(DAYS_SINCE_1970 / 2)
})

test("a pattern's shortest gap is worked out once", () => {
  const series = seriesOf({ cron: '13 4 29 2 *', timeZone: 'UTC' })
  expect(series.shortestGap()).toBe(1461 * DAY)
  const work = watchWork()

  expect(series.shortestGap()).toBe(1461 * DAY)
  expect(work()).toBe(0)
})

test('over years, a span is what stepping through it counts', () => {
  // Among them are a skipped day, changes at midnight, an offset with seconds, and summer time that lasted a week.
  const zones = ['Pacific/Apia', 'America/Sao_Paulo', 'Africa/Monrovia', 'America/Boa_Vista', 'Europe/London']
  const years = [2010, 2016, 1970, 1999, 1995]
  const times = fc.constantFrom('0 0', '30 0,1,2', '59 23', '15 1')
  const dates = fc.constantFrom('* * *', 'L * *', '15W * *', '* * 0', '* 3,10 0L', '* * 5#5', '29 2 *', '13,30 * 5')
  fc.assert(
    fc.property(times, dates, fc.nat(4), fc.nat(8760), fc.nat(3 * 8760), (time, date, index, startHour, hours) => {
      const series = seriesOf({ cron: `${time} ${date}`, timeZone: zones[index] })
      const from = series.next(Date.UTC(years[index], 0, 1, startHour))
      const to = from + hours * HOUR
      const steps = { count: 1, last: from }
      for (let next = series.next(from); next <= to; next = series.next(next))
        Object.assign(steps, { count: steps.count + 1, last: next })
      expect(series.span(from, to)).toEqual(steps)
    }),
    { seed: 20270104, numRuns: 150 },
  )
})
