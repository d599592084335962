import { describe, expect, test } from 'vitest'
import { RetryAfter } from '../../../index.ts'
import { Chance } from '../../simulation/chance.ts'
import { fail, times } from '../../support/scene.ts'
import { everywhere } from '../../support/world.ts'
import { runsOf, tenants, userOf } from './tenants.ts'

const conversational = true
const chat = { conversationId: 'chat' }

describe.each(everywhere)('on $bus and $store', (setting) => {
  test('a conversation has one run at a time across jobs, tenants and Hearts, and its waiting runs use no limit', async () => {
    const { world, job, worker, addHeart, enqueue, end, executing } = await tenants(setting)
    job('ask', { conversational, per: { concurrency: 1 } })
    job('answer', { conversational, concurrency: 1, rate: { limit: 3, every: '1h' } })
    await addHeart()
    for (const via of [0, 1]) await worker({ via })
    await enqueue('ask', ['ann1', 'bob1'], chat)
    // Runs of different jobs that reach different Hearts within one ms have no order.
    await world.advance(1)
    await enqueue('answer', ['cy1', 'ann2'], chat)
    await enqueue('ask', 'bob2')
    await enqueue('answer', 'cy2')
    expect(executing()).toEqual(['ann1', 'bob2', 'cy2'])
    await end('bob2', 'cy2')

    for (const label of ['ann1', 'bob1', 'cy1', 'ann2']) {
      expect(executing()).toEqual([label])
      await end(label)
    }
  })
})

test.each([
  ["its job's concurrency", { concurrency: 1 }],
  ["its key's concurrency", { per: { concurrency: 1 } }],
  ["its job's rate", { rate: { limit: 1, every: 500 } }],
  ["its key's rate", { per: { rate: { limit: 1, every: 500 } } }],
])('a run that waits for %s leaves its conversation to other jobs, and then waits for that', async (_limit, limit) => {
  const { world, job, worker, enqueue, end, executing } = await tenants()
  job('ask', { conversational, ...limit })
  job('answer', { conversational })
  await worker()
  await enqueue('ask', 'ann1')
  await enqueue('ask', 'ann2', chat)
  await enqueue('answer', 'bob1', chat)
  expect(executing()).toEqual(['ann1', 'bob1'])

  await end('ann1')
  await world.advance(500)
  expect(executing()).toEqual(['bob1'])
  await end('bob1')
  expect(executing()).toEqual(['ann2'])
})

test("a paused job's runs leave their conversation to other jobs, and keep their order", async () => {
  const { operator, job, worker, enqueue, endInTurn, started } = await tenants()
  for (const name of ['ask', 'answer']) job(name, { conversational })
  await worker()
  await enqueue('ask', runsOf('ann', 3), chat)
  await enqueue('answer', runsOf('bob', 2), chat)
  await operator.pauseJob('ask')
  await endInTurn(2)
  await operator.resumeJob('ask')
  await endInTurn()
  expect(started()).toEqual(['ann1', 'bob1', 'bob2', 'ann2', 'ann3'])
})

test('neither priority nor fairness changes the order within a conversation', async () => {
  const { job, worker, enqueue, endInTurn, started } = await tenants()
  job('ask', { conversational })
  job('urgent', { conversational, priority: 1 })
  await worker()
  await enqueue('ask', [...runsOf('ann', 3), 'bob1'], chat)
  await enqueue('urgent', 'cy1', chat)
  await endInTurn()
  expect(started()).toEqual(['ann1', 'ann2', 'ann3', 'bob1', 'cy1'])
})

test.each([
  ['a retry', fail],
  ['RetryAfter', () => Promise.reject(new RetryAfter(500))],
])('a run that waits for %s frees its conversation, and waits for it again when it is due', async (_what, putBack) => {
  const { world, job, worker, enqueue, hold, end, starts, timeline } = await tenants()
  job('ask', { conversational, retry: { backoff: 500 }, run: ({ input }) => (starts[1] ? hold(input) : putBack()) })
  await worker()
  await enqueue('ask', runsOf('ann', 2), chat)
  await world.advance(700)
  await end('ann2')
  expect(timeline()).toEqual(['ann1 at 0', 'ann2 at 0', 'ann1 at 700'])
})

test('the line moves up when the run that is next, or one further back, is cancelled', async () => {
  const { operator, job, worker, enqueue, idOf, endInTurn, started } = await tenants()
  job('ask', { conversational })
  await enqueue('ask', runsOf('ann', 5), chat)
  for (const label of ['ann1', 'ann3']) await operator.cancelRun(idOf(label))
  await worker()
  await endInTurn()
  expect(started()).toEqual(['ann2', 'ann4', 'ann5'])
})

test('runs that come due together take their conversation in turn', async () => {
  const { world, job, worker, enqueue, executing, end } = await tenants()
  for (const name of ['ask', 'answer']) job(name, { conversational })
  await worker()
  const labels = ['ann1', 'bob1', 'ann2', 'cy1']
  await enqueue('ask', labels, { ...chat, after: 100 })
  await world.advance(100)
  for (const label of labels) {
    expect(executing()).toEqual([label])
    await end(label)
  }
})

test.each([1, 2, 3, 4])('in random traffic %i, every limit holds and no run waits without a cause', async (seed) => {
  const { world, operator, job, worker, enqueue, end, executing, idOf, started } = await tenants()
  const chance = new Chance(seed)
  const limits = { ask: { concurrency: 3, per: { concurrency: 2 } }, answer: { per: { concurrency: 1 }, priority: 1 } }
  for (const [name, traits] of Object.entries(limits)) job(name, { conversational, ...traits })
  for (const concurrency of [2, 3]) await worker({ concurrency })
  const open = new Map<string, { job: string; user: string; conversationId?: string }>()

  function check(): void {
    const running = executing().map((label) => open.get(label))
    /** How many more runs like this one the tightest limit has room for. */
    const roomFor = ({ job, user, conversationId }) => {
      const ofJob = running.filter((run) => run.job === job)
      return Math.min(
        5 - running.length,
        (limits[job].concurrency ?? 5) - ofJob.length,
        limits[job].per.concurrency - ofJob.filter((run) => run.user === user).length,
        conversationId ? 1 - running.filter((run) => run.conversationId === conversationId).length : 5,
      )
    }
    const waiting = [...open.values()].filter((run) => !running.includes(run))
    const isFirstOfLine = (run) =>
      !run.conversationId ||
      run === waiting.find(({ job, conversationId }) => job === run.job && conversationId === run.conversationId)
    expect(running.filter((run) => roomFor(run) < 0)).toEqual([])
    expect(waiting.filter((run) => isFirstOfLine(run) && roomFor(run) > 0)).toEqual([])
  }

  for (let step = 0; step < 40 || open.size; step++) {
    for (const index of times(step < 40 ? chance.between(0, 3) : 0, (index) => index)) {
      const label = `${chance.pick(['ann', 'bob', 'cy'])}${step * 10 + index}`
      const run = { job: chance.pick(['ask', 'answer']), conversationId: chance.pick(['a', 'b', undefined]) }
      open.set(label, { ...run, user: userOf(label) })
      await enqueue(run.job, label, { conversationId: run.conversationId })
    }
    const unwanted = chance.pick([...open.keys()].filter((label) => !executing().includes(label)))
    if (unwanted && chance.happens(0.2)) {
      await operator.cancelRun(idOf(unwanted))
      open.delete(unwanted)
      await world.settle()
    }
    check()
    const ending = executing().filter(() => chance.happens(0.4))
    for (const label of ending) open.delete(label)
    await end(...ending)
    check()
  }
  expect(new Set(started()).size).toBe(started().length)
})
