import { describe, expect, onTestFinished, test } from 'vitest'
import { pagesOf } from '../../../events/client/paging.ts'
import { defineJob, RetryAfter } from '../../../index.ts'
import { testHeart } from '../../../testing.ts'
import { Chance } from '../../simulation/chance.ts'
import { all, fail, times } from '../../support/scene.ts'
import { at, buses, everywhere } from '../../support/world.ts'
import { ODD_NAMES } from './odd-names.ts'
import { mostInAnyStretch } from './stretches.ts'
import { runsOf, tenants, userOf } from './tenants.ts'

const ofUser = (user: string) => (run: { label: string }) => userOf(run.label) === user
const timesOf = (starts: { at: number }[]) => starts.map(({ at }) => at)

describe.each(everywhere)('on $bus and $store', (setting) => {
  async function cluster(traits) {
    const made = await tenants(setting)
    made.job('mail', traits)
    await made.addHeart()
    for (const via of [0, 1, 1]) await made.worker({ concurrency: 2, via })
    return made
  }

  test("a job's and its keys' concurrency are exact across three workers and two Hearts", async () => {
    const { enqueue, end, executing, starts, started } = await cluster({ concurrency: 5, per: { concurrency: 2 } })
    const chance = new Chance(1)
    const left = { ann: 8, bob: 4, cy: 3 }
    const labels = Object.entries(left).flatMap(([user, count]) => runsOf(user, count))
    await enqueue('mail', labels)

    while (Object.values(left).some(Boolean)) {
      const allowed = Object.values(left).reduce((sum, count) => sum + Math.min(count, 2), 0)
      expect(executing()).toHaveLength(Math.min(allowed, 5))
      const ending = new Set(times(3, () => chance.pick(executing())))
      for (const label of ending) left[userOf(label)]--
      await end(...ending)
    }

    const most = (counts) => Math.max(...starts.map(({ beside }) => beside.filter(counts).length))
    expect([() => true, ...Object.keys(left).map(ofUser)].map(most)).toEqual([5, 2, 2, 2])
    expect(started().sort()).toEqual(labels)
  })

  test("a job's and its keys' rates are exact across three workers and two Hearts, and are used in full", async () => {
    const rates = { rate: { limit: 5, every: 100 }, per: { rate: { limit: 2, every: 100 } } }
    const { world, enqueue, starts } = await cluster({ ...rates, run() {} })
    await enqueue('mail', runsOf('ann', 10))
    await world.advance(90)
    await enqueue('mail', [...runsOf('bob', 10), ...runsOf('cy', 10)])
    await world.advance(209)

    expect(starts).toHaveLength(15)
    expect(mostInAnyStretch(timesOf(starts), 100)).toBe(5)
    for (const user of ['ann', 'bob', 'cy'])
      expect(mostInAnyStretch(timesOf(starts.filter(ofUser(user))), 100), user).toBe(2)
  })

  test('users, tenants and jobs with odd names each have a limit of their own', async () => {
    const { job, worker, enqueue, end, executing } = await tenants(setting)
    job('by user', { per: { concurrency: 1 } })
    job('by tenant', { per: { key: { scope: 'a/b' }, concurrency: 1 } })
    for (const name of ODD_NAMES) job(name, { concurrency: 1 })
    await worker({ concurrency: 500 })
    const labelsOf = (round: number) =>
      ODD_NAMES.flatMap((_name, index) => ['user', 'tenant', 'job'].map((kind) => `${kind} ${index}-${round}`)).sort()

    for (const round of [1, 2]) {
      const sent = ODD_NAMES.flatMap((name, index) => [
        enqueue('by user', `user ${index}-${round}`, { userId: name }),
        enqueue('by tenant', `tenant ${index}-${round}`, { userId: 'ann', scope: { 'a/b': name } }),
        enqueue(name, `job ${index}-${round}`),
      ])
      await Promise.all(sent)
    }

    expect(executing()).toEqual(labelsOf(1))
    await end(...executing())
    expect(executing()).toEqual(labelsOf(2))
  })
})

describe.each(buses)('on $bus and $store', (setting) => {
  test('runs too large to share a reply all start, within their limits and in order', async () => {
    const { world, operator, job, worker, enqueue, hold, end, executing } = await tenants(setting)
    job('upload', { per: { concurrency: 3 }, rate: { limit: 9, every: '1h' }, run: ({ input }) => hold(input.label) })
    await enqueue('upload', [])
    const file = 'x'.repeat(250 * 1024)
    for (const label of [...runsOf('ann', 5), ...runsOf('bob', 4)])
      await operator.enqueue('upload', { label, file }, { userId: userOf(label) })

    await worker()
    await world.advance(1)
    expect(executing()).toEqual([...runsOf('ann', 3), ...runsOf('bob', 3)])
    await end(...executing())
    expect(executing()).toEqual(['ann4', 'ann5', 'bob4'])
  })
})

test('a tenant is the value of the scope key, whoever the user is, and runs that lack it share one limit', async () => {
  const { job, worker, enqueue, executing, end } = await tenants()
  job('mail', { per: { key: { scope: 'tenant' }, concurrency: 1 } })
  await worker()
  await enqueue('mail', 'ann1', { scope: { tenant: 'acme' } })
  await enqueue('mail', 'bob1', { scope: { tenant: 'acme', region: 'eu' } })
  await enqueue('mail', 'ann2', { scope: { tenant: 'globex' } })
  await enqueue('mail', 'ann3', { scope: { tenant: '' } })
  await enqueue('mail', 'cy1')
  await enqueue('mail', 'di1', { scope: { region: 'eu' } })

  expect(executing()).toEqual(['ann1', 'ann2', 'ann3', 'cy1'])
  await end('ann1', 'cy1')
  expect(executing()).toEqual(['ann2', 'ann3', 'bob1', 'di1'])
})

test("a user's runs of one job do not count against that user's limit in another", async () => {
  const { job, worker, enqueue, executing } = await tenants()
  for (const name of ['mail', 'report']) job(name, { per: { concurrency: 1, rate: { limit: 1, every: '1h' } } })
  await worker()
  await enqueue('mail', ['ann1', 'ann2'])
  await enqueue('report', ['ann3', 'ann4'])
  expect(executing()).toEqual(['ann1', 'ann3'])
})

describe.each([
  ['a job', (rate) => ({ rate })],
  ['a key', (rate) => ({ per: { rate } })],
])('the rate of %s', (_whose, limited) => {
  test('does not let twice the limit through around the end of a period', async () => {
    const { world, job, worker, enqueue, starts } = await tenants()
    job('mail', { ...limited({ limit: 3, every: '1s' }), run() {} })
    await worker()
    await enqueue('mail', 'ann0')
    await world.advance(900)
    await enqueue('mail', runsOf('ann', 6))
    await world.advance('2s')
    expect(timesOf(starts)).toEqual([0, 900, 900, 1000, 1900, 1900, 2000])
  })

  test.each([
    ['retries', fail],
    ['runs that threw RetryAfter', () => Promise.reject(new RetryAfter(1))],
  ])('counts %s', async (_what, misbehave) => {
    const { world, job, worker, enqueue, starts } = await tenants()
    const run = () => starts.length < 5 && misbehave()
    job('mail', { ...limited({ limit: 2, every: 500 }), retry: { attempts: 5, backoff: 1, maxBackoff: 1 }, run })
    await worker()
    await enqueue('mail', 'ann1')
    await world.advance('2s')
    expect(timesOf(starts)).toEqual([0, 1, 500, 501, 1000])
  })

  test('counts a run that a stopping worker handed back, and is remembered through a restart', async () => {
    const { world, job, worker, enqueue, restartHeart, timeline } = await tenants()
    job('mail', limited({ limit: 1, every: '3s' }))
    const first = await worker()
    await enqueue('mail', 'ann1')
    await world.finish(first.stop({ timeout: 0 }))
    await restartHeart()
    await worker()
    await world.advanceTo('10:00:04')
    expect(timeline()).toEqual(['ann1 at 0', 'ann1 at 3000'])
  })

  test('holds for the moments at which handlers start, though a lease is slow to reach its worker', async () => {
    const { world, job, worker, enqueue, timeline } = await tenants()
    job('mail', { ...limited({ limit: 1, every: 500 }), run() {} })
    const { wiring } = await worker()
    wiring.freeze()
    await enqueue('mail', runsOf('ann', 2))
    await world.advance(300)
    wiring.thaw()
    await world.advance('1s')
    expect(timeline()).toEqual(['ann1 at 300', 'ann2 at 800'])
  })

  test('is not spent on runs that never start', async () => {
    const { world, operator, job, worker, enqueue, idOf, timeline } = await tenants()
    job('mail', { ...limited({ limit: 1, every: 500 }), run() {} })
    await worker()
    await enqueue('mail', 'ann1')
    await enqueue('mail', 'ann2')
    await operator.scheduleHeartbeat({ id: 'h', job: 'mail', input: 'late', after: 0, maxLateness: 200 }, 'ann')
    await world.settle()
    await enqueue('mail', 'ann3')
    await operator.cancelRun(idOf('ann2'))
    await world.advance('1s')
    expect(timeline()).toEqual(['ann1 at 0', 'ann3 at 500'])
  })
})

test('the runs that heartbeats fire and that runs enqueue are under the same limits', async () => {
  const { world, operator, job, worker, enqueue, executing, endInTurn, starts } = await tenants()
  job('mail', { per: { concurrency: 1 } })
  job('agent', { orchestrator: true, run: (context) => context.enqueue('mail', 'child') })
  await worker()
  await enqueue('mail', 'ann1')
  await enqueue('agent', 'ann2')
  await operator.scheduleHeartbeat({ id: 'h', job: 'mail', input: 'fired', after: 10 }, 'ann')
  await world.advance(10)
  expect(executing()).toEqual(['ann1'])

  await endInTurn()
  expect(starts.slice(2).map(({ beside }) => beside.map(({ label }) => label))).toEqual([['child'], ['fired']])
})

test('limits, keys and conversations hold after an export and an import', async () => {
  const [source, target] = [await tenants(), await tenants()]
  for (const { job } of [source, target]) job('mail', { conversational: true, per: { concurrency: 2 } })
  await source.worker()
  await source.enqueue('mail', runsOf('ann', 4))
  await source.enqueue('mail', ['bob1', 'cy1', 'di1'], { conversationId: 'chat' })
  const pages = await all(pagesOf((cursor) => source.operator.service.client.call('admin.export', { cursor })))
  for (const line of pages.flatMap(({ lines }) => lines))
    await target.operator.service.client.call('admin.import', { line })

  await target.worker()
  expect(target.executing()).toEqual(['ann1', 'ann2', 'bob1'])
  await target.end(...target.executing())
  expect(target.executing()).toEqual(['ann3', 'ann4', 'cy1'])
})

test("an hour of rate-limited work passes on the test kit's clock", async () => {
  const started: string[] = []
  const limits = { rate: { limit: 3, every: '1m' }, per: { rate: { limit: 5, every: '5m' } } }
  const mail = defineJob({ name: 'mail', ...limits, run: ({ userId }) => started.push(userId) })
  const kit = await testHeart({ jobs: [mail], now: at('10:00') })
  onTestFinished(kit.stop)
  const users = ['ann', 'bob', 'cy']
  await Promise.all(users.flatMap((userId) => times(100, () => mail.enqueue(undefined, { userId }))))

  await kit.advance('1h')

  const minutes = kit.events.flatMap((event) => (event.type === 'JobStarted' ? (event.at - at('10:00')) / 60_000 : []))
  expect(minutes).toEqual(times(61, (minute) => [minute, minute, minute]).flat())
  expect(started).toEqual(times(61, () => users).flat())
})
