import { testHeart } from 'heart-scheduler/testing'
import { expect, onTestFinished, test } from 'vitest'
import { lookUp, research } from '../../examples/research-agent.ts'
import { recordedLog } from './recording.ts'

async function researching(cost: number) {
  const heart = await testHeart({ jobs: [research, lookUp], now: '2027-01-04T10:00:00Z', logger: recordedLog().logger })
  onTestFinished(heart.stop)
  const id = await research.enqueue({ question: 'Tea?' }, { userId: 'ann', budget: { cost } })
  await heart.runJobs()
  const approve = async () => {
    await heart.dispatcher.send(id, 'approval', { by: 'bob' })
    await heart.runJobs()
  }
  return { ...heart, id, approve, run: () => heart.dispatcher.getRun(id) }
}

test('the agent plans, fans out, waits for approval and writes, within a budget of just its five calls', async () => {
  const { advance, approve, run } = await researching(50)
  await advance('2d')
  expect((await run()).waiting).toEqual([{ kind: 'message', name: 'approval', until: new Date('2027-01-07T10:00Z') }])

  await approve()

  const answer = 'My report draws on a note on prices, a note on reviews, a note on rivals.'
  expect(await run()).toMatchObject({ state: 'completed', attempts: 1, result: { answer } })
})

test('it gives up after three days without approval', async () => {
  const { advance, run } = await researching(50)

  await advance('3d')

  expect((await run()).result).toEqual({ answer: 'Nobody approved within three days.' })
})

test('it stops at its budget, and keeps what it has found', async () => {
  const { dispatcher, id, approve, run } = await researching(45)

  await approve()

  expect(await run()).toMatchObject({ state: 'failed', error: { code: 'BUDGET_EXHAUSTED' } })
  expect((await dispatcher.listSteps(id)).map(({ name }) => name)).toEqual([
    ...['plan', 'look up prices', 'look up reviews', 'look up rivals'],
    ...['ask for approval', 'approval'],
  ])
})
