import { describe, expect, test } from 'vitest'
import { Chance } from '../../simulation/chance.ts'
import { gate } from '../../support/gate.ts'
import { times } from '../../support/scene.ts'
import { at, everywhere } from '../../support/world.ts'
import { runsOf, tenants, userOf } from './tenants.ts'

describe.each(everywhere)('on $bus and $store', (setting) => {
  test("behind Ann's backlog, Bob's run takes the next free slot, and so does her run of another job", async () => {
    const { job, worker, enqueue, end, executing } = await tenants(setting)
    job('mail')
    job('report')
    await worker({ concurrency: 2 })
    await enqueue('mail', runsOf('ann', 50))

    await enqueue('mail', 'bob1')
    await end('ann1')
    expect(executing()).toEqual(['ann2', 'bob1'])

    await enqueue('report', 'ann99')
    await end('ann2')
    expect(executing()).toEqual(['ann99', 'bob1'])
  })

  test('each of 150 tenants is served once before any is served twice', async () => {
    const { job, worker, enqueue, started } = await tenants(setting)
    const users = times(150, (index) => `user${index}-`)
    job('mail', { run() {} })
    await enqueue(
      'mail',
      users.flatMap((user) => runsOf(user, 2)),
    )

    await worker({ concurrency: 50 })

    expect(started()).toEqual([1, 2].flatMap((round) => users.map((user) => user + round)))
  })
})

test.each([
  ['one user', () => 'ann'],
  ['a user each', (index) => `user${index}-`],
])('a run takes the next free slot while the heartbeats of %s catch up after an outage', async (_whose, userAt) => {
  const { world, heart, operator, job, worker, enqueue, addHeart, endInTurn, started } = await tenants()
  job('sync')
  await worker({ concurrency: 1 })
  for (let index = 0; index < 10; index++) {
    const policies = { recurrence: { every: '1m' }, missed: 'all', overlap: 'allow' }
    await operator.scheduleHeartbeat({ id: `${index}`, job: 'sync', input: 'missed', ...policies }, userAt(index))
  }
  await world.finish(heart.stop())
  world.clock.setWallTime(at('10:10'))
  await addHeart()
  await world.advance('1s')
  expect(world.eventsOf('HeartbeatFired')).toHaveLength(100)
  await endInTurn(10)

  await enqueue('sync', 'bob1')
  await endInTurn(1)

  expect(started().indexOf('bob1')).toBe(11)
})

test('when there is room for all, runs start in the order in which they came', async () => {
  const { job, worker, enqueue, started } = await tenants()
  job('mail', { per: { concurrency: 3 } })
  job('report', { priority: 5 })
  await enqueue('mail', ['ann1', 'ann2', 'bob1'])
  await enqueue('report', ['cy1', 'ann3'])
  await enqueue('mail', ['ann4', 'bob2'])

  await worker()

  expect(started()).toEqual(['ann1', 'ann2', 'bob1', 'cy1', 'ann3', 'ann4', 'bob2'])
})

test("a tenant's runs go by due time, and those that are due together in the order in which they came", async () => {
  const { world, job, worker, enqueue, started } = await tenants()
  const chance = new Chance(1)
  const runs = runsOf('ann', 60).map((label) => ({ label, after: chance.between(0, 9) }))
  job('mail', { run() {} })
  for (const { label, after } of runs) await enqueue('mail', label, { after })
  await world.advance(10)

  await worker({ concurrency: 1 })

  expect(started()).toEqual(runs.toSorted((a, b) => a.after - b.after).map(({ label }) => label))
})

describe.each([
  ['tenants', () => 'mail'],
  ['jobs', (user) => `job of ${user}`],
])('between %s', (_whom, jobOf) => {
  async function backlogs(counts: Record<string, number>, traits = {}) {
    const made = await tenants()
    for (const user of Object.keys(counts)) made.job(jobOf(user), traits)
    for (const [user, count] of Object.entries(counts)) await made.enqueue(jobOf(user), runsOf(user, count))
    return made
  }

  test('with equally many running, the one served longest ago goes first', async () => {
    const { worker, enqueue, endInTurn, started } = await backlogs({ ann: 0, bob: 0, cy: 0 })
    await worker({ concurrency: 1 })
    for (const user of ['cy', 'ann', 'bob']) {
      await endInTurn()
      await enqueue(jobOf(user), `${user}0`)
    }
    for (const user of ['bob', 'ann', 'cy']) await enqueue(jobOf(user), runsOf(user, 2))

    await endInTurn()

    expect(started()).toEqual(['cy0', 'ann0', 'bob0', 'cy1', 'ann1', 'bob1', 'cy2', 'ann2', 'bob2'])
  })

  test.each([
    ['one worker', [6]],
    ['workers of several sizes', [1, 1, 4]],
  ])('long runs get no more slots than short ones, on %s', async (_workers, sizes) => {
    const run = ({ input }) => world.sleep(userOf(input) === 'long' ? 50 : 7)
    const { world, worker, executing } = await backlogs({ long: 20, short: 60 }, { run })
    for (const concurrency of sizes) await worker({ concurrency })

    for (let step = 0; step < 12; step++) {
      expect(executing().map(userOf), `after ${step * 10} ms`).toEqual(
        ['long', 'short'].flatMap((user) => times(3, () => user)),
      )
      await world.advance(10)
    }
  })

  test("slots are shared evenly again when all of a worker's runs end at the same moment", async () => {
    const { job, worker, enqueue, end, executing } = await backlogs({ ann: 30 })
    job(jobOf('bob'))
    await worker({ concurrency: 6 })
    await enqueue(jobOf('bob'), runsOf('bob', 30))

    for (let round = 0; round < 3; round++) {
      await end(...executing())
      expect(executing().map(userOf)).toEqual(['ann', 'ann', 'ann', 'bob', 'bob', 'bob'])
    }
  })

  test('a run that has just ended is not taken off its count twice, if its report overtakes the next poll', async () => {
    const { worker, addHeart, responders, end, started } = await backlogs({ ann: 2, bob: 2 })
    await addHeart()
    const { wiring } = await worker({ concurrency: 1 })
    const [leasing, reporting] = responders
    const reported = gate()
    wiring.intercept = (subject, body) =>
      subject.endsWith('.lease')
        ? reported.opened.then(() => leasing(subject, body))
        : reporting(subject, body).finally(reported.open)

    await end(started()[0])

    expect(started().sort()).toEqual(['ann1', 'bob1'])
  })

  test('slots that one has no use for go to the others', async () => {
    const { worker, executing } = await backlogs({ ann: 1, bob: 20, cy: 20 })
    await worker({ concurrency: 7 })
    expect(executing()).toEqual(['ann1', ...runsOf('bob', 3), ...runsOf('cy', 3)])
  })
})

test('a job gets no more slots for having more tenants', async () => {
  const { job, worker, enqueue, executing } = await tenants()
  job('mail')
  job('report')
  await enqueue('mail', ['ann1', 'bob1', 'cy1', 'di1'])
  await enqueue('report', runsOf('zoe', 4))
  await worker({ concurrency: 4 })
  expect(executing()).toEqual(['ann1', 'bob1', 'zoe1', 'zoe2'])
})

test('a stream of newcomers does not keep a tenant waiting for ever', async () => {
  const { world, job, worker, enqueue, endInTurn, started } = await tenants()
  job('mail')
  await worker({ concurrency: 1, lease: '1h' })
  await enqueue('mail', runsOf('ann', 2))

  for (let newcomer = 0; newcomer < 10; newcomer++) {
    await world.skipTo(new Date(world.clock.now() + 10_000))
    await enqueue('mail', `user${newcomer}-`)
    await endInTurn(1)
  }

  expect(started()).toContain('ann2')
})

test('a worker finds its job behind many that it does not have', async () => {
  const { world, job, worker, enqueue, started } = await tenants()
  const others = times(40, (index) => job(`other ${index}`, { priority: 1 }))
  const mail = job('mail')
  await world.finish((await worker()).stop())
  for (const { name } of others) await enqueue(name, 'ann1')
  await enqueue('mail', 'bob1')

  await worker({ jobs: [mail], concurrency: 1 })

  expect(started()).toEqual(['bob1'])
})

describe('priority', () => {
  test('gives every slot to the highest job that has a run, however many it has running', async () => {
    const { job, worker, enqueue, executing, endInTurn, started } = await tenants()
    const priorities = { lowest: -100, low: -1, usual: undefined, high: 9, higher: 10, highest: 100 }
    for (const [name, priority] of Object.entries(priorities)) job(name, { priority })
    for (const name of Object.keys(priorities)) await enqueue(name, runsOf(name, 3))

    await worker({ concurrency: 2 })
    expect(executing()).toEqual(['highest1', 'highest2'])
    await endInTurn()

    expect(started()).toEqual(
      Object.keys(priorities)
        .reverse()
        .flatMap((name) => runsOf(name, 3)),
    )
  })

  test.each([
    ['concurrency', { concurrency: 1 }],
    ['rate', { rate: { limit: 1, every: '1h' } }],
    ["key's concurrency", { per: { concurrency: 1 } }],
  ])('leaves to lower jobs the slots that its %s keeps a job from using', async (_limit, limit) => {
    const { job, worker, enqueue, executing } = await tenants()
    job('urgent', { priority: 1, ...limit })
    job('mail')
    await enqueue('urgent', runsOf('ann', 5))
    await enqueue('mail', runsOf('bob', 5))
    await worker({ concurrency: 3 })
    expect(executing()).toEqual(['ann1', 'bob1', 'bob2'])
  })

  test('holds for a run that comes due while the worker is busy, among many jobs that do', async () => {
    const { world, job, worker, enqueue, end, executing } = await tenants()
    const others = times(40, (index) => job(`other ${index}`))
    job('urgent', { priority: 1 })
    await worker({ concurrency: 1 })
    await enqueue('other 0', runsOf('ann', 3))
    for (const { name } of others) await enqueue(name, 'cy1', { after: 10 })
    await enqueue('urgent', 'bob1', { after: 20 })
    await world.advance(30)

    await end('ann1')

    expect(executing()).toEqual(['bob1'])
  })
})

test('a worker that has no room for all starts its runs in the order of their turns', async () => {
  const { job, worker, enqueue, started } = await tenants()
  job('mail')
  await enqueue('mail', [...runsOf('ann', 5), 'bob1'])
  await worker({ concurrency: 4 })
  expect(started()).toEqual(['ann1', 'bob1', 'ann2', 'ann3'])
})
