import { describe, expect, test } from 'vitest'
import { pagesOf } from '../../../events/client/paging.ts'
import { sizeOf } from '../../../store/row-size.ts'
import { gate } from '../../support/gate.ts'
import { all, scene, times } from '../../support/scene.ts'
import { World } from '../../support/world.ts'

const MIB = 1024 * 1024
const COUNT = 100
const input = 'x'.repeat(250 * 1024)
const ids = times(COUNT, (index) => `large ${index}`)

/** Wraps a store, and measures the most bytes that one read gives, and that one transaction reads and writes. */
function measured(store) {
  const most = { read: 0, transaction: 0 }
  const total = (rows) => rows.reduce((sum, row) => sum + sizeOf(row), 0)
  const transact = (mode, work) =>
    store.transact(mode, (transaction) => {
      let bytes = 0
      const note = (rows) => {
        bytes += total(rows)
        most.read = Math.max(most.read, total(rows))
        most.transaction = Math.max(most.transaction, bytes)
        return rows
      }
      const find = (query) => {
        const rows = transaction.find(query)
        return rows instanceof Promise ? rows.then(note) : note(rows)
      }
      return work(new Proxy(transaction, { get: (target, key) => (key === 'find' ? find : target[key].bind(target)) }))
    })
  return { most, store: { durable: true, open: (host) => store.open(host), close: () => store.close(), transact } }
}

describe.each(['sqlite', 'postgres'])('25 MiB of large records on %s', { tags: 'full' }, (kind) => {
  async function filled(options = {}) {
    const setting = { bus: 'embedded', store: kind }
    const { most, store } = measured((await World.create(setting)).store)
    const made = await scene({ ...setting, store: 'memory' }, { store, ...options })
    const work = made.job('work')
    const web = await made.start({ worker: false })
    for (const id of ids) await web.scheduleHeartbeat({ id, job: work, input, after: '1s' }, 'ann')
    return { ...made, most, web }
  }

  test.each([
    ['without', {}],
    ['with', { admit: () => true }],
  ])('are fired, run and pruned a few at a time, %s admit', async (_admit, options) => {
    const { world, start, calls, most, web } = await filled({ retention: { runs: '1m', events: '1m' }, ...options })
    await world.advance('2s')
    await start({ concurrency: 1000 })
    await world.advance('1s')
    expect(calls.map(({ heartbeatId }) => heartbeatId).sort()).toEqual(ids.toSorted())
    await world.skipTo('11:00')
    expect(await all(web.listRuns())).toEqual([])
    expect(most.read).toBeLessThan(5 * MIB)
    expect(most.transaction).toBeLessThan(18 * MIB)
  })

  test('are listed, exported, explained and cancelled a few at a time', async () => {
    const { most, web } = await filled({ limits: { heartbeatsPerUser: COUNT + 1 } })
    const { client } = web.service
    for (const _ of ids) await web.scheduleHeartbeat({ id: 'busy', job: 'work', input, after: '1h' }, 'ann')
    expect((await web.explain('busy')).history).toHaveLength(2 * COUNT)
    expect(await all(web.listHeartbeats())).toHaveLength(COUNT + 1)
    await client.call('admin.upcoming', { limit: 1000 })
    await client.call('log.read', { after: 0 })
    await all(pagesOf((cursor) => client.call('admin.export', { cursor })))
    const outcomes = await Promise.all(ids.map((id) => web.cancelHeartbeat(id)))
    expect(outcomes).toEqual(times(COUNT, () => ({ outcome: 'cancelled' })))
    expect(most.read).toBeLessThan(5 * MIB)
    expect(most.transaction).toBeLessThan(18 * MIB)
  })

  test('are all removed with their user, a page at a time', async () => {
    const { most, web } = await filled()
    for (const _ of ids) await web.enqueue('work', input, { userId: 'ann' })
    expect(await web.removeUser('ann')).toEqual({ heartbeats: COUNT, runs: COUNT })
    expect(await all(web.listHeartbeats())).toEqual([])
    expect(await all(web.listRuns({ state: 'cancelled' }))).toHaveLength(COUNT)
    expect(most.read).toBeLessThan(5 * MIB)
  })
})

test('a clearing that is done in one turn removes more records than the turn can hold', async () => {
  const { job, start } = await scene({ bus: 'embedded', store: 'memory' })
  const work = job('work')
  const web = await start({ worker: false })
  for (const id of ids.slice(0, 40)) {
    await web.scheduleHeartbeat({ id, job: work, input, after: '1h' }, 'ann')
    await web.enqueue(work, input, { userId: 'ann' })
  }

  expect(await web.service.client.call('admin.removeUser', { id: 'ann' })).toEqual({ heartbeats: 40, runs: 40 })
  expect(await all(web.listHeartbeats())).toEqual([])
})

test('a waiting worker gets a new run at once, though its poll did not fit into the same turn', async () => {
  const { world, job, start, calls } = await scene({ bus: 'embedded', store: 'memory' })
  const large = job('large', { run: ({ signal }) => world.sleep('1m', signal) })
  const busy = await start({ jobs: [large], concurrency: 40, app: 'busy' })
  for (let run = 0; run < 40; run++) await busy.enqueue(large, input)
  await world.advance(300)
  await start({ jobs: [job('small')] })
  const web = await world.dispatcher()
  const renewal = gate()
  busy.wiring.intercept = (subject, _body, send) => (subject.endsWith('.renew') ? renewal.opened.then(send) : send())
  await world.advanceTo('10:00:10.100')
  web.wiring.intercept = (_subject, _body, send) => {
    const reply = send()
    renewal.open()
    return reply
  }
  await web.enqueue('small')
  await world.settle()
  expect(calls.at(-1)).toMatchObject({ job: 'small' })
})
