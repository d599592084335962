import { connect } from '@nats-io/transport-node'
import { describe, expect, onTestFinished, test } from 'vitest'
import { z } from 'zod'
import { defineJob } from '../../../index.ts'
import { all, outcomeOf, refusal, scene, times } from '../../support/scene.ts'
import { World } from '../../support/world.ts'

const LIMIT = 64 * 1024
const NATS = { bus: 'nats', store: 'sqlite' } as const
const small = () => scene(NATS, { natsConfig: `max_payload: ${LIMIT}` })
const text = (kilobytes: number): string => 'x'.repeat(kilobytes * 1000)
const tooLarge = refusal('LIMIT_EXCEEDED', 'max_payload')

function schedule(dispatcher, id: string, input: unknown, { scope = undefined, after = '1h' } = {}) {
  return dispatcher.scheduleHeartbeat({ id, job: 'work', after, input }, 'ann', { scope })
}

/** Sends messages as a client in another language would. */
async function rawClient(world: World) {
  const connection = await connect({ servers: world.nats.url })
  onTestFinished(() => connection.close())
  return async (verb: string, body: object) =>
    (await connection.request(`heart.v1.${verb}`, JSON.stringify(body), { timeout: 20_000 })).json()
}

/** A world with the small limit, on a store that `fill` has written to under the default limit. */
async function afterLowering(fill: (world: World, dispatcher) => Promise<unknown>) {
  const earlier = await World.create(NATS, { now: '10:00' })
  const heart = await earlier.heart()
  await fill(earlier, await earlier.dispatcher())
  await earlier.finish(heart.stop())
  const world = await World.create(NATS, { now: '10:00', natsConfig: `max_payload: ${LIMIT}` })
  await world.heart({ store: earlier.store })
  return { world, dispatcher: await world.dispatcher() }
}

describe('with a max_payload of 64 KB', { tags: 'full' }, () => {
  test('heartbeats whose replies do not fit together are all paused and resumed, and returned whole', async () => {
    const { world, start } = await small()
    const dispatcher = await start()
    const inputs = { a: text(20), b: text(60), c: 'ten bytes.' }
    for (const [id, input] of Object.entries(inputs)) await schedule(dispatcher, id, input)

    for (const [method, outcome] of [
      ['pauseHeartbeat', 'paused'],
      ['resumeHeartbeat', 'resumed'],
    ]) {
      const replies = await world.finish(Promise.all(Object.keys(inputs).map((id) => dispatcher[method](id))))
      expect(replies).toMatchObject(Object.values(inputs).map((input) => ({ outcome, heartbeat: { input } })))
    }
  })

  test('runs that reschedule themselves together each get their reply', async () => {
    const { world, job, start } = await small()
    const replies = []
    job('work', {
      orchestrator: true,
      async run({ reschedule }) {
        await world.sleep('1s')
        replies.push(await outcomeOf(reschedule({ after: '1h' })))
      },
    })
    const dispatcher = await start()
    for (const size of [20, 55]) await schedule(dispatcher, `h${size}`, text(size), { after: '1s' })
    await world.advance('3s')

    expect(replies.map(({ heartbeat }) => heartbeat?.input?.length)).toEqual([20_000, 55_000])
  })

  test('a request that just fits is reported as applied, though its whole reply does not fit', async () => {
    const send = await rawClient((await small()).world)
    const request = { id: 'h', job: 'work', userId: 'ann', after: '1h', input: '' }
    request.input = 'x'.repeat(LIMIT - JSON.stringify(request).length)

    const reply = await send('admin.schedule', request)
    expect(reply).toMatchObject({ ok: true, outcome: 'scheduled', heartbeat: { id: 'h' } })
    expect(reply.heartbeat).not.toHaveProperty('input')
  })

  test('a record that is too large is refused to queries at once, and can still be paused and cancelled', async () => {
    const { world, dispatcher } = await afterLowering((_, earlier) =>
      schedule(earlier, 'big', text(100), { scope: { tenant: 'a' } }),
    )
    const before = world.clock.now()
    const queries = [dispatcher.getHeartbeat('big'), dispatcher.explain('big'), all(dispatcher.listHeartbeats())]
    expect(await world.finish(Promise.all(queries.map(outcomeOf)))).toEqual([tooLarge, tooLarge, tooLarge])

    const commands = [
      dispatcher.pauseHeartbeat('big'),
      schedule(dispatcher, 'next', 1),
      dispatcher.cancelHeartbeat('big'),
    ]
    expect(await world.finish(Promise.all(commands))).toMatchObject([
      { outcome: 'paused', heartbeat: { state: 'paused', scope: { tenant: 'a' } } },
      { outcome: 'scheduled' },
      { outcome: 'cancelled' },
    ])
    expect(world.clock.now() - before).toBeLessThan(1000)
  })

  test('a receipt that was stored under a larger limit is replayed with every outcome', async () => {
    const batch = { requestId: 'lane', sequence: 1, requests: ['a', 'b', 'c'].map((id) => ({ verb: 'pause', id })) }
    const { world } = await afterLowering(async (earlier, dispatcher) => {
      for (const [id, size] of Object.entries({ a: 20, b: 60, c: 1 })) await schedule(dispatcher, id, text(size))
      await (await rawClient(earlier))('admin.batch', batch)
    })

    const { replies } = await (await rawClient(world))('admin.batch', batch)
    expect(replies.map(({ outcome, heartbeat }) => [outcome, heartbeat.input?.length])).toEqual([
      ['paused', 20_000],
      ['paused', undefined],
      ['paused', 1000],
    ])
  })

  test('an observer gets past an event whose scopes alone are too large', async () => {
    const { world, start } = await small()
    const dispatcher = await start()
    const heard = []
    await dispatcher.subscribe({}, ({ seq }) => heard.push(seq))
    const scope = Object.fromEntries(times(32, (index) => [`key${index}`, 'x'.repeat(1024)]))
    for (const input of [1, 2]) await schedule(dispatcher, 'h', input, { scope })
    await world.advance('2s')

    expect(heard).toEqual([1, 2, 3, 4])
  })

  test('a status that is too large is refused', async () => {
    const { world } = await small()
    const send = await rawClient(world)
    for (const part of ['a', 'b'])
      await send('admin.describe', { jobs: times(200, (index) => ({ name: `${part}${index}`.padEnd(200, '-') })) })

    expect(await send('admin.status', {})).toMatchObject({
      error: { code: 'LIMIT_EXCEEDED', message: expect.stringContaining('max_payload') },
    })
  })

  test('a worker whose jobs are too large to declare fails to start, naming the limit', async () => {
    const { world } = await small()
    const input = z.string().describe(text(40))
    const dispatcher = world.idleDispatcher({ jobs: ['a', 'b'].map((name) => defineJob({ name, input, run() {} })) })

    expect(await world.finish(outcomeOf(dispatcher.start()))).toEqual(tooLarge)
  })
})
