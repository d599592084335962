import { describe, expect, test } from 'vitest'
import { PostgresStore } from '../../../index.ts'
import { gate } from '../../support/gate.ts'
import { queryOnce } from '../../support/postgres.ts'
import { times } from '../../support/scene.ts'
import { freshPostgresUrl } from '../../support/stores.ts'
import { at } from '../../support/world.ts'
import { inMemory, runsOf, tenants } from './tenants.ts'
import { WatchedStore, type Write } from './watched-store.ts'

// Only PostgreSQL has two transactions open at once. The clock stands still, so no later scan can hide a lost wake-up.

const WAITING = "SELECT 1 FROM pg_stat_activity WHERE datname = current_database() AND wait_event_type = 'Lock'"

async function onPostgres(hearts: number) {
  const url = await freshPostgresUrl()
  const store = new WatchedStore(new PostgresStore(url))
  const made = await tenants(inMemory, { store })
  for (let count = 1; count < hearts; count++) await made.addHeart()

  /** Keeps the transaction of `first` that makes this write from committing, until `second` is done or waits for it. */
  async function overlap(isHeld: (write: Write) => boolean, first: () => unknown, second: () => Promise<unknown>) {
    const [reached, commit] = [gate(), gate()]
    store.beforeCommit = (writes) => {
      if (!writes.some(isHeld)) return undefined
      store.beforeCommit = () => undefined
      reached.open()
      return commit.opened
    }
    const held = first()
    await reached.opened
    let isDone = false
    const other = second().finally(() => (isDone = true))
    await expect.poll(async () => isDone || (await queryOnce(url, WAITING)).length > 0).toBe(true)
    commit.open()
    await Promise.all([held, other])
    await made.world.settle()
  }
  return { ...made, store, overlap }
}

const completes = ({ action, rows }: Write) => action === 'update runs' && rows[0].state === 'completed'
const enqueues = ({ action }: Write) => action === 'insert runs'

describe('on two Hearts', { tags: 'full' }, () => {
  test.each([
    ['key', { per: { concurrency: 1 } }, {}],
    ['job', { concurrency: 1 }, {}],
    ['conversation', { conversational: true }, { conversationId: 'chat' }],
  ])('a run that is enqueued while the last one of its %s ends is started', async (_limit, traits, options) => {
    const { job, worker, enqueue, end, executing, overlap } = await onPostgres(2)
    job('mail', traits)
    await worker({ via: 0 })
    const web = await worker({ via: 1, worker: false })
    const sending = (label: string) => () => web.enqueue('mail', label, { userId: 'ann', ...options })
    await enqueue('mail', 'ann1', options)

    await overlap(completes, () => end('ann1'), sending('ann2'))
    expect(executing()).toEqual(['ann2'])
    await overlap(enqueues, sending('ann3'), () => end('ann2'))
    expect(executing()).toEqual(['ann3'])
  })

  test('one run that is enqueued at both at the same moment is not taken for damage', async () => {
    const { world, job, worker, started, overlap } = await onPostgres(2)
    job('mail')
    const senders = [await worker({ via: 0, worker: false }), await worker({ via: 1 })]
    const sending = (index: number, time: string) => () =>
      senders[index].enqueue('mail', 'ann1', { userId: 'ann', idempotencyKey: 'once', runAt: at(time) })

    await overlap(enqueues, sending(0, '09:58'), sending(1, '09:59'))

    expect(started()).toEqual(['ann1'])
    expect(world.logs.filter(({ level }) => level >= 50).map(({ msg }) => msg)).toEqual([])
  })

  test('the first runs of a key, enqueued at the same moment, share its limit', async () => {
    const { job, worker, executing, endInTurn, starts, overlap } = await onPostgres(2)
    job('mail', { per: { concurrency: 1 } })
    const workers = [await worker({ via: 0 }), await worker({ via: 1 })]
    const sending = (index: number) => () => workers[index].enqueue('mail', `ann${index}`, { userId: 'ann' })

    await overlap(enqueues, sending(0), sending(1))

    expect(executing()).toEqual(['ann0'])
    await endInTurn()
    expect(starts.map(({ beside }) => beside.length)).toEqual([1, 1])
  })

  test('a run that is enqueued while its idle key is pruned is started', async () => {
    const { world, job, worker, enqueue, end, executing, overlap } = await onPostgres(2)
    // With a rate, an idle key keeps a note of its own.
    job('mail', { per: { concurrency: 1, rate: { limit: 10, every: '1s' } } })
    await worker({ via: 0 })
    const web = await worker({ via: 1, worker: false })
    await enqueue('mail', 'ann1')
    await end('ann1')
    const prunes = ({ action, rows }: Write) => action === 'remove notes' && rows.some(({ id }) => /^key:/.test(id))

    await overlap(
      prunes,
      () => world.skipTo(at('10:05')),
      () => web.enqueue('mail', 'ann2', { userId: 'ann' }),
    )

    expect(executing()).toEqual(['ann2'])
  })
})

test('four Hearts share 20 limited jobs without a query for each job, and without repeating work', {
  tags: 'full',
}, async () => {
  async function costOfBacklog(hearts: number) {
    const { store, job, worker, enqueue, executing, end, starts } = await onPostgres(hearts)
    const names = times(20, (index) => job(`job ${index}`, { concurrency: 2 }).name)
    for (let index = 0; index < 4; index++) await worker({ via: index % hearts, concurrency: 5 })
    await Promise.all(names.map((name) => enqueue(name, runsOf(`${name}-`, 4))))
    const cost = await store.costOf(async () => {
      while (executing().length) await end(...executing())
    })
    expect(starts).toHaveLength(80)
    return cost
  }
  const [one, four] = [await costOfBacklog(1), await costOfBacklog(4)]

  // Each query is a round trip, during which a turn holds locks that the other Hearts may need.
  for (const { queries, transactions } of [one, four]) expect(queries / transactions).toBeLessThan(20)
  expect(four.rows).toBeLessThan(2 * one.rows)
})
