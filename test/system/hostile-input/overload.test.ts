import { setImmediate } from 'node:timers/promises'
import { pino } from 'pino'
import { describe, expect, onTestFinished, test } from 'vitest'
import { LocalBus } from '../../../events/bus/local-bus.ts'
import { MAX_UNANSWERED } from '../../../events/client/client.ts'
import { systemClock } from '../../../events/runtime/clock.ts'
import { HeartService } from '../../../heart/heart-service.ts'
import { settingsOf } from '../../../heart/records/settings.ts'
import { defineJob, MemoryStore } from '../../../index.ts'
import { gate } from '../../support/gate.ts'
import { World } from '../../support/world.ts'
import { busesWith, Target } from './target.ts'

const MIB = 1024 * 1024
const LARGE = 'x'.repeat(MIB / 8)

const times = <Item>(length: number, make: (index: number) => Item) => Array.from({ length }, (_, index) => make(index))

test('a dispatcher refuses requests past its bound, keeps its leases meanwhile, and loses none that it took', async () => {
  const world = await World.create({ bus: 'embedded', store: 'memory' })
  await world.heart()
  let executions = 0
  const job = defineJob({
    name: 'long',
    async run() {
      executions++
      await world.sleep('3s')
    },
  })
  const dispatcher = await world.dispatcher({ jobs: [job], lease: '1s' })
  await dispatcher.scheduleHeartbeat({ id: 'due', job, after: 500 }, 'ann')
  const { open, opened } = gate()
  dispatcher.wiring.intercept = (subject, _body, send) => (subject.includes('.admin.') ? opened.then(send) : send())

  const taken = times(MAX_UNANSWERED, (index) => dispatcher.cancelHeartbeat(`absent${index % 2}`))
  await expect(dispatcher.cancelHeartbeat('absent')).rejects.toMatchObject({ code: 'LIMIT_EXCEEDED' })
  await world.advance('4s')
  expect.soft([executions, world.eventsOf('JobCompleted').length]).toEqual([1, 1])

  open()
  await world.finish(Promise.all(taken))
  expect(world.eventsOf('CancelHeartbeat')).toHaveLength(MAX_UNANSWERED)
  expect(await dispatcher.cancelHeartbeat('absent')).toEqual({ outcome: 'absent' })
})

describe.each(busesWith('memory'))('a Heart whose `admit` keeps a flood of requests waiting, $bus', (setting) => {
  async function flooded(count: number, input: unknown) {
    const { open, opened } = gate()
    const target = await Target.create(setting, { admit: ({ userId }) => userId !== 'flood' || opened })
    const { world } = target
    const job = defineJob({ name: 'due', run() {} })
    const dispatcher = await world.dispatcher({ jobs: [job] })
    await dispatcher.scheduleHeartbeat({ id: 'due', job, after: 100 }, 'ann')
    await target.ask('admin.describe', { jobs: [{ name: 'flood' }] })
    const body = JSON.stringify({ job: 'flood', userId: 'flood', input })
    const replies = times(count, () => target.send('admin.enqueue', body))
    // One connection's messages arrive in order, so after this answer the Heart has had the whole flood.
    await target.ask('log.read', {})
    await world.advance(100)
    return { target, open, replies, completed: world.eventsOf('JobCompleted').length }
  }

  test('holds 16 MiB for that role and refuses the rest, while other roles are served and due work fires', async () => {
    const { target, open, replies, completed } = await flooded(200, LARGE)
    expect(completed).toBe(1)
    expect((await target.send('admin.status', '{}')).error.code).toBe('HEART_UNAVAILABLE')
    open()
    const answers = await Promise.all(replies)
    const held = answers.filter(({ ok }) => ok).length
    expect((held * LARGE.length) / MIB).toBeCloseTo(16, 0)
    expect(new Set(answers.slice(held).map(({ error }) => error.code))).toEqual(new Set(['HEART_UNAVAILABLE']))
    const runs = new Set(target.writes.filter((write) => write.startsWith('runs ')))
    expect(runs.size).toBe(held + completed)
    await target.ask('admin.status', {})
  })

  test('still fires due work when the requests are small and many', async () => {
    const { open, replies, completed } = await flooded(1500, 'small')
    open()
    expect((await Promise.all(replies)).filter(({ ok }) => !ok)).toEqual([])
    expect(completed).toBe(1)
  })
})

test('a Heart reads and refuses a flood before its next turn, and takes that turn even if the flood never ends', async () => {
  const store = new MemoryStore()
  const bus = new LocalBus(systemClock)
  const heart = new HeartService(settingsOf({ store }, pino({ level: 'silent' })), bus, systemClock)
  await heart.start()
  onTestFinished(() => heart.stop())
  const send = (body: object) => bus.request('heart.v1.admin.schedule', JSON.stringify(body), 60_000).then(JSON.parse)
  const request = { job: 'work', userId: 'ann', after: '1h', input: LARGE }
  let committed = false
  const held = times(127, (index) => send({ id: `h${index}`, ...request }).finally(() => (committed = true)))
  const refusals = []
  while (!committed) {
    refusals.push(send({ id: 'flood', ...request }))
    await setImmediate()
  }
  expect((await Promise.all(held)).filter(({ ok }) => !ok)).toEqual([])
  // One came with the held requests, and one with each of the 32 reads that a turn waits for.
  expect((await Promise.all(refusals)).filter(({ ok }) => !ok)).toHaveLength(1 + 32)
})

describe('an observer that is stuck', () => {
  async function stuck(family: 'HeartbeatEvent' | 'OperationalEvent', run = (_context): unknown => undefined) {
    const world = await World.create({ bus: 'embedded', store: 'memory' })
    await world.heart()
    const job = defineJob({ name: 'work', run })
    const dispatcher = await world.dispatcher({ jobs: [job] })
    const { open, opened } = gate()
    const heard = []
    await dispatcher.subscribe({ family }, (event) => opened.then(() => heard.push(event)))
    const release = async () => {
      open()
      await world.advance('2s')
    }
    return { world, job, dispatcher, heard, release }
  }

  test('is kept 8 MiB of job events; the rest are dropped and counted, and the run is not held up', async () => {
    const { world, job, dispatcher, heard, release } = await stuck('OperationalEvent', async ({ progress }) => {
      for (let index = 0; index < 100; index++) await progress({ index, LARGE })
    })
    await dispatcher.enqueue(job)
    await world.settle()
    expect(world.eventsOf('JobCompleted')).toHaveLength(1)
    await release()
    expect((heard.length * LARGE.length) / MIB).toBeCloseTo(8, 0)
    expect(heard.map(({ data }) => data.index)).toEqual(times(heard.length, (index) => index))
    expect(world.logs.filter(({ dropped }) => dropped)).toMatchObject([{ dropped: 100 - heard.length }])
  })

  test('reads from the log the heartbeat events that its queue had no room for, and fires go on', async () => {
    const { world, job, dispatcher, heard, release } = await stuck('HeartbeatEvent')
    for (let index = 0; index < 30; index++)
      await dispatcher.scheduleHeartbeat({ id: `h${index}`, job, input: LARGE, after: 0 }, 'ann')
    await world.settle()
    expect(world.eventsOf('JobCompleted')).toHaveLength(30)
    let eventsRead = 0
    dispatcher.wiring.intercept = async (subject, _body, send) => {
      const reply = await send()
      if (subject.endsWith('log.read')) eventsRead += JSON.parse(reply).events.length
      return reply
    }
    await release()
    expect(heard.map(({ seq }) => seq)).toEqual(times(90, (index) => index + 1))
    expect(eventsRead).toBeGreaterThanOrEqual(90 - (8 * MIB) / LARGE.length)
  })
})
