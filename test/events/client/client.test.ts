import fc from 'fast-check'
import { describe, expect, test } from 'vitest'
import { HeartError } from '../../../index.ts'
import { lost } from '../../support/process-wiring.ts'
import { all, ERROR, outcomeOf, refusal, scene, times } from '../../support/scene.ts'
import { buses, World } from '../../support/world.ts'

const later = (id, input?) => ({ id, job: 'work', input, after: '1h' })

describe.each(buses)('requests, $bus', (setting) => {
  test.each(['request', 'reply'])(
    'one whose %s is lost is repeated, applied once, and gets its first answer',
    async (what) => {
      const { world, job, start } = await scene(setting)
      job('work')
      const dispatcher = await start({ worker: false })
      let sent = 0
      dispatcher.wiring.intercept = (_subject, _body, send) => {
        if (++sent % 3 === 0) return send()
        return what === 'reply' ? send().then(lost) : lost()
      }
      expect(await world.finish(dispatcher.scheduleHeartbeat(later('h'), 'ann'))).toMatchObject({
        outcome: 'scheduled',
      })
      expect(await world.finish(dispatcher.cancelHeartbeat('h'))).toEqual({ outcome: 'cancelled' })
      const id = await world.finish(dispatcher.enqueue('work'))
      expect(await world.finish(all(dispatcher.listRuns()))).toMatchObject([{ id }])
      expect(world.events.map(({ type }) => type)).toEqual([
        'HeartbeatRequested',
        'HeartbeatScheduled',
        'CancelHeartbeat',
      ])
    },
  )

  test('the first answer outlives the Heart that gave it', async () => {
    const { world, heart } = await scene(setting)
    const dispatcher = await world.dispatcher()
    heart.wiring.aroundCommit = (commit) => commit().finally(() => heart.wiring.crash())
    const asking = dispatcher.scheduleHeartbeat(later('h'), 'ann')
    await world.settle()
    await world.heart()
    expect(await world.finish(asking)).toMatchObject({ outcome: 'scheduled' })
    expect((await dispatcher.explain('h')).history).toHaveLength(2)
  })

  test('one is answered only after its commit, and its events come no sooner', async () => {
    const { world, heart } = await scene(setting)
    const dispatcher = await world.dispatcher()
    heart.wiring.aroundCommit = (commit) => commit().finally(() => world.sleep(500))
    let answered = false
    const asking = dispatcher.scheduleHeartbeat(later('h'), 'ann').then(() => (answered = true))
    await world.advance(499)
    expect([answered, world.events]).toEqual([false, []])
    await world.finish(asking)
    expect(world.events).toHaveLength(2)
  })

  test('one that nobody answers gives up at `requestTimeout`, and says that the outcome is unknown', async () => {
    const world = await World.create(setting)
    const dispatcher = await world.dispatcher({ requestTimeout: '3s' })
    const errors = []
    for (const asking of [dispatcher.cancelHeartbeat('h'), dispatcher.getRun('r')]) asking.catch((e) => errors.push(e))
    await world.advance(2999)
    expect(errors).toEqual([])
    await world.advance(1)
    expect(errors).toEqual(times(2, () => refusal('HEART_UNAVAILABLE', 'outcome is unknown')))
  })

  test('a stray copy of an earlier one never undoes a later one', async () => {
    const { world } = await scene(setting)
    const dispatcher = await world.dispatcher({ requestTimeout: '2s' })
    const strays = []
    dispatcher.wiring.intercept = (_subject, _body, send) => strays.push(send) && lost()
    const unknown = await world.finish(outcomeOf(dispatcher.scheduleHeartbeat(later('h', 'old'), 'ann')))
    expect(unknown).toEqual(refusal('HEART_UNAVAILABLE'))
    dispatcher.wiring.intercept = (_subject, _body, send) => strays.push(send) && send()
    await world.finish(dispatcher.cancelHeartbeat('h'))
    await dispatcher.scheduleHeartbeat(later('h', 'new'), 'ann')
    for (const send of strays.splice(0)) await send()
    expect(await dispatcher.getHeartbeat('h')).toMatchObject({ input: 'new' })
    expect(world.events).toHaveLength(3)
  })

  test('a stray batch never undoes a later request, whichever lane each would take', async () => {
    const { world } = await scene(setting)
    const dispatcher = await world.dispatcher({ requestTimeout: '2s' })
    const ids = times(100, String)
    const schedule = (input) => (id) => outcomeOf(dispatcher.scheduleHeartbeat(later(id, input), 'ann'))
    const strays = []
    dispatcher.wiring.intercept = (_subject, _body, send) => strays.push(send) && lost()
    expect(await world.finish(Promise.all(ids.map(schedule('old'))))).toEqual(
      ids.map(() => refusal('HEART_UNAVAILABLE')),
    )
    dispatcher.wiring.intercept = (_subject, _body, send) => send()
    await world.advance('5s')
    for (const id of ids) await world.finish(schedule('new')(id))
    for (const send of strays.splice(0)) await send()
    expect((await all(dispatcher.listHeartbeats())).map(({ input }) => input)).toEqual(ids.map(() => 'new'))
  })

  test('those for one id apply in the order of the calls, however messages are lost, delayed and doubled', async () => {
    const { world } = await scene(setting)
    const dispatcher = await world.dispatcher({ requestTimeout: '5m' })
    dispatcher.wiring.intercept = async (_subject, _body, send) => {
      const chance = world.clock.random()
      if (chance < 0.3) void world.sleep(world.clock.random() * 3000).then(send)
      if (chance < 0.2) return lost()
      await world.sleep(world.clock.random() * 100)
      return chance > 0.8 ? send().then(lost) : send()
    }
    const script = fc.sample(fc.tuple(fc.constantFrom('a', 'b', 'c'), fc.boolean()), { seed: 7, numRuns: 200 })
    const model = new Map()
    const [expected, replies] = [[], []]
    for (const [index, [id, cancels]] of script.entries()) {
      expected.push((cancels ? ['absent', 'cancelled'] : ['scheduled', 'rebound'])[Number(model.has(id))])
      if (cancels) model.delete(id)
      else model.set(id, index)
      replies.push(cancels ? dispatcher.cancelHeartbeat(id) : dispatcher.scheduleHeartbeat(later(id, index), 'ann'))
      await world.advance(100)
    }
    expect((await world.finish(Promise.all(replies))).map(({ outcome }) => outcome)).toEqual(expected)
    await world.advance('3s')
    const stored = await all((await world.dispatcher()).listHeartbeats())
    expect(new Map(stored.map(({ id, input }) => [id, input]))).toEqual(model)
  })

  test("a run's request and its dispatcher's, for one id, apply in the order of the calls", async () => {
    const { world, job, start, calls } = await scene(setting)
    const watch = job('watch', { orchestrator: true, run: lost })
    const dispatcher = await start()
    await dispatcher.scheduleHeartbeat({ id: 'h', job: watch, after: 0 }, 'ann')
    await world.settle()
    dispatcher.wiring.intercept = (subject, _body, send) =>
      subject.includes('.work.') ? world.sleep(500).then(send) : send()
    const replies = Promise.all([calls[0].reschedule({ after: '1h' }), dispatcher.cancelHeartbeat('h')])
    expect(await world.finish(replies)).toMatchObject([{ outcome: 'scheduled' }, { outcome: 'cancelled' }])
    expect(await dispatcher.getHeartbeat('h')).toBeUndefined()
  })

  test('10,000 wait for a Heart, and none is refused', async () => {
    const world = await World.create(setting)
    const dispatcher = await world.dispatcher({ requestTimeout: '5s' })
    const asking = Promise.all(times(10_000, (index) => dispatcher.scheduleHeartbeat(later(`h${index}`), 'ann')))
    await world.advance('1s')
    await world.heart()
    const replies = await world.finish(asking)
    expect(replies.filter(({ outcome }) => outcome === 'scheduled')).toHaveLength(10_000)
    expect(world.eventsOf('HeartbeatScheduled')).toHaveLength(10_000)
  })

  test('those that arrive together share a commit, and one that is refused spoils no other', async () => {
    const { world, heart } = await scene(setting)
    const dispatchers = [await world.dispatcher(), await world.dispatcher(), await world.dispatcher()]
    let commits = 0
    heart.wiring.aroundCommit = (commit) => commit().finally(() => commits++)
    heart.wiring.freeze()
    const asking = times(300, (index) => {
      const recurrence = index === 150 ? { cron: 'never' } : undefined
      return outcomeOf(dispatchers[index % 3].scheduleHeartbeat({ ...later(`h${index}`), recurrence }, 'ann'))
    })
    await world.settle()
    heart.wiring.thaw()
    const replies = await Promise.all(asking)
    expect(commits).toBe(1)
    expect(replies.filter(({ outcome }) => outcome !== 'scheduled')).toEqual([refusal('VALIDATION_FAILED', 'never')])
    expect(await all(dispatchers[0].listHeartbeats())).toHaveLength(299)
  })

  test('while the store fails they get STORE_FAILED, and when it is back nothing that was due is lost', async () => {
    const { world, heart, job, start, calls, logged } = await scene(setting)
    job('work')
    const dispatcher = await start({ requestTimeout: '3s' })
    await dispatcher.scheduleHeartbeat({ ...later('due'), after: '1s' }, 'ann')
    heart.wiring.aroundCommit = () => Promise.reject(new HeartError('STORE_FAILED', 'The disk is full.'))
    const failed = await world.finish(outcomeOf(dispatcher.scheduleHeartbeat(later('refused'), 'ann')))
    expect(failed).toEqual(refusal('STORE_FAILED', 'disk is full'))
    expect(logged(ERROR, 'store failed')).toHaveLength(1)

    const patient = dispatcher.scheduleHeartbeat(later('patient'), 'ann')
    await world.advance('1s')
    heart.wiring.aroundCommit = (commit) => commit()
    await world.advance('1s')
    expect(await patient).toMatchObject({ outcome: 'scheduled' })
    expect(calls).toMatchObject([{ heartbeatId: 'due' }])
    expect(await dispatcher.getHeartbeat('refused')).toBeUndefined()
  })
})
