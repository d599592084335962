import { describe, expect, onTestFinished, test } from 'vitest'
import { ROWS_PER_BATCH } from '../../../heart/maintenance/clearing-batch.ts'
import { defineJob } from '../../../index.ts'
import { testHeart } from '../../../testing.ts'
import { lost } from '../../support/process-wiring.ts'
import { all, outcomeOf, refusal, times } from '../../support/scene.ts'
import { everywhere } from '../../support/world.ts'
import { clearingScene, MANY } from './clearing-scene.ts'

const embedded = { bus: 'embedded', store: 'memory' } as const
const RUNS = 3 * ROWS_PER_BATCH + 10

/** Records the index in `world.events` at which each of a Heart's transactions starts. Gives the events of each. */
function eventsByTurn(world, { wiring }) {
  const starts = []
  wiring.aroundCommit = (commit) => commit().finally(() => starts.push(world.events.length))
  return () => starts.map((start, index) => world.events.slice(start, starts[index + 1]))
}

const mostCancelled = (turns) => Math.max(...turns.map((events) => events.filter(isCancelled).length))
const isCancelled = ({ type }) => type === 'JobCancelled'

describe.each(everywhere)('a large clearing on $bus and $store', (setting) => {
  test('is done in bounded turns, with other work in between, and gives exact counts', async () => {
    const { world, heart, job, start, operator, addRuns, addHeartbeats } = await clearingScene(setting)
    const work = job('work')
    const worker = await start()
    await Promise.all([addRuns('ann', RUNS), addHeartbeats('ann'), addRuns('bob', 3)])
    const turns = eventsByTurn(world, heart)
    let isFirst = true
    operator.wiring.intercept = async (_subject, body, send) => {
      if (body.includes('continueClearing') && isFirst) {
        isFirst = false
        await worker.enqueue(work, undefined, { userId: 'bob' })
      }
      return send()
    }

    expect(await operator.removeUser('ann')).toStrictEqual({ heartbeats: MANY, runs: RUNS })

    expect(mostCancelled(turns())).toBeLessThanOrEqual(ROWS_PER_BATCH)
    const types = world.events.map(({ type }) => type)
    expect(types.indexOf('JobStarted')).toBeGreaterThan(types.indexOf('CancelHeartbeat'))
    expect(types.indexOf('JobStarted')).toBeLessThan(types.lastIndexOf('JobCancelled'))
    await world.settle()
    const status = await operator.service.client.call('admin.status', {})
    expect(status).toMatchObject({ heartbeats: { active: 0 }, runs: { pending: 3 } })
  })

  test('is finished by another Heart after its own Heart and its caller have crashed', async () => {
    const { world, heart, operator, addRuns } = await clearingScene(setting)
    await addRuns('ann', RUNS)
    heart.wiring.aroundCommit = (commit, mode) =>
      commit().finally(() => mode === 'exclusive' && [heart, operator].map(({ wiring }) => wiring.crash()))
    void operator.removeUser('ann')
    await world.settle()

    await world.heart()
    const { client } = (await world.dispatcher()).service
    expect((await client.call('admin.status', {})).runs.pending).toBe(RUNS - ROWS_PER_BATCH)
    await world.advance('2s')

    expect((await client.call('admin.status', {})).runs.pending).toBe(0)
  })

  test('counts exactly while two Hearts fire and lease what it covers, and replies are lost', async () => {
    const { world, job, start, calls, operator } = await clearingScene(setting)
    await world.heart()
    const work = job('work')
    await Promise.all([start({ concurrency: 20 }), start({ concurrency: 20 })])
    await Promise.all([
      ...times(RUNS, () => operator.enqueue(work, undefined, { userId: 'ann', after: 500 })),
      ...times(MANY, (index) => operator.scheduleHeartbeat({ id: `${index}`, job: work, after: 900 }, 'ann')),
    ])
    let requests = 0
    operator.wiring.intercept = (_subject, _body, send) => (++requests === 1 ? send().then(lost) : send())

    expect(await world.finish(operator.removeUser('ann'))).toEqual({ heartbeats: MANY, runs: RUNS })

    await world.settle()
    expect(calls).toEqual([])
    expect(world.eventsOf('JobCancelled')).toHaveLength(RUNS)
  })

  test('is one transaction for a dispatcher that knows only one reply', async () => {
    const { client, addRuns } = await clearingScene(setting)
    await addRuns('ann', 2 * MANY)
    expect(await client.call('admin.removeUser', { id: 'ann' })).toStrictEqual({ heartbeats: 0, runs: 2 * MANY })
  })
})

test("a backlog of cleared runs takes no more of a turn than the workers' slots, and others' runs start", async () => {
  const { world, heart, job, start, calls, operator, beginRemoving } = await clearingScene(embedded)
  const work = job('work')
  await start({ concurrency: 1 })
  await Promise.all(times(RUNS, () => operator.enqueue(work, undefined, { userId: 'ann', after: 100 })))
  await operator.enqueue(work, undefined, { userId: 'bob', after: 100 })
  const finish = await beginRemoving('ann')
  await world.settle()
  const turns = eventsByTurn(world, heart)

  await world.advance(150)

  expect(calls).toMatchObject([{ userId: 'bob' }])
  expect(mostCancelled(turns())).toBe(1)
  expect(await finish()).toEqual({ heartbeats: 0, runs: RUNS })
})

test('many clearings at once share no turn beyond two batches, and each gets its own counts', async () => {
  const { world, heart, operator, addRuns } = await clearingScene(embedded)
  const sizes = [RUNS, 200, 200, 200, MANY, MANY, 1]
  await Promise.all(sizes.map((size, user) => addRuns(`${user}`, size)))
  const turns = eventsByTurn(world, heart)

  const results = await Promise.all(sizes.map((_size, user) => operator.removeUser(`${user}`)))

  expect(results.map(({ runs }) => runs)).toEqual(sizes)
  expect(mostCancelled(turns())).toBeLessThan(2 * ROWS_PER_BATCH)
})

test('with a hundred clearings unfinished, the next is done in one turn', async () => {
  const { operator, client, addRuns, beginRemoving } = await clearingScene(embedded)
  await addRuns('ann')
  for (let count = 0; count < 100; count++) await beginRemoving('ann')
  await operator.enqueue('filler', undefined, { userId: 'ann' })

  expect(await client.call('admin.removeUser', { id: 'ann', inBatches: true })).toEqual({ heartbeats: 0, runs: 1 })
})

test('a clearing ends although its user adds work faster than its batches go', async () => {
  const { client, addRuns } = await clearingScene(embedded)
  await addRuns('ann')
  const { unfinished: id } = await client.call('admin.removeUser', { id: 'ann', inBatches: true })
  await addRuns('ann')

  expect(await client.call('admin.continueClearing', { id })).toEqual({ heartbeats: 0, runs: MANY })
})

test('scans carry on after the clock has stepped back, and the counts are kept for a day', async () => {
  const { world, addRuns, beginRemoving } = await clearingScene(embedded)
  await addRuns('ann')
  const finish = await beginRemoving('ann')

  await world.skipTo('09:00')

  expect(world.eventsOf('JobCancelled')).toHaveLength(MANY)
  expect(await finish()).toEqual({ heartbeats: 0, runs: MANY })
  await world.skipTo('2027-01-05T09:01Z')
  expect(await outcomeOf(finish())).toEqual(refusal('NOT_FOUND', 'There is no clearing'))
})

test('a caller that loses its Heart halfway is told that the removal has taken effect', async () => {
  const { world, operator, addRuns } = await clearingScene(embedded)
  await addRuns('ann')
  operator.wiring.intercept = (_subject, body, send) => (body.includes('continueClearing') ? lost() : send())

  const outcome = await world.finish(outcomeOf(operator.removeUser('ann')))

  expect(outcome).toEqual(refusal('HEART_UNAVAILABLE', 'has taken effect'))
  expect(world.eventsOf('JobCancelled')).toHaveLength(MANY)
})

test('in the test kit, a run cancels its own large workflow, and the clock need not move', async () => {
  let result: unknown
  const leaf = defineJob({ name: 'leaf', run() {} })
  const root = defineJob({
    name: 'root',
    orchestrator: true,
    async run({ enqueue, workflowId }) {
      await Promise.all(times(RUNS, () => enqueue(leaf)))
      result = await dispatcher.cancelWorkflow(workflowId)
    },
  })
  const { dispatcher, runJobs, stop } = await testHeart({ jobs: [root, leaf], now: '2027-01-04T10:00:00Z' })
  onTestFinished(stop)
  await dispatcher.enqueue(root)
  await runJobs()

  expect(result).toEqual({ heartbeats: 0, runs: RUNS })
  expect(await all(dispatcher.listRuns({ state: 'cancelled' }))).toHaveLength(RUNS)
})
