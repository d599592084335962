import { describe, expect, test } from 'vitest'
import { MemoryStore, RetryAfter } from '../../../index.ts'
import { times } from '../../support/scene.ts'
import { inMemory, runsOf, tenants } from './tenants.ts'
import { type Cost, WatchedStore } from './watched-store.ts'

const MANY = 200
const hourly = { limit: 1, every: '1h' }
const users = times(MANY, (index) => `user${index}-`)

async function watched() {
  const store = new WatchedStore(new MemoryStore())
  const made = await tenants(inMemory, { store })
  return {
    ...made,
    store,
    /** What it costs to enqueue a run of `mail` that nothing blocks, and to start it. */
    async costOfFreeRun(label: string, options = {}): Promise<Cost> {
      const cost = await store.costOf(() => made.enqueue('mail', label, options))
      expect(made.started()).toContain(label)
      return cost
    },
  }
}

function expectWithinTwice(cost: Cost, baseline: Cost): void {
  for (const measure of ['transactions', 'queries', 'rows'])
    expect(cost[measure], measure).toBeLessThanOrEqual(2 * baseline[measure])
}

const hold = () => Promise.reject(new RetryAfter('1h', { hold: 'key' }))

describe.each([
  ["one key's concurrency", { per: { concurrency: 1 } }, runsOf('ann', MANY), {}],
  ['the concurrency of many keys', { per: { concurrency: 1 } }, users.flatMap((user) => runsOf(user, 2)), {}],
  ['the rates of many keys', { per: { rate: hourly }, run() {} }, users.flatMap((user) => runsOf(user, 2)), {}],
  ['the holds of many keys', { run: hold }, users, {}],
  ['a later due time', {}, users, { after: '1h' }],
])('runs that wait for %s', (_what, traits, labels, options) => {
  test('add nothing to the cost of starting another, or of standing idle', async () => {
    const { world, store, job, worker, enqueue, costOfFreeRun } = await watched()
    job('mail', traits)
    await worker({ concurrency: 2 * MANY })
    const idle = () => store.costOf(() => world.advance('1s'))
    const [first, idleAtFirst] = [await costOfFreeRun('bob1'), await idle()]
    await enqueue('mail', labels, options)

    expectWithinTwice(await costOfFreeRun('cy1'), first)
    expectWithinTwice(await idle(), idleAtFirst)
  })
})

test('jobs that are paused or at their limits add nothing to the cost of starting a run of another', async () => {
  async function costBehind(count: number): Promise<Cost> {
    const { operator, job, worker, enqueue, costOfFreeRun } = await watched()
    const kinds = { paused: {}, full: { concurrency: 1 }, spent: { rate: hourly } }
    const jobsOf = (kind: string) => times(count, (index) => job(`${kind} ${index}`, kinds[kind]).name)
    const [paused, ...limited] = Object.keys(kinds).map(jobsOf)
    job('mail')
    await worker({ concurrency: MANY })
    await Promise.all(paused.map((name) => operator.pauseJob(name)))
    await Promise.all([paused, ...limited].flat().map((name) => enqueue(name, runsOf('ann', 2))))
    return costOfFreeRun('bob1')
  }
  expectWithinTwice(await costBehind(60), await costBehind(10))
})

describe('behind long lines in two conversations, a run of the same user and job in a third', () => {
  async function lines(length: number, options = {}) {
    const made = await watched()
    made.job('mail', { conversational: true })
    for (const conversationId of ['a', 'b'])
      await made.enqueue('mail', runsOf(conversationId, length), { userId: 'ann', conversationId, ...options })
    await made.enqueue('mail', 'ann1', { conversationId: 'c', ...options })
    await made.world.advance(1)
    const cost = await made.store.costOf(() => made.worker({ concurrency: 3 }))
    expect(made.executing()).toEqual(['a1', 'ann1', 'b1'])
    return cost
  }

  test('takes the next free slot, at the cost that it has behind short ones', async () => {
    expectWithinTwice(await lines(MANY), await lines(2))
  })

  test('needs no more transactions if the runs were all enqueued for later', async () => {
    const [long, short] = [await lines(MANY, { after: 1 }), await lines(2, { after: 1 })]
    expect(long.transactions).toBeLessThanOrEqual(short.transactions)
  })
})

describe('with many idle workers and many jobs', () => {
  async function fleet(workers: number, jobs: number) {
    const made = await watched()
    made.job('mail')
    for (let index = 1; index < jobs; index++) made.job(`job ${index}`, { concurrency: 1, run() {} })
    // On this clock, every poll would otherwise end at the very moment of a scan.
    await made.world.advance(300)
    for (let index = 0; index < workers; index++) await made.worker()
    // Every job has had a run, so that whatever a job leaves behind is there.
    await Promise.all(times(jobs - 1, (index) => made.enqueue(`job ${index + 1}`, 'ann1')))
    await made.world.advance('1s')
    return made
  }

  test('one enqueue costs what it does with one worker and one job', async () => {
    const [large, small] = [await fleet(10, 100), await fleet(1, 1)]
    expectWithinTwice(await large.costOfFreeRun('bob1'), await small.costOfFreeRun('bob1'))
  })

  test('standing idle costs no more for the jobs or the workers', async () => {
    const idle = ({ store, world }) => store.costOf(() => world.advance('2s'))
    expectWithinTwice(await idle(await fleet(10, 100)), await idle(await fleet(1, 1)))
  })
})

test('the next run of a long backlog costs what that of a short one does', async () => {
  async function costOfTwenty(labels: string[]): Promise<Cost> {
    const { store, job, worker, enqueue, endInTurn } = await watched()
    job('mail')
    await enqueue('mail', labels)
    await worker({ concurrency: 1 })
    return store.costOf(() => endInTurn(20))
  }
  const short = await costOfTwenty(runsOf('ann', 21))
  expectWithinTwice(await costOfTwenty(runsOf('ann', MANY)), short)
  expectWithinTwice(await costOfTwenty(users), short)
})

test('the inputs of blocked runs are not read', async () => {
  const { operator, job, worker, costOfFreeRun } = await watched()
  job('mail', { conversational: true, per: { concurrency: 1 } })
  await worker()
  const file = 'x'.repeat(100_000)
  for (const conversationId of ['a', 'a', 'b', 'c', undefined])
    await operator.enqueue('mail', { label: 'ann1', file }, { userId: 'ann', conversationId })

  expect((await costOfFreeRun('bob1')).bytes).toBeLessThan(file.length)
})
