import { describe, expect, test } from 'vitest'
import { lost } from '../../support/process-wiring.ts'
import { scene, tamper } from '../../support/scene.ts'
import { everywhere } from '../../support/world.ts'
import { inMemory, runsOf, tenants } from './tenants.ts'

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

test.each([
  ['due', {}],
  ['for later', { after: 100 }],
])(
  'a damaged note of a key whose run is %s neither stops other tenants nor makes the Heart spin',
  async (_, options) => {
    // The queues cannot be audited afterwards, since the key's run is lost to them.
    const { world, heart, job, start, calls } = await scene(inMemory)
    job('mail')
    const web = await start({ worker: false })
    for (const userId of ['ann', 'bob']) await web.enqueue('mail', userId, { userId, ...options })
    await tamper(world, 'notes', 'key:mail/uann', () => '{"cut')
    let turns = 0
    heart.wiring.aroundCommit = (commit) => (++turns > 100 ? lost() : commit())

    await start({ concurrency: 1 })
    await world.advance('2s')

    heart.wiring.crash()
    expect(turns).toBeLessThan(30)
    expect(calls.map(({ input }) => input)).toContain('bob')
  },
)
