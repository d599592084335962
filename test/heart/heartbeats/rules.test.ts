import { describe, expect, test } from 'vitest'
import { defineJob, Recurrence } from '../../../index.ts'
import { createScene } from '../../support/policy-scene.ts'
import { refusal } from '../../support/scene.ts'
import { at, buses } from '../../support/world.ts'

const rule = (rrule: string, start = '2027-01-05T09:00') => Recurrence.Rule(rrule, { start, timeZone: 'Europe/Paris' })

describe.each(buses)('$bus on $store', (setting) => {
  async function scheduling(options = {}) {
    const scene = await createScene(setting, options)
    const dispatcher = await scene.world.dispatcher({ jobs: [scene.job('tick')] })
    const schedule = (recurrence, policies = {}) =>
      dispatcher.scheduleHeartbeat({ id: 'h', job: 'tick', recurrence, ...policies }, 'ann')
    return { ...scene, dispatcher, schedule }
  }

  test.each(['COUNT=2', 'UNTIL=20270119T080000Z'])(
    'a rule fires at its times, and %s ends it for good',
    async (end) => {
      const { dispatcher, schedule, visit, decisions } = await scheduling()
      const recurrence = rule(`FREQ=WEEKLY;INTERVAL=2;BYDAY=TU;${end}`)
      expect((await schedule(recurrence)).heartbeat).toMatchObject({ recurrence, nextRunAt: at('2027-01-05T08:00Z') })
      await visit('2027-01-05T08:00Z', '2027-01-12T08:00Z', '2027-01-19T08:00Z')
      await schedule(recurrence)

      expect(decisions('h')).toEqual(['fired 2027-01-05T08:00', 'fired 2027-01-19T08:00', 'ended: until'])
      const { state, nextRunAt } = await dispatcher.getHeartbeat('h')
      expect([state, nextRunAt]).toEqual(['ended', undefined])
    },
  )

  test('a rule that began ten years ago fires from now on, and counts what an outage misses', async () => {
    const { schedule, downUntil, decisions } = await scheduling()
    await schedule(rule('FREQ=DAILY', '2017-01-05T09:00'))
    await downUntil('2027-04-05T12:00Z')

    expect(decisions('h')).toEqual(['fired 2027-04-05T07:00 and 90 before'])
  })

  test('publishing it again moves nothing, however it is written, and another start does', async () => {
    const { world, schedule, decisions } = await scheduling()
    await schedule(rule('FREQ=DAILY'))
    await world.settle()
    world.clock.setWallTime(at('2027-01-05T08:00:01Z'))
    await schedule({ rrule: 'dtstart;tzid=Europe/Paris:20270105t090000\r\nrrule:freq=daily' })
    await world.advance('1s')

    expect(decisions('h')).toEqual(['fired 2027-01-05T08:00'])
    expect((await schedule(rule('FREQ=DAILY', '2027-01-05T10:00'))).heartbeat.nextRunAt).toEqual(
      at('2027-01-05T09:00Z'),
    )
  })

  test('one that never matches, or repeats within minInterval, is refused, and the stored one stays', async () => {
    const { dispatcher, schedule } = await scheduling({ limits: { minInterval: '1h' } })
    const { heartbeat } = await schedule(rule('FREQ=DAILY'))

    await expect(schedule(rule('FREQ=YEARLY;BYMONTH=2;BYMONTHDAY=30'))).rejects.toEqual(
      refusal('VALIDATION_FAILED', 'never matches'),
    )
    await expect(schedule(rule('FREQ=DAILY;BYMINUTE=0,30'))).rejects.toEqual(refusal('LIMIT_EXCEEDED', 'minInterval'))
    expect(await dispatcher.getHeartbeat('h')).toEqual(heartbeat)
  })

  test('a recurring job takes rrule and start', async () => {
    const { world, job, visit, started } = await createScene(setting)
    const payroll = job('payroll', {
      rrule: 'FREQ=MONTHLY;BYDAY=-1FR',
      start: '2027-01-01T09:00',
      timeZone: 'Europe/Paris',
    })
    await world.dispatcher({ jobs: [payroll] })
    await visit('2027-01-29T08:00Z', '2027-02-26T08:00Z')

    expect(started.map((run) => run.for)).toEqual(['2027-01-29T08:00', '2027-02-26T08:00'])
  })
})

test.each([
  [{ rrule: 'FREQ=DAILY' }, '`start`'],
  [{ rrule: 'FREQ=DAILY', start: '2027-01-01', cron: '* * * * *' }, 'only one of'],
  [{ cron: '* * * * *', start: '2027-01-01' }, 'needs `rrule`'],
  [{ rrule: 'FREQ=YEARLY;BYMONTH=2;BYMONTHDAY=30', start: '2027-01-01' }, 'never matches'],
  [{ every: '1h', window: { timeZone: 'Paris' } }, 'Unknown time zone'],
  [{ window: { hours: '08:00-22:00' } }, '`window`'],
])('a job with %o is refused when it is defined', (fields, cause) => {
  expect(() => defineJob({ name: 'job', run() {}, ...fields })).toThrow(cause)
})
