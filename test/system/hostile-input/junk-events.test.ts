import fc from 'fast-check'
import { expect, test } from 'vitest'
import { eventSubject, type Family, families, typesOf } from '../../../events/contract/events.ts'
import { defineJob, type HeartbeatEvent, Stethoscope } from '../../../index.ts'
import { deepValue, mutated, mutationOf, oddValue, unreadable } from './mutations.ts'
import { Target } from './target.ts'

class Recorder extends Stethoscope {
  readonly heard: HeartbeatEvent[] = []

  override onEvent(event: HeartbeatEvent) {
    this.heard.push(event)
  }
}

test('junk on the event subjects reaches no observer, and costs none an event', async () => {
  const { world, connection } = await Target.create({ bus: 'nats', store: 'memory' })
  const job = defineJob({ name: 'work', run() {} })
  const dispatcher = await world.dispatcher({ jobs: [job] })
  const [live, durable] = [new Recorder(), new Recorder()]
  await live.attach(dispatcher)
  await durable.attach(dispatcher, { durable: 'audit' })
  const completed: string[] = []
  await dispatcher.subscribe({ family: ['JobEvent', 'OperationalEvent'] }, ({ type }) => {
    if (type === 'JobCompleted') completed.push(type)
  })

  const first = connection.subscribe(eventSubject('HeartbeatFired'), { max: 1 })
  await connection.flush()
  let fires = 0
  const fire = async () => {
    await dispatcher.scheduleHeartbeat({ id: `h${fires++}`, job, after: 0 }, 'ann')
    await world.settle()
  }
  await fire()
  const fired = (await first[Symbol.asyncIterator]().next()).value.json()

  const subjects = Object.keys(families).flatMap((family) => typesOf(family as Family).map(eventSubject))
  const junk = fc.oneof(
    unreadable(JSON.stringify(fired)),
    oddValue,
    deepValue,
    mutationOf(fired).map((mutation) => mutated(fired, mutation)),
    fc.constantFrom(1e6, 2 ** 53, 0.5).map((seq) => JSON.stringify({ ...fired, seq })),
  )
  await fc.assert(
    fc.asyncProperty(fc.array(junk, { minLength: subjects.length, maxLength: subjects.length }), async (bodies) => {
      for (const [index, subject] of subjects.entries()) connection.publish(subject, Buffer.from(bodies[index]))
      await connection.flush()
      await fire()
    }),
    { seed: 1, numRuns: 30, endOnFailure: true },
  )

  await world.advance('2s')
  const logged = world.events.filter((event) => 'seq' in event)
  expect(logged).toHaveLength(3 * fires)
  expect(live.heard).toEqual(logged)
  expect(durable.heard).toEqual(logged)
  expect(completed).toHaveLength(fires)
  expect(world.logs.filter(({ level }) => level >= 50)).toEqual([])
})
