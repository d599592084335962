import { describe, expect, test } from 'vitest'
import { scene } from '../../support/scene.ts'
import { buses } from '../../support/world.ts'

describe.each(buses)('times as people write them, $bus', (setting) => {
  test('a heartbeat keeps each duration as a number and one unit, and fires by it', async () => {
    const { world, job, start, starts } = await scene(setting)
    job('work')
    const dispatcher = await start({ lease: '1m30s', requestTimeout: 'PT20S' })
    const { heartbeat } = await dispatcher.scheduleHeartbeat(
      {
        ...{ id: 'h', job: 'work', after: 'PT1M', recurrence: { every: '1 minute 30 seconds' } },
        ...{ maxLateness: '1h30m', until: '2099-03-01 08:00:00+01' },
      },
      'ann',
    )
    expect(heartbeat).toMatchObject({
      ...{ after: '1m', recurrence: { every: '90s' } },
      ...{ maxLateness: '90m', until: new Date('2099-03-01T07:00:00Z') },
    })
    await world.advance('3m')
    expect(starts()).toEqual(['10:01', '10:02:30'])
  })

  test('a recurring job takes them too', async () => {
    const { world, job, start, starts } = await scene(setting)
    job('often', { every: '1m30s', timeout: 'PT5M', retry: { backoff: '1s 500ms' } })
    job('yearly', { cron: '0 9 1 January *', timeZone: 'Japan' })
    const dispatcher = await start({ app: 'app' })
    expect((await dispatcher.getHeartbeat('app/yearly')).nextRunAt.toISOString()).toMatch(/-01-01T00:00:00/)
    await world.advance('2m')
    expect(starts()).toEqual(['10:01:30'])
  })

  test.each(['UTC', 'Europe/Paris'])(
    'publishing again with %s in lower case keeps the count of fires',
    async (zone) => {
      const { world, job, start, starts } = await scene(setting)
      job('work')
      const dispatcher = await start()
      const publish = (timeZone) =>
        dispatcher.scheduleHeartbeat(
          { id: 'h', job: 'work', recurrence: { cron: '* * * * *', timeZone }, maxFires: 2 },
          'ann',
        )
      await publish(zone)
      await world.advance('90s')
      await publish(zone.toLowerCase())
      await world.advance('3m')
      expect(starts()).toEqual(['10:01', '10:02'])
    },
  )
})
