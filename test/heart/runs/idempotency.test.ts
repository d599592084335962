import Database from 'better-sqlite3'
import { describe, expect, test } from 'vitest'
import { all, scene } from '../../support/scene.ts'
import { everywhere } from '../../support/world.ts'

const key = { idempotencyKey: 'invoice-1', userId: 'ann' }
/** The id that release 0.1.0 gave a run of the job `bill` with that key and user, whatever its scope. */
const PLAIN_ID = '9a1490442f514f58628eb27642b28fd9'

describe.each(everywhere)('one key in several scopes, $bus on $store', (setting) => {
  test('stands for one run in each, however the scope is given', async () => {
    const { world, job, start } = await scene(setting)
    const database = new Database(':memory:')
    const bill = job('bill', { scope: (input) => input ?? {} })
    const dispatcher = await start({ database })
    const inTransaction = (scope) =>
      database.transaction(() => bill.enqueue(undefined, { ...key, scope, tx: database }))()
    const scopes = [{ tenant: 'A', room: '1' }, { tenant: 'B' }, { tenant: 'A' }, {}]
    const ids = [inTransaction(scopes[0])]
    await world.advance('1s')
    for (const scope of scopes.slice(1)) ids.push(await bill.enqueue(undefined, { ...key, scope }))
    expect(await bill.enqueue({ room: '1', tenant: 'A' }, key)).toBe(ids[0])
    expect(scopes.map(inTransaction)).toEqual(ids)
    await world.advance('1s')
    expect(await all(dispatcher.listRuns())).toMatchObject(scopes.map((scope, index) => ({ id: ids[index], scope })))
  })

  test('still matches a run that release 0.1.0 stored, in its own scope alone', async () => {
    const { job, start } = await scene(setting)
    const bill = job('bill')
    const dispatcher = await start()
    const asReleased = async (scope) =>
      (await dispatcher.service.client.call('admin.enqueue', { ...key, id: PLAIN_ID, job: 'bill', scope })).jobId
    expect(await asReleased({ tenant: 'A' })).toBe(PLAIN_ID)
    expect(await bill.enqueue(undefined, { ...key, scope: { tenant: 'A' } })).toBe(PLAIN_ID)
    const other = await asReleased({ tenant: 'B' })
    expect(await bill.enqueue(undefined, { ...key, scope: { tenant: 'B' } })).toBe(other)
    const unscoped = await bill.enqueue(undefined, key)
    expect(await bill.enqueue(undefined, key)).toBe(unscoped)
    expect((await all(dispatcher.listRuns())).map(({ id }) => id)).toEqual([PLAIN_ID, other, unscoped])
  })

  test("a retried parent's child for one scope does not stand in for its child for another", async () => {
    const { world, job, start } = await scene(setting)
    const child = job('child')
    const parent = job('parent', {
      orchestrator: true,
      retry: { attempts: 3, backoff: '1s' },
      async run({ attempt, enqueue }) {
        await enqueue(child, 'same input', { scope: { tenant: attempt === 1 ? 'A' : 'B' } })
        throw new Error('again')
      },
    })
    const dispatcher = await start()
    await parent.enqueue()
    await world.advance('4s')
    expect((await all(dispatcher.listRuns({ job: 'child' }))).map(({ scope }) => scope.tenant)).toEqual(['A', 'B'])
  })
})

test('two Hearts that get one key at once, from senders that expect different ids, make one run', {
  tags: 'full',
}, async () => {
  const { world, job, start } = await scene({ bus: 'embedded', store: 'postgres' })
  const bill = job('bill')
  const dispatcher = await start({ worker: false })
  const otherBus = (await world.heart()).service.localBus()
  for (let invoice = 0; invoice < 20; invoice++) {
    const options = { ...key, idempotencyKey: `invoice-${invoice}`, scope: { tenant: 'A' } }
    const withoutId = otherBus.request('heart.v1.admin.enqueue', JSON.stringify({ ...options, job: 'bill' }), 60_000)
    const [id, reply] = await Promise.all([bill.enqueue(undefined, options), withoutId])
    expect(JSON.parse(reply).jobId).toBe(id)
  }
  expect(await all(dispatcher.listRuns())).toHaveLength(20)
})
