import { describe, expect, test } from 'vitest'
import { ScheduleHeartbeat } from '../../../index.ts'
import { all, codeOf, createScene } from '../../support/policy-scene.ts'
import { at, everywhere } from '../../support/world.ts'

describe.each(everywhere)('on $bus and $store', (setting) => {
  /** A heartbeat whose runs complete, fail and are cancelled, which is then changed and removed. */
  async function eventfulLife(options = {}) {
    const scene = await createScene(setting, options)
    const { world, visit, release } = scene
    const fails = ({ scheduledFor }) => scheduledFor > at('10:01') && Promise.reject(new Error('The disk is full.'))
    const worker = await world.dispatcher({ jobs: [scene.job('work', { holds: true, run: fails })] })
    const operator = await world.dispatcher()
    const spec = { id: 'a', job: 'work', recurrence: { every: '1m' }, maxLateness: '30s' }
    await operator.scheduleHeartbeat(spec, 'ann')
    await operator.scheduleHeartbeat({ id: 'another', job: 'work', after: '1y' }, 'ann')
    await visit('10:01', '10:02')
    await release()
    await visit('10:03')
    await release()
    await world.finish(worker.stop())
    await visit('10:04', '10:04:40')
    await operator.pauseHeartbeat('a')
    await operator.scheduleHeartbeat(spec, 'bob')
    return { ...scene, operator }
  }
  const failed = { state: 'failed', error: { message: 'The disk is full.' } }
  const late = { state: 'cancelled', error: { message: expect.stringContaining('maxLateness') } }
  const life = [
    { type: 'HeartbeatRequested', by: { userId: 'ann' }, at: at('10:00') },
    { type: 'HeartbeatScheduled' },
    { type: 'HeartbeatFired', scheduledFor: at('10:01'), run: { state: 'completed' } },
    { type: 'HeartbeatSkipped', scheduledFor: at('10:02'), reason: 'overlap' },
    { type: 'HeartbeatFired', scheduledFor: at('10:03'), run: failed },
    { type: 'HeartbeatFired', scheduledFor: at('10:04'), run: late },
    { type: 'HeartbeatPaused', by: { userId: 'system' } },
    { type: 'HeartbeatRequested', by: { userId: 'bob' } },
    { type: 'HeartbeatRebound', displaced: { userId: 'ann' }, current: { userId: 'bob' } },
  ]

  test('`explain` tells who changed a heartbeat, and what became of each occurrence and run', async () => {
    const { operator } = await eventfulLife()

    expect(await operator.explain('a')).toMatchObject({ heartbeat: { id: 'a', state: 'paused' }, history: life })
    expect((await operator.explain('a', { since: at('10:03') })).history).toMatchObject(life.slice(4))
    expect((await operator.explain('a', { limit: 3 })).history).toMatchObject(life.slice(-3))
    expect(await operator.explain('never')).toEqual({ heartbeat: undefined, history: [] })
    expect(await codeOf(operator.explain('a', { since: 'yesterday' }))).toBe('VALIDATION_FAILED')
  })

  test('it still does after the heartbeat is gone and its runs are pruned, for as long as events are kept', async () => {
    const { operator, visit } = await eventfulLife({ retention: { runs: '1h', events: '5h' } })
    await operator.cancelHeartbeat('a')

    await visit('12:00')
    expect(await all(operator.listRuns())).toMatchObject([failed])
    const history = [...life, { type: 'CancelHeartbeat', outcome: 'cancelled' }]
    expect(await operator.explain('a')).toMatchObject({ heartbeat: undefined, history })

    await visit('16:00')
    expect((await operator.explain('a')).history).toEqual([])
  })

  test.each([
    ['many entries', 251, 'small'],
    ['large inputs', 7, 'x'.repeat(200_000)],
  ])('it pages through %s without losing or repeating one', async (_, publishes, input) => {
    const { world } = await createScene(setting)
    const dispatcher = await world.dispatcher()
    const publish = (id) => dispatcher.scheduleHeartbeat({ id, job: 'work', input, after: '1h' }, 'ann')
    await Promise.all(Array.from({ length: publishes }, () => publish('a')))
    // An odd entry at the end makes pages break between the two events of one publish.
    await dispatcher.pauseHeartbeat('a')
    await publish('another')
    const seqs = async (options) => (await dispatcher.explain('a', options)).history.map(({ seq }) => seq)

    const whole = Array.from({ length: 2 * publishes + 1 }, (_, index) => index + 1)
    expect(await seqs({})).toEqual(whole)
    expect(await seqs({ limit: publishes + 1 })).toEqual(whole.slice(publishes))
  })

  test("it reads only that heartbeat's rows of the log", async () => {
    const { world } = await createScene(setting)
    const dispatcher = await world.dispatcher()
    const publish = (id) => dispatcher.scheduleHeartbeat({ id, job: 'work', after: '1h' }, 'ann')
    await publish('a')
    await Promise.all(Array.from({ length: 50 }, (_, index) => publish(`other:${index}`)))
    await world.settle()
    const matches = new Set()
    const transact = world.store.transact.bind(world.store)
    world.store.transact = (mode, work) =>
      transact(mode, (transaction) => {
        const find = transaction.find.bind(transaction)
        transaction.find = (query) => {
          if (mode === 'read' && query.table === 'events') matches.add(`${query.match?.column}=${query.match?.values}`)
          return find(query)
        }
        return work(transaction)
      })

    expect((await dispatcher.explain('a')).history).toHaveLength(2)
    expect(matches).toEqual(new Set(['heartbeatId=a']))
  })

  test('requests that are refused for lack of authority are recorded, and mere mistakes are not', async () => {
    const { world, job } = await createScene(setting, { admit: ({ userId }) => userId !== 'mallory' })
    const child = new ScheduleHeartbeat({ id: 'child', job: 'plain', after: '1h' })
    const plain = job('plain', { run: ({ publish }) => codeOf(publish(child)) })
    const bold = job('bold', { orchestrator: true, run: () => codeOf(dispatcher.scheduleHeartbeat(child, 'bob')) })
    const dispatcher = await world.dispatcher({ jobs: [plain, bold] })

    const runIds = []
    for (const asker of [plain, bold]) {
      runIds.push(await dispatcher.enqueue(asker, undefined, { userId: 'ann' }))
      await world.settle()
    }
    await codeOf(dispatcher.enqueue(plain, undefined, { userId: 'mallory' }))
    await codeOf(dispatcher.enqueue('misspelled'))
    await codeOf(dispatcher.pauseHeartbeat('absent'))

    expect(world.eventsOf('HeartbeatRefused')).toMatchObject([
      { heartbeatId: 'child', reason: 'NOT_ORCHESTRATOR', by: { userId: 'ann', runId: runIds[0] } },
      { heartbeatId: 'child', reason: 'FORBIDDEN', by: { userId: 'ann', runId: runIds[1] } },
      { request: 'enqueue', reason: 'FORBIDDEN', by: { userId: 'mallory' } },
    ])
    expect((await dispatcher.explain('child')).history).toHaveLength(2)
  })
})
