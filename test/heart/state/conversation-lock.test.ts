import fc from 'fast-check'
import { describe, expect, test } from 'vitest'
import { gate } from '../../support/gate.ts'
import { scene } from '../../support/scene.ts'
import { everywhere } from '../../support/world.ts'

/** Runs that last until the test ends them. Each is named by its input, whose first letter is its conversation. */
async function talks(setting) {
  const { world, job, start, calls } = await scene(setting)
  const running = new Map<string, () => void>()
  function hold({ input }) {
    const { open, opened } = gate()
    running.set(input, open)
    return opened
  }
  for (const name of ['ask', 'answer']) job(name, { conversational: true, run: hold })
  job('limited', { conversational: true, concurrency: 2, run: hold })
  job('spender', {
    conversational: true,
    orchestrator: true,
    async run(context) {
      await context.enqueue('answer', 'a2', { conversationId: 'a' })
      await world.sleep(5)
      await context.spend(1)
      await hold(context)
    },
  })
  const web = await start({ worker: false })

  async function end(...inputs: string[]) {
    for (const input of inputs) {
      running.get(input)()
      running.delete(input)
    }
    await world.settle()
  }

  return {
    world,
    start,
    calls,
    running,
    end,
    async enqueue(name: string, input: string, options = {}) {
      await web.enqueue(name, input, { conversationId: input[0], ...options })
      await world.advance(10)
    },
    /** Ends runs without their worker asking for more, so that the next poll finds several conversations free. */
    async retire(worker, ...inputs: string[]) {
      void worker.stop({ timeout: '1h' })
      await world.settle()
      await end(...inputs)
    },
    async endAll() {
      await world.settle()
      while (running.size) await end(...running.keys())
    },
    startsOf: (conversation: string) => calls.map(({ input }) => input).filter((input) => input[0] === conversation),
  }
}

describe.each(everywhere)('on $bus and $store', (setting) => {
  test('a run keeps its place when its conversation is taken and freed again before a worker has room', async () => {
    const { start, enqueue, end, retire, endAll, startsOf } = await talks(setting)
    const worker = await start({ concurrency: 3 })
    for (const input of ['a1', 'b1', 'b2', 'a2']) await enqueue('ask', input)
    for (const input of ['a3', 'a4']) await enqueue('answer', input)
    for (const input of ['a5', 'c1']) await enqueue('ask', input)

    await end('a1')
    await retire(worker, 'a2', 'b1')
    await start({ concurrency: 2 })
    await endAll()

    expect(startsOf('a')).toEqual(['a1', 'a2', 'a3', 'a4', 'a5'])
  })

  test('a run keeps its place when the one that it gave way to fails without starting', async () => {
    const { world, start, enqueue, retire, endAll, startsOf } = await talks(setting)
    const worker = await start({ concurrency: 4 })
    for (const input of ['b1', 'b2']) await enqueue('ask', input)
    await enqueue('spender', 'a1', { budget: { cost: 1 } })
    for (const input of ['c1', 'd1', 'a3', 'a4']) await enqueue('ask', input)

    await retire(worker, 'a1', 'b1')
    await start({ concurrency: 3 })
    await endAll()

    expect(world.eventsOf('JobFailed')).toMatchObject([{ error: { code: 'BUDGET_EXHAUSTED' } }])
    expect(startsOf('a')).toEqual(['a1', 'a3', 'a4'])
  })
})

const rounds = fc.array(
  fc.record({
    made: fc.array(fc.tuple(fc.constantFrom('ask', 'answer', 'limited'), fc.constantFrom('a', 'b', 'c', 'd')), {
      maxLength: 5,
    }),
    ending: fc.subarray([0, 1, 2]),
    nextWorker: fc.option(fc.integer({ min: 1, max: 4 }), { freq: 2 }),
  }),
  { minLength: 60, maxLength: 60 },
)

test.each(fc.sample(rounds, { seed: 1, numRuns: 20 }).map((history, index) => ({ history, index })))(
  'in random traffic $index, each run starts once, and in order among those of its job and conversation',
  async ({ history }) => {
    const { start, enqueue, running, end, retire, endAll, calls } = await talks({ bus: 'embedded', store: 'memory' })
    let worker = await start({ concurrency: 3 })
    const enqueued = []
    for (const { made, ending, nextWorker } of history) {
      for (const [job, conversation] of made) {
        const input = `${conversation}${enqueued.length}`
        enqueued.push({ job, input })
        await enqueue(job, input)
      }
      const ended = [...running.keys()].filter((_, place) => ending.includes(place))
      if (nextWorker) {
        await retire(worker, ...ended)
        worker = await start({ concurrency: nextWorker })
      }
      await end(...(nextWorker ? [] : ended))
      expect(new Set([...running.keys()].map(([conversation]) => conversation)).size).toBe(running.size)
    }
    await endAll()

    const byLine = (runs) =>
      runs.map(({ job, input }) => [`${job} ${input[0]}`, input]).sort(([a], [b]) => a.localeCompare(b))
    expect(byLine(calls)).toEqual(byLine(enqueued))
  },
)
