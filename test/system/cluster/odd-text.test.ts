import { describe, expect, onTestFinished, test } from 'vitest'
import { defineJob, PermanentError } from '../../../index.ts'
import { testHeart } from '../../../testing.ts'
import { drivers, silent } from '../../jobs/outbox/application.ts'
import { all, codeOf, createScene } from '../../support/policy-scene.ts'
import { Recorder } from '../../support/recorder.ts'
import { everywhere } from '../../support/world.ts'

const ODD = ['nul \0 inside', 'high \ud83d alone', 'low \ude00 alone']
const TEXT = `${ODD.join(', ')}, a pair 😀, and a written \\u0000`

describe.each(everywhere)('on $bus and $store', (setting) => {
  test('a NUL or a lone surrogate is refused in every kind of id, and a whole pair is not', async () => {
    const { world, job } = await createScene(setting)
    const dispatcher = await world.dispatcher({ jobs: [job('talk', { conversational: true })] })
    const spec = { id: 'a', job: 'talk', after: '1h' }

    for (const odd of ODD) {
      const calls = [
        dispatcher.scheduleHeartbeat({ ...spec, id: odd }, 'ann'),
        dispatcher.scheduleHeartbeat({ ...spec, job: odd }, 'ann'),
        dispatcher.scheduleHeartbeat(spec, odd),
        ...['userId', 'conversationId', 'idempotencyKey'].map((key) => dispatcher.enqueue('talk', 1, { [key]: odd })),
        ...['cancelHeartbeat', 'getHeartbeat', 'getRun', 'explain', 'removeUser'].map((name) => dispatcher[name](odd)),
        all(dispatcher.listRuns({ userId: odd })),
        new Recorder().attach(dispatcher, { durable: odd }),
      ]
      expect(await Promise.all(calls.map(codeOf))).toEqual(calls.map(() => 'VALIDATION_FAILED'))
    }
    expect(world.events).toEqual([])

    await dispatcher.scheduleHeartbeat({ ...spec, id: '😀' }, '😀')
    expect(await all(dispatcher.listHeartbeats({ userId: '😀' }))).toMatchObject([{ id: '😀' }])
  })

  test('they are kept whole in an input, a scope and an error message', async () => {
    const { world, job, started } = await createScene(setting)
    const fail = job('fail', { run: () => Promise.reject(new PermanentError(TEXT)) })
    const dispatcher = await world.dispatcher({ jobs: [fail] })
    const [input, scope] = [{ [TEXT]: [TEXT] }, { [TEXT]: TEXT }]

    const spec = { id: 'a', job: fail, input, after: 0, recurrence: { every: '1h' } }
    await dispatcher.scheduleHeartbeat(spec, 'ann', { scope })
    await world.settle()

    const error = { message: TEXT }
    expect(started).toMatchObject([{ input }])
    expect(await all(dispatcher.listRuns())).toMatchObject([{ input, scope, error }])
    expect(await dispatcher.explain('a', { limit: 1 })).toMatchObject({
      heartbeat: { input, scope },
      history: [{ heartbeat: { input, scope }, run: { error } }],
    })
  })
})

test.each(drivers)("they pass whole through $driver's outbox", async ({ open }) => {
  const application = await open()
  const inputs = []
  const job = defineJob({ name: 'echo', run: ({ input }) => inputs.push(input) })
  const kit = await testHeart({ jobs: [job], database: application.database, logger: silent })
  onTestFinished(kit.stop)

  await application.transact((tx) => job.enqueue(TEXT, { tx }))
  await kit.runJobs()

  expect(inputs).toEqual([TEXT])
})
