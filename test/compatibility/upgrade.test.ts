import { describe, expect, test } from 'vitest'
import { MAX_BATCH } from '../../events/contract/limits.ts'
import { type HeartbeatStore, HeartError } from '../../index.ts'
import { inMemory, tenantsIn, userOf } from '../heart/queues/tenants.ts'
import { onlyInFullSuite } from '../support/quick-suite.ts'
import { times } from '../support/scene.ts'
import { World } from '../support/world.ts'
import { type Line, labelOf, recordedRows, storeOfRelease } from './old-backlog.ts'

const recorded = recordedRows()
const rowOf = (label: string) => recorded.find((line) => labelOf(line) === label).row
const RUNNING = ['ann1', 'ann2', 'cy1', 'di1']

const newWorld = () => World.create(inMemory, { now: '10:00:01' })

/** Today's Heart on a store of the release, with the same jobs. The release's worker is still alive. */
async function upgraded(world: World, store: HeartbeatStore) {
  const made = await tenantsIn(world, { store })
  made.job('sync', { concurrency: 2 })
  made.job('mail')
  for (const name of ['ask', 'answer']) made.job(name, { conversational: true })
  return {
    ...made,
    /** Reports, as the release's worker, that a run has completed. */
    async completeOld(label: string): Promise<void> {
      const { id, progress } = rowOf(label)
      const run = { id, lease: JSON.parse(progress).lease.token }
      await made.operator.service.client.call('work.settle', { run, outcome: 'completed' })
      await world.settle()
    },
    /** For each job, how many runs are running, and how many are due. */
    async counts() {
      const { jobs } = await made.operator.service.client.call('admin.status', {})
      const due = ({ backlog, inConversations = 0 }) => backlog + inConversations
      return Object.fromEntries(jobs.map((job) => [job.name, [job.running ?? 0, due(job)]]))
    },
  }
}

async function expectToCarryOn(made: Awaited<ReturnType<typeof upgraded>>): Promise<void> {
  const { worker, completeOld, counts, executing, endInTurn, started } = made
  expect(await counts()).toEqual({ sync: [2, 3], mail: [1, 2], ask: [1, 7], answer: [0, 3] })

  await worker()
  expect(executing()).toEqual(['cy3', 'cy4', 'eve2', 'flo1'])
  await completeOld('ann1')
  expect(executing()).toEqual(['bob1', 'cy3', 'cy4', 'eve2', 'flo1'])
  for (const label of RUNNING.slice(1)) await completeOld(label)
  await endInTurn()

  const startsOf = (user: string) => started().filter((label) => userOf(label) === user)
  expect(['ann', 'di', 'eve', 'flo'].map(startsOf)).toEqual([
    ['ann3', 'ann4'],
    ['di2', 'di3', 'di4'],
    ['eve2', 'eve3', 'eve4', 'eve5', 'eve6'],
    ['flo1', 'flo2'],
  ])
  expect(await counts()).toEqual({ sync: [0, 0], mail: [0, 0], ask: [0, 0], answer: [0, 0] })
}

/** The recorded rows behind so many runs for later that the first batch of pending runs ends just before this one. */
function withBatchEndingBefore(label: string): Line[] {
  const earlier = recorded.filter(({ row }) => row.state === 'pending').findIndex((line) => labelOf(line) === label)
  const copy = (index: number) => ({ table: 'runs', row: { ...rowOf('cy2'), id: `later ${index}` } })
  return [...times(MAX_BATCH - earlier, copy), ...recorded]
}

/** The store as a Heart has it that dies just before it would commit. */
function dyingBeforeCommit(store: HeartbeatStore): HeartbeatStore {
  const die = (): never => {
    throw new HeartError('STORE_FAILED', 'Killed.')
  }
  return {
    durable: true,
    open: (host) => store.open(host),
    close: () => store.close(),
    transact: (mode, work) =>
      store.transact(mode, (transaction) => {
        const result = work(transaction)
        return mode === 'read' ? result : result instanceof Promise ? result.then(die) : die()
      }),
  }
}

async function interrupted(kind: string, label: string) {
  const [world, store] = [await newWorld(), await storeOfRelease[kind](withBatchEndingBefore(label))]
  await expect(world.heart({ store: dyingBeforeCommit(store) })).rejects.toThrow('Killed.')
  return upgraded(world, store)
}

describe.each(['sqlite', ...onlyInFullSuite('postgres'), 'custom'])('a busy %s store of release 0.1', (kind) => {
  test('carries on with exact counts, and keeps the order of its conversations', async () => {
    await expectToCarryOn(await upgraded(await newWorld(), await storeOfRelease[kind](recorded)))
  })

  test('does so too if the first Heart is killed while it puts the runs into its queues', async () => {
    await expectToCarryOn(await interrupted(kind, 'di4'))
  })
})

describe('a busy store of release 0.1', () => {
  const open = async (lines = recorded) => upgraded(await newWorld(), await storeOfRelease.custom(lines))

  test.each(['di2', 'eve3'])('carries on in order if a batch ends before the run %s', async (label) => {
    await expectToCarryOn(await interrupted('custom', label))
  })

  test('keeps the order of a line whose first run comes in a later batch than that of another job', async () => {
    const { job, worker, endInTurn, started } = await interrupted('custom', 'eve4')
    await worker({ jobs: [job('answer', { conversational: true })] })
    await endInTurn()
    expect(started()).toEqual(['eve4', 'eve5'])
  })

  test.each([
    ['ann1', 'data'],
    ['ann1', 'progress'],
    ['ann3', 'progress'],
  ])('keeps exact counts though the run %s has damaged `%s`', async (label, column) => {
    const lines = recorded.map((line) =>
      labelOf(line) === label ? { ...line, row: { ...line.row, [column]: '{"cut' } } : line,
    )
    const { world, job, worker, operator, executing, endInTurn, counts } = await open(lines)
    await worker({ jobs: [job('sync', { concurrency: 2 })] })
    expect(executing()).toEqual([])

    await world.advance('2s')
    expect(executing()).toHaveLength(2)
    await endInTurn()

    expect(await operator.getRun(rowOf(label).id)).toMatchObject({ state: 'failed' })
    expect((await counts()).sync).toEqual([0, 0])
  })

  test("gives a dead worker's runs their places back, within their limits and ahead of newer runs", async () => {
    const { world, worker, enqueue, executing, endInTurn, starts } = await open()
    await worker()
    await enqueue('sync', 'ann5')
    await enqueue('ask', 'di5', { conversationId: 'chat' })
    await endInTurn()
    const before = starts.length

    await world.advance('2s')
    expect(executing()).toEqual(['ann1', 'bob1', 'cy1', 'di1'])
    await endInTurn()

    const labels = starts.slice(before).map(({ label }) => label)
    expect(['ann', 'di'].map((user) => labels.filter((label) => userOf(label) === user))).toEqual(
      ['ann', 'di'].map((user) => times(5, (index) => `${user}${index + 1}`)),
    )
  })

  test('counts the runs that are running against limits that come with the upgrade', async () => {
    const { world, job, worker, completeOld, executing, end } = await open()
    await worker({ jobs: [job('mail', { per: { concurrency: 2 } })] })
    expect(executing()).toEqual(['cy3'])
    await completeOld('cy1')
    expect(executing()).toEqual(['cy3', 'cy4'])
    await end('cy3', 'cy4')

    await world.skipTo('11:00:01')
    expect(executing()).toEqual(['cy2'])
  })
})
