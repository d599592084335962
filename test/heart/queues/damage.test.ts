import { describe, expect, test } from 'vitest'
import { tamper } from '../../support/scene.ts'
import { everywhere } from '../../support/world.ts'
import { runsOf, tenants } from './tenants.ts'

const labels = runsOf('ann', 5)
const places = [
  ['is running', 'ann1'],
  ['waits for its key', 'ann2'],
  ['waits for its conversation', 'ann3'],
]

/** One tenant's runs in two conversations, under a limit of one. Then some columns of one run's row are damaged. */
async function damage(label: string, columns: string[]) {
  const made = await tenants()
  const { world, job, worker, enqueue, idOf, getRun } = made
  job('mail', { conversational: true, concurrency: 1, per: { key: { scope: 'tenant' }, concurrency: 1 } })
  await worker({ lease: '1s' })
  for (const [index, conversationId] of ['chat', 'call', 'chat', 'chat', 'call'].entries())
    await enqueue('mail', labels[index], { conversationId, scope: { tenant: 'acme' } })
  for (const column of columns) await tamper(world, 'runs', idOf(label), () => '{"cut', column)
  return {
    ...made,
    /** Lets every run end, and gives the states of those that did not complete. */
    async uncompleted() {
      await made.endInTurn()
      await world.advance('1s')
      await made.endInTurn()
      const runs = await Promise.all(labels.map(async (one) => [one, (await getRun(one)).state]))
      return Object.fromEntries(runs.filter(([, state]) => state !== 'completed'))
    },
  }
}

describe('a run whose `data` is damaged', () => {
  test.each(places)('while it %s leaves no slot or conversation taken', async (_where, label) => {
    const { uncompleted } = await damage(label, ['data'])
    // A handler that has its input already can still complete its run.
    expect(await uncompleted()).toEqual(label === 'ann1' ? {} : { [label]: 'failed' })
  })
})

describe.each([['progress'], ['data and progress']])('a run whose %s cannot be read', (which) => {
  const columns = which.split(' and ')

  test.each(places)('while it %s fails, and leaves no slot or conversation taken', async (_where, label) => {
    const { uncompleted } = await damage(label, columns)
    expect(await uncompleted()).toEqual({ [label]: 'failed' })
  })

  test.each(places.slice(1))('can be cancelled while it %s', async (_where, label) => {
    const { operator, idOf, uncompleted } = await damage(label, columns)
    await operator.cancelRun(idOf(label))
    expect(await uncompleted()).toEqual({ [label]: 'cancelled' })
  })
})

test.each(everywhere)("a damaged run frees its own slot and no other tenant's, on $store", async (setting) => {
  const { world, job, worker, enqueue, idOf, started } = await tenants(setting)
  job('mail', { conversational: true, per: { key: { scope: 'tenant' }, concurrency: 1 } })
  await worker({ lease: '1s' })
  await enqueue('mail', ['ann1', 'ann2'], { scope: { tenant: 'acme' }, conversationId: 'chat' })
  await enqueue('mail', ['bob1', 'bob2'])
  await tamper(world, 'runs', idOf('ann1'), () => '{"cut', 'progress')

  await world.advance('1s')

  expect(started()).toEqual(['ann1', 'bob1', 'ann2'])
})

describe.each(everywhere)('damaged queues, on $store', (setting) => {
  const garble = (text: string) => (world, id) => tamper(world, 'notes', id, () => text)
  const remove = (world, id) => world.store.transact('write', (transaction) => transaction.remove('notes', [id]))

  test.each([
    ['queue:mail', 'is unreadable', garble('{"cut')],
    ['queue:mail', 'has the wrong shape', garble('{"value":{"running":"many"}}')],
    ['key:mail/ubob', 'is unreadable', garble('{"cut')],
    ['key:mail/ubob', 'is gone', remove],
    ['conversation:chat', 'is unreadable', garble('{"cut')],
  ])('are rebuilt with no run lost and no limit exceeded, if the note %s %s', async (id, _how, damage) => {
    const { world, job, worker, enqueue, endInTurn, starts, started } = await tenants(setting)
    job('mail', { conversational: true, concurrency: 2, per: { concurrency: 1 } })
    await worker({ concurrency: 1 })
    await enqueue('mail', runsOf('ann', 3), { conversationId: 'chat' })
    await enqueue('mail', runsOf('bob', 20))
    await damage(world, id)

    await worker()
    await endInTurn()

    expect(started().filter((label) => label.startsWith('ann'))).toEqual(runsOf('ann', 3))
    expect(started().filter((label) => label.startsWith('bob'))).toEqual(runsOf('bob', 20))
    for (const { beside } of starts) expect(new Set(beside.map(({ label }) => label[0])).size).toBe(beside.length)
  })

  test('keep the starts that count against a rate through the rebuild', async () => {
    const { world, job, worker, enqueue, started } = await tenants(setting)
    job('mail', { per: { rate: { limit: 1, every: '2s' } }, run() {} })
    await worker()
    await enqueue('mail', ['ann1', 'ann2'])
    await garble('{"cut')(world, 'queue:mail')
    await enqueue('mail', 'bob1')

    await world.advance(1999)
    expect(started()).toEqual(['ann1', 'bob1'])
    await world.advance(1)
    expect(started()).toEqual(['ann1', 'bob1', 'ann2'])
  })
})
