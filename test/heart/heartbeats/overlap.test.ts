import { describe, expect, test } from 'vitest'
import { all, createScene } from '../../support/policy-scene.ts'
import { at, everywhere } from '../../support/world.ts'

describe.each(everywhere)('on $bus and $store', (setting) => {
  async function everyMinuteFor90Seconds(policies) {
    const scene = await createScene(setting, { now: '15:29' })
    const dispatcher = await scene.world.dispatcher({ jobs: [scene.job('slow', { holds: true })] })
    const spec = { id: 'slow', job: 'slow', runAt: at('15:30'), recurrence: { every: '60s' }, ...policies }
    await dispatcher.scheduleHeartbeat(spec, 'ann')
    await scene.visit('15:30', '15:31', '15:31:30')
    await scene.release()
    await scene.visit('15:32')
    return scene
  }

  test("`overlap: 'wait'` starts each run when the one before it ends", async () => {
    const { visit, release, started, decisions } = await everyMinuteFor90Seconds({ overlap: 'wait' })
    await visit('15:33')
    await release()
    expect(started.map((run) => run.at)).toEqual(['15:30', '15:31:30', '15:33'])
    expect(decisions('slow')).toEqual(['fired 15:30', 'fired 15:31', 'fired 15:33 and 1 before'])
  })

  test.each([
    [{ overlap: 'skip' }, ['15:30', '15:32'], ['fired 15:30', 'overlap 15:31', 'fired 15:32']],
    [{ overlap: 'allow' }, ['15:30', '15:31', '15:32'], ['fired 15:30', 'fired 15:31', 'fired 15:32']],
    [{ missed: 'all' }, ['15:30', '15:31:30'], ['fired 15:30', 'fired 15:31']],
    [{ overlap: 'wait', maxLateness: '10s' }, ['15:30', '15:32'], ['fired 15:30', 'late 15:31', 'fired 15:32']],
  ])('with %j, runs start at %j', async (policies, starts, told) => {
    const { started, decisions } = await everyMinuteFor90Seconds(policies)
    expect(started.map((run) => run.at)).toEqual(starts)
    expect(decisions('slow')).toEqual(told)
  })

  test("a heartbeat that waits goes on after a restart, a publish and its run's failure", async () => {
    const { world, job, visit, downUntil, release, decisions } = await createScene(setting)
    const slow = job('slow', { holds: true, run: () => Promise.reject(new Error('no')) })
    const dispatcher = await world.dispatcher({ jobs: [slow] })
    const spec = { id: 'slow', job: slow, recurrence: { every: '1m' }, overlap: 'wait' }
    await dispatcher.scheduleHeartbeat(spec, 'ann')
    await visit('10:01', '10:02')

    await downUntil('10:02:10')
    await dispatcher.scheduleHeartbeat(spec, 'ann')
    await world.settle()
    expect(decisions('slow')).toEqual(['fired 10:01'])
    await release()

    expect(decisions('slow')).toEqual(['fired 10:01', 'fired 10:02'])
  })

  test("a job's `concurrency` holds across workers, and its waiting runs hold up no others", async () => {
    const { world, job, release, started } = await createScene(setting)
    const jobs = [job('limited', { holds: true, concurrency: 2 }), job('free')]
    const dispatcher = await world.dispatcher({ jobs, concurrency: 3 })
    await world.dispatcher({ jobs, concurrency: 3 })
    const inputs = () => started.map(({ input }) => input)

    for (const input of [1, 2, 3, 4, 5, 6, 7, 8]) await dispatcher.enqueue('limited', input)
    await dispatcher.enqueue('free', 'free')
    await world.settle()
    expect(inputs()).toEqual([1, 2, 'free'])

    await release()
    expect(inputs()).toEqual([1, 2, 'free', 3])
    expect(await all(dispatcher.listRuns({ state: 'pending' }))).toMatchObject(Array(5).fill({ attempts: 0 }))
  })

  test('runs of one conversation take turns, whatever their job, and hold up no others', async () => {
    const { world, job, release, started } = await createScene(setting)
    const jobs = ['ask', 'answer'].map((name) => job(name, { holds: true, conversational: true }))
    const dispatcher = await world.dispatcher({ jobs, concurrency: 2 })
    const inputs = () => started.map(({ input }) => input)

    await dispatcher.enqueue('ask', 'a1', { conversationId: 'a' })
    await dispatcher.enqueue('answer', 'a2', { conversationId: 'a' })
    await dispatcher.scheduleHeartbeat({ id: 'h', job: 'ask', input: 'a3', conversationId: 'a', after: 0 }, 'ann')
    await dispatcher.enqueue('ask', 'b1', { conversationId: 'b' })
    await world.settle()
    expect(inputs()).toEqual(['a1', 'b1'])

    await release()
    await release()
    expect(inputs()).toEqual(['a1', 'b1', 'a2'])
    await release()
    expect(inputs()).toEqual(['a1', 'b1', 'a2', 'a3'])
  })

  test("a conversation's long queue does not keep the very first poll from another job", async () => {
    const { world, job, started } = await createScene(setting)
    const jobs = [job('ask', { holds: true, conversational: true }), job('mail')]
    const web = await world.dispatcher({ jobs, worker: false })
    await Promise.all(Array.from({ length: 20 }, () => web.enqueue('ask', 'a', { conversationId: 'a' })))
    await web.enqueue('mail', 'mail')
    const worker = world.idleDispatcher({ jobs, concurrency: 2 })
    const granted = []
    worker.wiring.intercept = async (subject, _body, send) => {
      const reply = await send()
      if (subject.endsWith('work.lease')) granted.push(JSON.parse(reply).runs.map(({ input }) => input))
      return reply
    }
    await world.finish(worker.start())
    await world.settle()

    expect(granted[0]).toEqual(['a', 'mail'])
    expect(started).toHaveLength(2)
  })

  test("a run that waits for its job's `concurrency` lets a later one of its conversation go first", async () => {
    const { world, job, release, started } = await createScene(setting)
    const traits = { holds: true, conversational: true }
    const dispatcher = await world.dispatcher({
      jobs: [job('ask', traits), job('limited', { ...traits, concurrency: 1 })],
    })
    const enqueue = (name, input) =>
      dispatcher.enqueue(name, input, { conversationId: input[0] }).then(() => world.settle())
    await enqueue('ask', 'a1')
    await enqueue('limited', 'a2')
    await enqueue('ask', 'a3')
    await enqueue('limited', 'b1')

    await release()

    expect(started.map(({ input }) => input)).toEqual(['a1', 'b1', 'a3'])
  })

  test("a dead worker's run keeps its place in the limit and the conversation only until its lease expires", async () => {
    const { world, job, release, started } = await createScene(setting)
    const jobs = [job('talk', { holds: true, conversational: true, concurrency: 1 })]
    const doomed = await world.dispatcher({ jobs, lease: '2s', concurrency: 1 })
    for (const input of [1, 2]) await doomed.enqueue('talk', input, { conversationId: 'a' })
    await world.settle()
    doomed.wiring.crash()
    await release()

    await world.dispatcher({ jobs })
    await world.advance('1s')
    expect(started).toHaveLength(1)
    await world.advance('2s')
    await release()

    expect(started.map(({ input }) => input)).toEqual([1, 1, 2])
  })

  test('a run that waits for a retry, or is cancelled while it waits its turn, does not block its conversation', async () => {
    const { world, job, release, started } = await createScene(setting)
    const talk = job('talk', { holds: true, conversational: true, run: () => Promise.reject(new Error('no')) })
    const dispatcher = await world.dispatcher({ jobs: [talk] })
    for (const userId of ['ann', 'bob', 'cat']) await dispatcher.enqueue(talk, userId, { conversationId: 'a', userId })
    await world.settle()

    await dispatcher.removeUser('bob')
    await release()

    expect(started.map(({ input }) => input)).toEqual(['ann', 'cat'])
  })
})
