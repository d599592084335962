import { expect, test } from 'vitest'
import { MemoryStore, PostgresStore } from '../../../index.ts'
import { gate } from '../../support/gate.ts'
import { times } from '../../support/scene.ts'
import { freshPostgresUrl } from '../../support/stores.ts'
import { MANY } from '../maintenance/clearing-scene.ts'
import { inMemory, tenants } from './tenants.ts'

/** A store whose `find` goes through `intercept`, which can change or delay the rows. */
function intercepted(store, intercept) {
  const transact = (mode, work) =>
    store.transact(mode, (transaction) => {
      const find = (query) => intercept(query, transaction.find(query))
      return work(new Proxy(transaction, { get: (target, key) => (key === 'find' ? find : target[key].bind(target)) }))
    })
  return { durable: true, open: (host) => store.open(host), close: () => store.close(), transact }
}

/** A scene in which another turn has a run's row during one search, and has let it go by the next. */
async function withBriefLock() {
  let locked: string | undefined
  const store = intercepted(new MemoryStore(), ({ table, lock, match }, rows) => {
    const id = locked
    if (table !== 'runs' || lock !== 'skip' || !match?.values.includes(id)) return rows
    locked = undefined
    return rows.filter((row) => row.id !== id)
  })
  const made = await tenants(inMemory, { store })
  return { ...made, lockBriefly: (label: string) => (locked = made.idOf(label)) }
}

test('a run that was passed over as locked starts without waiting for the next scan', async () => {
  const { world, job, worker, enqueue, lockBriefly, timeline } = await withBriefLock()
  job('mail')
  await enqueue('mail', 'ann1')
  lockBriefly('ann1')

  await worker()
  await world.advance(100)

  expect(timeline()).toEqual(['ann1 at 25'])
})

test('a run that was passed over as locked, and then leased for its conversation, leaves its queue', async () => {
  const { world, job, worker, enqueue, lockBriefly, endInTurn, started } = await withBriefLock()
  for (const name of ['ask', 'reply']) job(name, { conversational: true })
  await enqueue('ask', 'ann1', { conversationId: 'chat' })
  await enqueue('reply', 'ann2', { conversationId: 'chat' })
  lockBriefly('ann1')

  await worker()
  await world.advance(100)
  await endInTurn()

  expect(started()).toEqual(['ann1', 'ann2'])
  expect(world.logs.filter(({ level }) => level >= 50).map(({ msg }) => msg)).toEqual([])
})

test('a turn that began during a clearing spares a run that was created after its end', { tags: 'full' }, async () => {
  const store = new PostgresStore(await freshPostgresUrl())
  const { world, operator, job, worker, started } = await tenants(inMemory, { store })
  let onRead: (() => Promise<void>) | undefined
  await world.heart({
    store: intercepted(store, async ({ match }, rows) => {
      if (match?.values.includes('clearings:all')) await rows.then(onRead)
      return rows
    }),
  })
  job('mail')
  const slow = await worker({ via: 1 })
  const { client } = operator.service
  await Promise.all(times(MANY, () => operator.enqueue('mail', 'old', { userId: 'ann', after: '1d' })))
  const { unfinished: id } = await client.call('admin.removeUser', { id: 'ann', inBatches: true })
  await world.settle()

  const [hasRead, goOn] = [gate(), gate()]
  onRead = () => {
    hasRead.open()
    return goOn.opened
  }
  const enqueued = slow.enqueue('mail', 'bob1', { userId: 'bob' })
  await hasRead.opened
  const { unfinished } = await client.call('admin.continueClearing', { id })
  await operator.enqueue('mail', 'ann1', { userId: 'ann' })
  goOn.open()
  await enqueued
  await world.settle()

  expect(unfinished).toBeUndefined()
  expect(started().sort()).toEqual(['ann1', 'bob1'])
})
