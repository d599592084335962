import { describe, expect, test } from 'vitest'
import { pagesOf } from '../../../events/client/paging.ts'
import { PermanentError } from '../../../index.ts'
import { all, fail, tamper, times } from '../../support/scene.ts'
import { everywhere, type Setting } from '../../support/world.ts'
import { clearingScene, MANY } from './clearing-scene.ts'

const MUCH_LATER = '2027-03-01T00:00Z'

/** Ann's agent has failed for good. From its second execution on it runs `behaviour.retried`, and asks for more work. */
async function failedAgent(setting: Setting, before = async (_scene): Promise<unknown> => undefined) {
  const made = await clearingScene(setting)
  const { world, job, start, calls, operator } = made
  const outcomes = []
  const behaviour = { retried: (_context): unknown => undefined }
  const agent = job('agent', {
    orchestrator: true,
    retry: { attempts: 2, backoff: 100 },
    onFailure: job('alert'),
    async run(context) {
      if (calls.length === 1) throw new PermanentError('boom')
      await behaviour.retried(context)
      outcomes.push((await context.reschedule({ after: 500 })).outcome)
      await context.enqueue('filler')
    },
  })
  await start()
  await before(made)
  await operator.scheduleHeartbeat({ id: 'agent', job: agent, after: 0, pauseAfterFailures: 1 }, 'ann')
  await world.settle()
  const [{ id, workflowId }] = calls
  const jobsSince = () => calls.slice(2).map((call) => call.job)
  return { ...made, id, workflowId, outcomes, behaviour, jobsSince }
}

async function expectOneExecution({ world, operator, id, outcomes, jobsSince }) {
  await world.advance(800)
  expect(jobsSince()).toEqual(['agent'])
  expect(outcomes).toEqual(['dropped'])
  expect(await operator.getRun(id)).toMatchObject({ state: 'completed' })
  expect(await all(operator.listHeartbeats())).toEqual([])
}

const without = (field: string) => (json: string) =>
  JSON.stringify(JSON.parse(json), (key, value) => (key === field ? undefined : value))

/** Cancels the agent's workflow, and leaves the store as release 0.1 would have. */
async function cancelAsFirstRelease({ world, operator, id, workflowId }) {
  await operator.cancelWorkflow(workflowId)
  await tamper(world, 'runs', id, without('dismissed'), 'progress')
  await tamper(world, 'notes', `cleared:workflowId:${workflowId}`, without('marks'))
}

describe.each(everywhere)('a failed agent on $bus and $store', (setting) => {
  test.each([
    ['cancelWorkflow', 'retryRun', '10:01'],
    ['removeUser', 'retryRuns', '10:01'],
    ['cancelWorkflow', 'retryRuns', MUCH_LATER],
    ['removeUser', 'retryRun', MUCH_LATER],
  ])('after `%s` and `%s` at %s executes once, and what it asks for is dropped', async (clear, retry, time) => {
    const made = await failedAgent(setting)
    const { world, operator, id, workflowId } = made
    await operator[clear](clear === 'removeUser' ? 'ann' : workflowId)
    await world.skipTo(time)
    await operator[retry](retry === 'retryRun' ? id : { job: 'agent' })
    await expectOneExecution(made)
  })

  test('does the same if it is retried before the batches have come to it', async () => {
    const made = await failedAgent(setting, ({ addHeartbeats }) => addHeartbeats('ann'))
    await made.operator.pauseJob('agent')
    const finish = await made.beginRemoving('ann')
    await made.operator.retryRun(made.id)
    expect(await finish()).toEqual({ heartbeats: MANY, runs: 0 })
    await made.operator.resumeJob('agent')
    await expectOneExecution(made)
  })

  test('does the same if release 0.1 cancelled its workflow, long ago', async () => {
    const made = await failedAgent(setting)
    await cancelAsFirstRelease(made)
    await made.world.skipTo(MUCH_LATER)
    const pages = await all(pagesOf((cursor) => made.client.call('admin.export', { cursor })))
    const runs = pages.flatMap(({ lines }) => lines).filter(({ kind }) => kind === 'run')
    expect(runs).toMatchObject([{ record: { id: made.id, dismissed: true } }])
    await made.operator.retryRun(made.id)
    await expectOneExecution(made)
  })
})

describe('a retried run of a removed user', () => {
  const [setting] = everywhere

  test('gets its attempts, fails again without `onFailure`, and leaves the new work of the user alone', async () => {
    const { world, operator, id, behaviour, jobsSince } = await failedAgent(setting)
    await operator.removeUser('ann')
    await operator.scheduleHeartbeat({ id: 'agent', job: 'filler', after: '1h', pauseAfterFailures: 1 }, 'ann')
    const results = []
    behaviour.retried = async () => fail(results.push(await operator.removeUser('ann')))

    await operator.retryRun(id)
    await world.advance('1s')

    expect(jobsSince()).toEqual(['agent', 'agent'])
    expect(results).toEqual(times(2, () => ({ heartbeats: 0, runs: 0 })))
    expect(await operator.getRun(id)).toMatchObject({ state: 'failed', attempts: 2 })
    expect(await operator.getHeartbeat('agent')).toMatchObject({ job: 'filler', state: 'active' })
  })

  test.each([
    ['waits', 1],
    ['executes', 0],
  ])('is cancelled if the user is removed again while it %s', async (state, runs) => {
    const { world, operator, id, behaviour } = await failedAgent(setting)
    await operator.removeUser('ann')
    behaviour.retried = () => world.sleep(100).then(fail)
    if (state === 'waits') await operator.pauseJob('agent')
    await operator.retryRun(id)
    await world.settle()

    expect(await operator.removeUser('ann')).toEqual({ heartbeats: 0, runs })
    await world.advance('1s')
    expect(await operator.getRun(id)).toMatchObject({ state: 'cancelled' })
  })

  test('is an ordinary run if it was created after the removal', async () => {
    const { world, operator, id, outcomes } = await failedAgent(setting, async ({ addRuns, operator }) => {
      await addRuns('ann', 1)
      await operator.removeUser('ann')
    })
    await operator.retryRun(id)
    await world.settle()
    expect(outcomes).toEqual(['scheduled'])
  })
})

test("release 0.1's note of a cancel goes once no run that it covers is kept", async () => {
  const made = await failedAgent(everywhere[0])
  const { world, operator, id } = made
  const notes = () =>
    world.store.transact('read', (transaction) =>
      transaction.count({ table: 'notes', order: { column: 'id', from: 'cleared:', to: 'cleared;' } }),
    )
  await cancelAsFirstRelease(made)
  await world.skipTo(MUCH_LATER)
  expect(await notes()).toBe(1)

  await operator.discardRun(id)
  await world.skipTo('2027-04-01T00:00Z')
  expect(await notes()).toBe(0)
})

test('`retryRun` starts a run that failed while it waited for `admit` or for a `RetryAfter`', async () => {
  const { world, operator, id, jobsSince } = await failedAgent(everywhere[0])
  const waits = { unadmitted: true, heldUntil: world.clock.now() + 60_000, silences: 3, postponed: true }
  await tamper(world, 'runs', id, (json) => JSON.stringify({ ...JSON.parse(json), ...waits }), 'progress')

  await operator.retryRun(id)
  await world.settle()

  expect(jobsSince()).toEqual(['agent', 'filler'])
})
