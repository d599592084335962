import { describe, expect, test } from 'vitest'
import { RetryAfter } from '../../../index.ts'
import { QUEUE_NOTE } from '../../support/queue-audit.ts'
import { everywhere, type Setting } from '../../support/world.ts'
import { inMemory, runsOf, tenants } from './tenants.ts'

/** The job `mail`, whose runs end at once. The first execution of `ann1` throws this error. */
async function throttled(error: RetryAfter, setting?: Setting, traits = {}) {
  const made = await tenants(setting)
  const errors = [error]
  made.job('mail', { ...traits, run: ({ input }) => input === 'ann1' && errors.length && Promise.reject(errors.pop()) })
  made.job('report', { run() {} })
  return made
}

describe.each(everywhere)('on $bus and $store', (setting) => {
  test.each([
    ['key', ['ann1 at 0', 'bob1 at 0', 'ann3 at 0', 'ann2 at 500', 'ann1 at 500']],
    ['job', ['ann1 at 0', 'ann3 at 0', 'bob1 at 500', 'ann2 at 500', 'ann1 at 500']],
  ])('a hold of the %s keeps its waiting runs from a worker of one slot, and no others', async (hold, expected) => {
    const { world, worker, enqueue, timeline } = await throttled(new RetryAfter(500, { hold }), setting)
    await enqueue('mail', ['ann1', 'ann2', 'bob1'])
    await worker({ concurrency: 1 })
    await enqueue('report', 'ann3')
    await world.advance(500)
    expect(timeline()).toEqual(expected)
  })

  test('a paused job starts nothing through a restart and a deploy, and then resumes within its limits', async () => {
    const { world, operator, job, worker, enqueue, restartHeart, end, executing } = await tenants(setting)
    job('mail', { concurrency: 1 })
    job('report')
    const old = await worker({ version: 1 })
    await enqueue('mail', runsOf('ann', 2))
    await operator.pauseJob('mail')
    await end('ann1')
    await operator.scheduleHeartbeat({ id: 'h', job: 'mail', input: 'ann3', after: 100 }, 'ann')
    await world.finish(old.stop())

    await restartHeart()
    job('mail', { priority: 1, per: { concurrency: 2 } })
    await worker({ version: 2 })
    await world.advance(100)
    await enqueue('mail', ['ann4', 'bob1'])
    await enqueue('report', 'cy1')
    expect(executing()).toEqual(['cy1'])

    await operator.resumeJob('mail')
    await world.settle()
    expect(executing()).toEqual(['ann2', 'ann3', 'bob1', 'cy1'])
  })
})

test('without `hold`, RetryAfter delays only its own run, which gives up its slot', async () => {
  const { world, worker, enqueue, timeline } = await throttled(new RetryAfter(500), inMemory, { concurrency: 1 })
  await worker()
  await enqueue('mail', ['ann1', 'ann2'])
  await world.advance(500)
  expect(timeline()).toEqual(['ann1 at 0', 'ann2 at 0', 'ann1 at 500'])
})

test("a hold of a key covers a tenant's other users", async () => {
  const traits = { per: { key: { scope: 'tenant' } } }
  const { worker, enqueue, started } = await throttled(new RetryAfter('1h', { hold: 'key' }), inMemory, traits)
  await worker()
  await enqueue('mail', 'ann1', { scope: { tenant: 'acme' } })
  await enqueue('mail', 'bob1', { scope: { tenant: 'acme' } })
  await enqueue('mail', 'ann2', { scope: { tenant: 'globex' } })
  expect(started()).toEqual(['ann1', 'ann2'])
})

describe.each(['key', 'job'] as const)('a hold of a %s', (hold) => {
  test('outlives its run, an idle stretch, a restart, a pause and a changed limit', async () => {
    const made = await throttled(new RetryAfter('1h', { hold }))
    const { world, operator, job, worker, enqueue, restartHeart, idOf, timeline } = made
    await worker()
    await enqueue('mail', 'ann1')
    await operator.cancelRun(idOf('ann1'))
    await world.skipTo('10:30')
    await restartHeart()
    await enqueue('mail', 'ann2')
    await operator.pauseJob('mail')
    await operator.resumeJob('mail')
    job('mail', { concurrency: 5, per: { concurrency: 5 } })
    await worker()

    await world.skipTo('10:59:59')
    await world.advance('1s')

    expect(timeline()).toEqual(['ann1 at 0', 'ann2 at 3600000'])
  })

  test('ends when an operator lifts it, also for a key with nothing queued', async () => {
    const { world, operator, worker, enqueue, idOf, timeline } = await throttled(new RetryAfter('30d', { hold }))
    await worker()
    await enqueue('mail', 'ann1')
    await operator.cancelRun(idOf('ann1'))
    if (hold === 'job') await enqueue('mail', 'ann2')
    await world.advance(100)
    expect(await operator.resumeJob('mail')).toEqual({ outcome: 'unchanged' })

    expect(await operator.resumeJob('mail', { liftHolds: true })).toEqual({ outcome: 'resumed' })
    if (hold === 'key') await enqueue('mail', 'ann2')
    await world.settle()

    expect(timeline()).toEqual(['ann1 at 0', 'ann2 at 100'])
    expect(await operator.resumeJob('mail', { liftHolds: true })).toEqual({ outcome: 'unchanged' })
  })

  test('stops no running run, and lasts as long as the longest that they ask for', async () => {
    const { world, job, worker, enqueue, hold: untilEnded, end, timeline } = await tenants()
    const waits = { ann1: 200, ann2: 600, ann3: 300 }
    const run = ({ input }) => untilEnded(input).then(() => Promise.reject(new RetryAfter(waits[input], { hold })))
    job('mail', { run })
    await worker()
    await enqueue('mail', runsOf('ann', 3))
    for (const label of runsOf('ann', 3)) await end(label)
    await world.advance(600)
    expect(timeline().slice(3)).toEqual(['ann1 at 600', 'ann3 at 600', 'ann2 at 600'])
  })

  test('is in force before the slot of a run that ends at the same moment is filled', async () => {
    const { job, worker, enqueue, hold: untilEnded, end, started } = await tenants()
    const throttle = (input) => input === 'ann2' && Promise.reject(new RetryAfter('1h', { hold }))
    job('mail', { run: ({ input }) => untilEnded(input).then(() => throttle(input)) })
    await worker({ concurrency: 2 })
    await enqueue('mail', runsOf('ann', 4))
    await end('ann1', 'ann2')
    expect(started()).toEqual(['ann1', 'ann2'])
  })
})

test('a pause keeps back retries and triggered runs, which do not use up the rate meanwhile', async () => {
  const traits = { rate: { limit: 2, every: 500 } }
  const { world, operator, worker, enqueue, timeline } = await throttled(new RetryAfter(100), inMemory, traits)
  await worker()
  await enqueue('mail', 'ann1')
  await operator.pauseJob('mail')
  await operator.scheduleHeartbeat({ id: 'h', job: 'mail', input: 'ann2', after: '1d' }, 'ann')
  await world.advance('2s')
  await operator.triggerHeartbeat('h')
  await enqueue('mail', 'ann3')

  await operator.resumeJob('mail')
  await world.advance(500)

  expect(timeline()).toEqual(['ann1 at 0', 'ann1 at 2000', 'ann2 at 2000', 'ann3 at 2500'])
})

describe('an idle key', () => {
  async function notesIn({ store }): Promise<string[]> {
    const notes = await store.transact('read', (tx) => tx.find({ table: 'notes', order: { column: 'id' } }))
    return notes.map(({ id }) => id).filter((id) => QUEUE_NOTE.test(id) && !id.startsWith('sweep:'))
  }

  test.each(everywhere)('leaves nothing in the store, and nor does a forgotten job, on $store', async (setting) => {
    const { world, operator, job, worker, enqueue, starts } = await tenants(setting)
    job('mail', { conversational: true, per: { concurrency: 10, rate: { limit: 50, every: '10m' } }, run() {} })
    await enqueue('mail', runsOf('ann', 30))
    await enqueue('mail', ['bob1', 'cy1'], { conversationId: 'chat' })
    const running = await worker()
    expect(starts).toHaveLength(32)
    await world.finish(running.stop())

    await world.skipTo('10:11')
    expect(await notesIn(world)).toEqual(['queue:mail'])
    await operator.forgetJob('mail')
    expect(await notesIn(world)).toEqual([])
  })

  test('remembers its starts for as long as they count', async () => {
    const { world, job, worker, enqueue, timeline } = await tenants()
    job('mail', { per: { rate: { limit: 1, every: '1h' } }, run() {} })
    await worker()
    await enqueue('mail', 'ann1')
    await world.skipTo('10:59:59')
    await enqueue('mail', 'ann2')
    await world.advance('1s')
    expect(timeline()).toEqual(['ann1 at 0', 'ann2 at 3600000'])
  })

  test('is kept once it has a run again, however long that runs or waits', async () => {
    const { world, job, worker, enqueue, end, executing } = await tenants()
    job('mail', { per: { concurrency: 1 } })
    await worker({ lease: '1d' })
    await enqueue('mail', ['ann1', 'bob1'])
    await end('ann1', 'bob1')
    await enqueue('mail', 'ann2')
    await enqueue('mail', 'bob2', { after: '2h' })
    await world.skipTo('11:00')
    await enqueue('mail', 'ann3')
    await world.skipTo('12:00')
    expect(executing()).toEqual(['ann2', 'bob2'])
  })
})
