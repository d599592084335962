import fc from 'fast-check'
import { expect, test } from 'vitest'
import { defineJob } from '../../../index.ts'
import { all } from '../../support/policy-scene.ts'
import { at, everywhere, World } from '../../support/world.ts'

const START = at('10:00').getTime()
const HEARTBEATS = 8
const seconds = (min, max) => fc.integer({ min: min * 4, max: max * 4 }).map((quarters) => quarters * 250)
const often = (value) => fc.option(value, { nil: undefined, freq: 2 })
const seldom = (value) => fc.oneof({ arbitrary: fc.constant(undefined), weight: 4 }, value)

const plans = fc.record({
  recurrence: fc.oneof(
    { arbitrary: fc.record({ every: seconds(2, 90) }), weight: 4 },
    fc.constant({ cron: '* * * * *' }),
  ),
  runAt: seconds(0, 10).map((delay) => new Date(START + delay)),
  input: fc.record({ takes: fc.oneof(fc.constant(0), seconds(0, 12)), fails: fc.boolean() }),
  missed: often(fc.constantFrom('once', 'all', 'skip')),
  overlap: often(fc.constantFrom('skip', 'wait', 'allow')),
  maxLateness: often(seconds(1, 100)),
  spread: seldom(seconds(1, 20)),
  until: seldom(seconds(10, 400).map((delay) => new Date(START + delay))),
  maxFires: seldom(fc.integer({ min: 1, max: 8 })),
  pauseAfterFailures: seldom(fc.integer({ min: 1, max: 3 })),
  budget: seldom(fc.record({ runs: fc.integer({ min: 0, max: 8 }) })),
})

const steps = fc.record({
  what: fc.constantFrom('pause', 'resume', 'resume', 'trigger', 'publish', 'ban', 'crash', 'suspend', 'deploy'),
  which: fc.nat(HEARTBEATS - 1),
  outage: seconds(1, 130),
  thenWait: seconds(0, 3),
})

async function play(setting, specs, script) {
  const world = await World.create(setting, { now: '10:00' })
  const banned = new Set()
  const options = { admit: ({ userId }) => !banned.has(userId) }
  const job = defineJob({
    name: 'work',
    async run({ input, signal }) {
      if (input.takes) await world.sleep(input.takes, signal)
      if (input.fails) throw new Error('It failed.')
    },
  })
  let heart = await world.heart(options)
  let worker = await world.dispatcher({ jobs: [job] })
  const operator = await world.dispatcher()
  const publish = (spec) => operator.scheduleHeartbeat({ ...spec, job }, spec.id)
  for (const spec of specs) await publish(spec)

  for (const { what, which, outage, thenWait } of script) {
    const { id } = specs[which]
    if (what === 'pause') await world.finish(operator.pauseHeartbeat(id))
    if (what === 'resume') await world.finish(operator.resumeHeartbeat(id))
    if (what === 'publish') await world.finish(publish(specs[which]))
    if (what === 'ban' && !banned.delete(id)) banned.add(id)
    if (what === 'trigger') {
      const refused = (error) => expect(['FORBIDDEN', 'BUDGET_EXHAUSTED']).toContain(error.code)
      await world.finish(operator.triggerHeartbeat(id)).catch(refused)
    }
    if (what === 'crash') heart.wiring.crash()
    if (what === 'deploy') await world.finish(worker.stop({ timeout: 0 }))
    if (['crash', 'suspend', 'deploy'].includes(what)) world.clock.setWallTime(world.clock.now() + outage)
    await world.settle()
    if (what === 'crash') heart = await world.heart(options)
    await world.advance(thenWait)
    if (what === 'deploy') worker = await world.dispatcher({ jobs: [job] })
  }

  // A pause closes the account: whatever is overdue has to be decided before it.
  for (const { id } of specs) await world.finish(operator.pauseHeartbeat(id))
  return operator
}

/** Walks a heartbeat's own grid along its events. Each event has to take exactly the occurrences that come next. */
function account(spec, history): void {
  const period = spec.recurrence.every ?? 60_000
  const until = spec.until?.getTime() ?? Number.POSITIVE_INFINITY
  let next = spec.recurrence.every ? spec.runAt.getTime() : Math.ceil(spec.runAt / period) * period
  const offset = (history[0].heartbeat.nextRunAt?.getTime() ?? next) - next
  let state = 'active'
  let pausedAt = 0
  let fires = 0

  for (const event of history) {
    const now = event.at.getTime()
    const about = `${spec.id}: ${event.message}`
    if (event.scheduledFor && !event.triggeredBy && !event.willRetry) {
      const last = next + ((event.count ?? event.missed + 1) - 1) * period
      expect(event.scheduledFor, about).toEqual(new Date(last))
      // With `spread`, one from before a pause can come due inside it, and is then skipped.
      expect(state === 'active' || (event.reason === 'missed' && last <= pausedAt), about).toBe(true)
      expect(last + offset, about).toBeLessThanOrEqual(now)
      expect(last, about).toBeLessThanOrEqual(until)
      next = last + period
      if (event.type === 'HeartbeatFired') fires++
    } else if (event.type === 'HeartbeatPaused') {
      expect(next + offset > now || next > until, about).toBe(true)
      state = 'paused'
      pausedAt = now
    } else if (event.type === 'HeartbeatResumed') {
      for (; next + offset <= now; next += period) expect(next > pausedAt || next > until, about).toBe(true)
      state = 'active'
    } else if (event.type === 'HeartbeatEnded') {
      expect(event.reason === 'until' ? next > until : fires === spec.maxFires, about).toBe(true)
      state = 'ended'
    }
  }
  expect(state).not.toBe('active')
  expect(fires).toBeLessThanOrEqual(spec.maxFires ?? fires)
}

test.each(everywhere)('on $bus and $store, the events account for every occurrence exactly once', async (setting) => {
  const seen = new Set()
  const property = fc.asyncProperty(
    fc.array(plans, { minLength: HEARTBEATS, maxLength: HEARTBEATS }),
    fc.array(steps, { minLength: 20, maxLength: 20 }),
    async (drawn, script) => {
      const specs = drawn.map((plan, index) => ({ ...plan, id: `h${index}` }))
      const operator = await play(setting, specs, script)
      for (const spec of specs) {
        const { history } = await operator.explain(spec.id)
        account(spec, history)
        const fired = history.filter(({ type }) => type === 'HeartbeatFired').map(({ jobId }) => jobId)
        expect((await all(operator.listRuns({ heartbeatId: spec.id }))).map(({ id }) => id)).toEqual(fired)
        expect(fired.length).toBeLessThanOrEqual(spec.budget?.runs ?? fired.length)
        for (const { type, reason } of history) seen.add(type).add(reason)
      }
    },
  )
  const numRuns = { memory: 30, custom: 5, sqlite: 2, postgres: 1 }[setting.store]
  await fc.assert(property, { seed: 20270104, numRuns, endOnFailure: true })

  expect([...seen]).toEqual(expect.arrayContaining(['HeartbeatFired', 'HeartbeatSkipped', 'HeartbeatPaused']))
  if (setting.store === 'memory') {
    const reasons = ['overlap', 'missed', 'late', 'until', 'maxFires', 'failures', 'budget']
    expect([...seen]).toEqual(expect.arrayContaining([...reasons, 'HeartbeatFireFailed', 'HeartbeatResumed']))
  }
})
