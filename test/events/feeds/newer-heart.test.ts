import { describe, expect, test } from 'vitest'
import { eventSubject } from '../../../events/contract/events.ts'
import { Recorder } from '../../support/recorder.ts'
import { all, fail, scene } from '../../support/scene.ts'
import { at, buses, type Setting } from '../../support/world.ts'

/** What a newer Heart might send in the place of what today's sends. */
const NEWER = {
  '"type":"HeartbeatScheduled"': '"type":"HeartbeatPlanned","window":"08:00-22:00"',
  '"reason":"requested"': '"reason":"calendar","calendar":"fr"',
  '"state":"paused"': '"state":"held","priority":5',
  '"outcome":"paused"': '"outcome":"held"',
  '"state":"failed"': '"state":"parked"',
  '"message":"boom"': '"message":"boom","code":"RATE_LIMITED","retryIn":5',
}

/** `reader` is a dispatcher to which every reply comes with these changes, and no heartbeat event over the bus. */
async function withNewerHeart(setting: Setting, changes: Record<string, string> = NEWER) {
  const { world, job, start } = await scene(setting)
  const work = job('work', { run: fail, retry: { attempts: 1 } })
  const [writer, reader] = [await start(), await world.dispatcher()]
  reader.wiring.hears = (_subject, body) => !body.includes('"seq"')
  reader.wiring.intercept = async (_subject, _body, send) =>
    Object.entries(changes).reduce((text, [from, to]) => text.replaceAll(from, to), await send())
  return {
    world,
    writer,
    reader,
    /** Causes four heartbeat events, and a failed run. */
    async act() {
      await writer.scheduleHeartbeat({ id: 'h', job: work, after: '1h' }, 'ann')
      await writer.triggerHeartbeat('h')
      await writer.pauseHeartbeat('h')
      await world.advance('1s')
    },
  }
}

const held = { id: 'h', state: 'held', priority: 5, nextRunAt: at('11:00') }
const parked = { state: 'parked', endedAt: at('10:00'), error: { message: 'boom', code: 'RATE_LIMITED', retryIn: 5 } }
const history = [
  { seq: 1, type: 'HeartbeatRequested' },
  { seq: 2, type: 'HeartbeatPlanned', window: '08:00-22:00', at: at('10:00'), heartbeatId: 'h' },
  { seq: 3, type: 'HeartbeatFired' },
  { seq: 4, type: 'HeartbeatPaused', reason: 'calendar', calendar: 'fr', heartbeat: held },
]

const jobEvent = {
  type: 'JobRetrying',
  at: '2027-01-04T10:00:00.000Z',
  message: 'Later',
  snapshot: { jobId: 'r', jobType: 'work', workflowId: 'w', userId: 'ann', scope: {}, attempt: 1, key: 'acme' },
  reason: 'rate',
  retryAt: '2027-01-04T10:01:00.000Z',
}

describe.each(buses)('what a newer Heart sends, on $bus and $store', (setting) => {
  test('is passed on by explain, listings, lookups and commands', async () => {
    const { reader, act } = await withNewerHeart(setting)
    await act()

    const explanation = await reader.explain('h')
    expect(explanation).toMatchObject({ heartbeat: held, history })
    expect(explanation.history[2]).toMatchObject({ run: parked })
    expect(await all(reader.listHeartbeats())).toMatchObject([held])
    expect(await all(reader.listRuns())).toMatchObject([parked])
    expect(await reader.getHeartbeat('h')).toMatchObject(held)
    await reader.resumeHeartbeat('h')
    expect(await reader.pauseHeartbeat('h')).toEqual({ outcome: 'held', heartbeat: expect.objectContaining(held) })
  })

  test('reaches Stethoscopes, subscribers and durable sinks from the log', async () => {
    const { reader, act } = await withNewerHeart(setting)
    const [live, durable, subscribed] = [[], [], []]
    await new Recorder((event) => live.push(event)).attach(reader)
    await new Recorder((event) => durable.push(event)).attach(reader, { durable: 'audit' })
    await reader.subscribe({ family: 'HeartbeatEvent' }, (event) => subscribed.push(event))

    await act()

    for (const heard of [live, durable, subscribed]) expect(heard).toMatchObject(history)
  })

  test('reaches subscribers over the bus, where junk does not', async () => {
    const { world, writer, reader } = await withNewerHeart(setting)
    const heard = []
    await reader.subscribe({}, (event) => heard.push(event))
    const junk = [
      { ...jobEvent, type: 'Anything' },
      { ...jobEvent, type: 'JobCompleted' },
      { ...jobEvent, reason: 7 },
      { ...jobEvent, retryAt: undefined },
      { ...jobEvent, snapshot: null },
      { type: 'JobRetrying' },
      null,
    ]

    const body = () => JSON.stringify([...junk, jobEvent]).replaceAll('"message"', '"__proto__":{"a":1},"message"')
    writer.service.client.bus.publish([{ subject: eventSubject('JobRetrying'), body }])
    await world.advance('1s')

    expect(heard).toEqual([{ ...jobEvent, at: at('10:00'), retryAt: at('10:01') }])
    expect(heard[0].a).toBeUndefined()
  })

  test.each([
    { lost: '"by":', heard: [{ from: 1, to: 1 }, 2, 3, { from: 4, to: 4 }] },
    { lost: '"jobId":', heard: [1, 2, { from: 3, to: 3 }, 4] },
    { lost: '"heartbeat":', heard: [{ from: 1, to: 4 }] },
  ])('is reported as a gap if an event of a known type lacks $lost', async ({ lost, heard }) => {
    const { reader, act } = await withNewerHeart(setting, { [lost]: '"other":' })
    const [live, durable] = [new Recorder(), new Recorder()]
    await live.attach(reader)
    await act()
    await durable.attach(reader, { durable: 'audit' })
    await durable.detach()

    expect([live.heard, durable.heard]).toEqual([heard, heard])
  })
})
