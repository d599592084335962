import { describe, expect, test } from 'vitest'
import { createScene } from '../../support/policy-scene.ts'
import { at, everywhere } from '../../support/world.ts'

describe.each(everywhere)('on $bus and $store', (setting) => {
  test('`until` and `maxFires` end a heartbeat, which publishing it unchanged does not revive', async () => {
    const { world, job, visit, decisions } = await createScene(setting)
    const dispatcher = await world.dispatcher({ jobs: [job('tick')] })
    const specs = [
      { id: 'until', job: 'tick', recurrence: { every: '1m' }, until: at('10:02') },
      { id: 'maxFires', job: 'tick', recurrence: { every: '1m' }, maxFires: 2 },
    ]
    const startUp = () => Promise.all(specs.map((spec) => dispatcher.scheduleHeartbeat(spec, 'ann')))

    for (const time of ['10:01', '10:02', '10:03', '10:04']) {
      await startUp()
      await visit(time)
    }

    for (const { id } of specs) {
      expect(decisions(id)).toEqual(['fired 10:01', 'fired 10:02', `ended: ${id}`])
      const heartbeat = await dispatcher.getHeartbeat(id)
      expect([heartbeat.state, heartbeat.nextRunAt]).toEqual(['ended', undefined])
    }
  })

  test('an ended heartbeat goes on from now when its bound is raised', async () => {
    const { world, job, visit, decisions } = await createScene(setting)
    const dispatcher = await world.dispatcher({ jobs: [job('tick')] })
    const spec = { id: 'a', job: 'tick', recurrence: { every: '1m' } }
    await dispatcher.scheduleHeartbeat({ ...spec, maxFires: 1 }, 'ann')
    await visit('10:01', '10:30:10')

    await dispatcher.scheduleHeartbeat({ ...spec, maxFires: 2 }, 'ann')
    await visit('10:31', '10:32')

    expect(decisions('a')).toEqual(['fired 10:01', 'ended: maxFires', 'fired 10:31', 'ended: maxFires'])
  })

  test('an outage past `until` fires only what came before it, and a time after `until` never fires', async () => {
    const { world, job, downUntil, decisions } = await createScene(setting)
    const dispatcher = await world.dispatcher({ jobs: [job('tick')] })
    const bounded = { job: 'tick', until: at('10:03:30') }
    await dispatcher.scheduleHeartbeat({ id: 'a', ...bounded, recurrence: { every: '1m' } }, 'ann')
    await dispatcher.scheduleHeartbeat({ id: 'b', ...bounded, runAt: at('10:04') }, 'ann')

    await downUntil('11:00')

    expect(decisions('a')).toEqual(['fired 10:03 and 2 before', 'ended: until'])
    expect(decisions('b')).toEqual(['ended: until'])
  })

  test('`maxFires` bounds a one-shot that reschedules itself', async () => {
    const { world, job, visit, decisions } = await createScene(setting)
    const agent = job('agent', { orchestrator: true, run: ({ reschedule }) => reschedule({ after: '1m' }) })
    const dispatcher = await world.dispatcher({ jobs: [agent] })
    const spec = { id: 'a', job: agent, after: '1m', maxFires: 2 }
    await dispatcher.scheduleHeartbeat(spec, 'ann')

    await visit('10:01', '10:02', '10:03')
    await dispatcher.scheduleHeartbeat(spec, 'ann')
    await visit('10:04')

    expect(decisions('a')).toEqual(['fired 10:01', 'fired 10:02', 'ended: maxFires'])
  })

  test('an ended heartbeat is kept as long as events are, from its last publish', async () => {
    const { world, job, visit } = await createScene(setting, { retention: { events: '1h' } })
    const dispatcher = await world.dispatcher({ jobs: [job('tick')] })
    const spec = { id: 'a', job: 'tick', recurrence: { every: '1m' }, maxFires: 1 }
    await dispatcher.scheduleHeartbeat(spec, 'ann')
    await visit('10:01', '10:50')
    await dispatcher.scheduleHeartbeat(spec, 'ann')

    await visit('11:49')
    expect(await dispatcher.getHeartbeat('a')).toMatchObject({ state: 'ended' })
    await visit('11:51')
    expect(await dispatcher.getHeartbeat('a')).toBeUndefined()
  })

  test('`pauseAfterFailures` counts failed runs and refused fires in a row, and afresh after a resume', async () => {
    let mood = 'fail'
    const { world, job, visit, decisions } = await createScene(setting, { admit: () => mood !== 'refuse' })
    const moody = job('moody', { run: () => mood === 'fail' && Promise.reject(new Error('no')) })
    const dispatcher = await world.dispatcher({ jobs: [moody] })
    const spec = { id: 'a', job: moody, recurrence: { every: '1m' }, pauseAfterFailures: 2 }

    for (const [minute, next] of ['fail', 'work', 'refuse', 'fail', 'fail'].entries()) {
      mood = next
      await dispatcher.scheduleHeartbeat(spec, 'ann')
      await visit(`10:0${minute + 1}`)
    }
    await dispatcher.resumeHeartbeat('a')
    await visit('10:06')

    expect(decisions('a')).toEqual([
      ...['fired 10:01', 'fired 10:02', 'FORBIDDEN 10:03', 'fired 10:04', 'paused: failures'],
      ...['resumed', 'fired 10:06'],
    ])
  })

  test('`pauseAfterFailures` counts a run once however often it is tried, and follows a one-shot', async () => {
    const { world, job, visit, decisions, started } = await createScene(setting)
    const agent = job('agent', {
      orchestrator: true,
      retry: { attempts: 2, backoff: 0 },
      run: ({ reschedule }) => reschedule({ after: '1m' }).then(() => Promise.reject(new Error('no'))),
    })
    const dispatcher = await world.dispatcher({ jobs: [agent] })
    await dispatcher.scheduleHeartbeat({ id: 'a', job: agent, after: '1m', pauseAfterFailures: 2 }, 'ann')

    await visit('10:01', '10:02', '10:03')

    expect(started).toHaveLength(4)
    expect(decisions('a')).toEqual(['fired 10:01', 'fired 10:02', 'paused: failures'])
  })
})
