import { describe, expect, test } from 'vitest'
import { tamper } from '../../support/scene.ts'
import type { Setting } from '../../support/world.ts'
import { inMemory, runsOf, tenants } from './tenants.ts'

const labels = runsOf('ann', 5)
const places = [
  ['is running', 'ann1'],
  ['waits for its key', 'ann2'],
  ['waits for its conversation', 'ann3'],
]

/** One tenant's runs in two conversations, under a limit of one. Then some columns of one run's row are damaged. */
async function damage(label: string, columns: string[], setting: Setting = inMemory) {
  const made = await tenants(setting)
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
