import { expect, test } from 'vitest'
import { defineJob } from '../../../index.ts'
import { gate } from '../../support/gate.ts'
import { World } from '../../support/world.ts'

test('a slot that the first job turns out not to need goes to the next in priority', async () => {
  const world = await World.create({ bus: 'embedded', store: 'memory' })
  await world.heart()
  const started: string[] = []
  const ends = new Map<string, () => void>()
  function run({ input }) {
    const { open, opened } = gate()
    started.push(input)
    ends.set(input, open)
    return opened
  }
  const priorities = { ask: 2, reply: 1, mail: 0, sweep: -1 }
  const jobs = Object.entries(priorities).map(([name, priority]) =>
    defineJob({ name, priority, conversational: true, run }),
  )
  const dispatcher = await world.dispatcher({ jobs, concurrency: 2 })
  for (const label of ['sweep 1', 'sweep 2', 'sweep 3']) await dispatcher.enqueue('sweep', label)
  await world.settle()
  for (const job of ['ask', 'reply']) await dispatcher.enqueue(job, job, { conversationId: 'chat' })
  await dispatcher.enqueue('mail', 'mail')

  // `reply` is first in line for the second slot, and only then is found to wait for its conversation.
  for (const label of ['sweep 1', 'sweep 2']) {
    ends.get(label)()
    await world.settle()
  }
  expect(started).toEqual(['sweep 1', 'sweep 2', 'ask', 'mail'])
})
