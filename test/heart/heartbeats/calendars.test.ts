import { describe, expect, test } from 'vitest'
import { Recurrence } from '../../../index.ts'
import { all, codeOf, createScene } from '../../support/policy-scene.ts'
import { lost } from '../../support/process-wiring.ts'
import { refusal, times } from '../../support/scene.ts'
import { at, everywhere } from '../../support/world.ts'

const [MONDAY, TUESDAY, WEDNESDAY] = ['2027-01-04', '2027-01-05', '2027-01-06']
const DAILY = Recurrence.Cron('0 9 * * *')

describe.each(everywhere)('$bus on $store', (setting) => {
  async function withCalendar(dates: string[], traits = {}) {
    const scene = await createScene(setting)
    const dispatcher = await scene.world.dispatcher({ jobs: [scene.job('tick', traits)] })
    await dispatcher.setCalendar('fr', dates)
    const schedule = (fields = {}) =>
      dispatcher.scheduleHeartbeat(
        { id: 'h', job: 'tick', recurrence: DAILY, window: { calendar: 'fr' }, ...fields },
        'ann',
      )
    return {
      ...scene,
      dispatcher,
      schedule,
      nextRunAt: async (id = 'h') => (await dispatcher.getHeartbeat(id)).nextRunAt,
    }
  }

  test('setCalendar replaces the dates, and getCalendar gives them in order', async () => {
    const { dispatcher } = await withCalendar([MONDAY])
    await dispatcher.setCalendar('fr', [WEDNESDAY, TUESDAY, WEDNESDAY])
    await expect(dispatcher.setCalendar('fr', ['14/07/2027'])).rejects.toEqual(refusal('VALIDATION_FAILED', 'dates.0'))

    expect(await dispatcher.getCalendar('fr')).toEqual([TUESDAY, WEDNESDAY])
    expect(await dispatcher.getCalendar('de')).toBeUndefined()
  })

  test('an unknown calendar is refused, and a run may set none', async () => {
    let outcome
    const run = async () => (outcome = await codeOf(dispatcher.setCalendar('fr', [])))
    const { world, dispatcher, schedule } = await withCalendar([MONDAY], { orchestrator: true, run })
    await expect(schedule({ window: { calendar: 'FR' } })).rejects.toEqual(refusal('NOT_FOUND', 'no calendar "FR"'))
    await dispatcher.enqueue('tick')
    await world.settle()

    expect([outcome, await dispatcher.getCalendar('fr')]).toEqual(['FORBIDDEN', [MONDAY]])
  })

  test('a date that is added, and one that is removed, apply to stored heartbeats', async () => {
    const { dispatcher, schedule, nextRunAt, visit, decisions } = await withCalendar([])
    await schedule()
    await dispatcher.setCalendar('fr', [TUESDAY, WEDNESDAY])
    expect(await nextRunAt()).toEqual(at('2027-01-07T09:00Z'))
    await visit(`${TUESDAY}T12:00Z`)
    await dispatcher.setCalendar('fr', [])
    expect(await nextRunAt()).toEqual(at(`${WEDNESDAY}T09:00Z`))
    await visit(`${WEDNESDAY}T09:00Z`)

    expect(decisions('h')).toEqual([`window ${TUESDAY}T09:00`, `fired ${WEDNESDAY}T09:00`])
  })

  test("a holiday that has passed is not caught up when it is removed, even with missed: 'all'", async () => {
    const { dispatcher, schedule, visit, decisions } = await withCalendar([TUESDAY])
    await schedule({ missed: 'all' })
    await visit(`${WEDNESDAY}T08:00Z`)
    await dispatcher.setCalendar('fr', [])
    await visit(`${WEDNESDAY}T09:00Z`)

    expect(decisions('h')).toEqual([`window ${TUESDAY}T09:00`, `fired ${WEDNESDAY}T09:00`])
  })

  test('a one-shot that waits out a holiday fires as soon as the holiday is removed', async () => {
    const { world, dispatcher, schedule, visit, started } = await withCalendar([MONDAY])
    await schedule({ recurrence: undefined, after: '1h', maxLateness: '1m' })
    await visit('15:00')
    await dispatcher.setCalendar('fr', [])
    await world.settle()

    expect(started).toMatchObject([{ at: '15:00', for: '11:00' }])
  })

  test('a change reaches more heartbeats than a batch holds, even if its sender dies', async () => {
    const { world, dispatcher, schedule } = await withCalendar([TUESDAY])
    await Promise.all(times(1100, (index) => schedule({ id: `h${index}` })))
    const nextRuns = async () =>
      new Set((await all(dispatcher.listHeartbeats())).map(({ nextRunAt }) => nextRunAt.toISOString()))
    await dispatcher.setCalendar('fr', [TUESDAY, WEDNESDAY])
    expect(await nextRuns()).toEqual(new Set(['2027-01-07T09:00:00.000Z']))

    const dying = await world.dispatcher()
    dying.wiring.intercept = (_subject, _body, send) =>
      send()
        .then(() => dying.wiring.crash())
        .then(lost)
    void dying.setCalendar('fr', [])
    await world.advance('2s')
    expect(await nextRuns()).toEqual(new Set([`${TUESDAY}T09:00:00.000Z`]))
  })

  test('a recurring job may name a calendar that is set after its start, and does not fire until it is', async () => {
    const { world, job, visit, decisions } = await createScene(setting)
    const dispatcher = await world.dispatcher({
      jobs: [job('report', { cron: '0 9 * * *', window: { calendar: 'fr' } })],
    })
    await visit(`${TUESDAY}T09:00Z`)
    await dispatcher.setCalendar('fr', [WEDNESDAY])
    await visit('2027-01-07T09:00Z')

    expect(decisions('test/report')).toEqual([
      `NOT_FOUND ${TUESDAY}T09:00`,
      `window ${WEDNESDAY}T09:00`,
      'fired 2027-01-07T09:00',
    ])
    expect(world.logs.filter(({ msg }) => msg.includes('until its calendar is set'))).toHaveLength(1)
  })

  test('rules, windows and calendars go through an export and an import', async () => {
    const { dispatcher, schedule } = await withCalendar([TUESDAY])
    const { heartbeat } = await schedule({
      recurrence: Recurrence.Rule('FREQ=DAILY\nEXDATE:20270106', { start: '2027-01-01T09:00' }),
    })
    const other = await createScene({ bus: 'embedded', store: 'memory' })
    const target = await other.world.dispatcher({ jobs: [other.job('tick')] })
    for (let cursor = '0'; cursor; ) {
      const page = await dispatcher.service.client.call('admin.export', { cursor })
      for (const line of page.lines) await target.service.client.call('admin.import', { line })
      cursor = page.cursor
    }
    expect([await target.getHeartbeat('h'), await target.getCalendar('fr')]).toEqual([heartbeat, [TUESDAY]])
    await other.visit('2027-01-07T09:00Z')

    expect(other.decisions('h')).toEqual([`window ${TUESDAY}T09:00`, 'fired 2027-01-07T09:00'])
  })
})
