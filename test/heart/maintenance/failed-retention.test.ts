import { describe, expect, onTestFinished, test } from 'vitest'
import { defineJob, Heart, PermanentError } from '../../../index.ts'
import { testHeart } from '../../../testing.ts'
import { silent } from '../../jobs/outbox/application.ts'
import { all, refusal, scene, times } from '../../support/scene.ts'
import { at, everywhere } from '../../support/world.ts'

function failForGood(): never {
  throw new PermanentError('No.')
}

describe.each(everywhere)('on $bus and $store', (setting) => {
  /** `mail` fails. `parent` enqueues the job that its input names, and then fails. */
  async function failing(retention = {}) {
    const stage = await scene(setting, { retention })
    stage.job('fine')
    stage.job('mail', { run: failForGood })
    stage.job('parent', { orchestrator: true, run: ({ input, enqueue }) => enqueue(input).then(failForGood) })
    const dispatcher = await stage.start({ concurrency: 100 })
    /** The jobs of the runs that are stored at this time. */
    async function keptAt(time: string): Promise<string[]> {
      await stage.world.skipTo(time)
      return (await all(dispatcher.listRuns())).map(({ job }) => job)
    }
    return { ...stage, dispatcher, keptAt }
  }

  test('failed runs stay by default, and a retention that is set later applies to them', async () => {
    const { world, heart, dispatcher, keptAt } = await failing()
    await dispatcher.enqueue('mail')
    expect(await keptAt('2029-01-01T00:00Z')).toEqual(['mail'])

    await world.heart({ retention: { failed: '1y' } })
    await world.finish(heart.stop())

    expect(await keptAt('2029-01-01T00:01Z')).toEqual([])
  })

  test("the period counts from a run's latest failure, whatever the order of creation", async () => {
    const { world, dispatcher, keptAt } = await failing({ failed: '1h' })
    const first = await dispatcher.enqueue('mail')
    const second = await dispatcher.enqueue('mail')
    await dispatcher.enqueue('fine')
    await world.skipTo('10:30')
    await dispatcher.retryRun(first)

    expect(await keptAt('10:59:58')).toEqual(['mail', 'mail', 'fine'])
    expect(await keptAt('11:00:02')).toEqual(['mail', 'fine'])
    expect(await dispatcher.getRun(second)).toBeUndefined()
    expect(await keptAt('11:30:02')).toEqual(['fine'])
  })

  test('`explain` still says that a pruned run failed', async () => {
    const { dispatcher, keptAt } = await failing({ failed: '1h' })
    await dispatcher.scheduleHeartbeat({ id: 'a', job: 'mail', after: 0 }, 'ann')

    expect(await keptAt('11:01')).toEqual([])
    expect((await dispatcher.explain('a')).history.at(-1).run).toEqual({ state: 'failed', error: { message: 'No.' } })
  })

  test('a failed child stays while its parent may execute again', async () => {
    const { world, dispatcher, keptAt } = await failing({ failed: '1h' })
    const parent = await dispatcher.enqueue('parent', 'mail')
    await world.skipTo('10:30')
    await dispatcher.retryRun(parent)

    expect(await keptAt('11:15')).toEqual(['parent', 'mail'])
    expect(await keptAt('11:31')).toEqual([])
  })

  test('the completed child of a failed run goes once its parent is discarded', async () => {
    const { dispatcher, keptAt } = await failing({ runs: '1h' })
    const parent = await dispatcher.enqueue('parent', 'fine')
    expect(await keptAt('12:00')).toEqual(['parent', 'fine'])

    await dispatcher.discardRun(parent)

    expect(await keptAt('13:02')).toEqual([])
  })

  test.each([
    ['many runs', 510, 'small'],
    ['large inputs', 25, 'x'.repeat(200_000)],
  ])('a pass pages through %s', async (_, count, input) => {
    const { world, dispatcher, keptAt } = await failing({ failed: '1h' })
    await Promise.all(times(count, () => dispatcher.enqueue('mail', input)))
    await world.skipTo('10:30')
    await dispatcher.enqueue('mail')

    expect(await keptAt('11:01')).toEqual(['mail'])
  })

  test('while no failed run is due, scans do not read them', async () => {
    const { world, dispatcher } = await failing({ failed: '1h' })
    await dispatcher.enqueue('mail')
    await world.advance('2s')
    let reads = 0
    const transact = world.store.transact.bind(world.store)
    world.store.transact = (mode, work) =>
      transact(mode, (transaction) => {
        const find = transaction.find.bind(transaction)
        transaction.find = (query) => {
          if (query.match?.values.includes('failed')) reads++
          return find(query)
        }
        return work(transaction)
      })

    await world.advance('5s')
    await world.skipTo('10:59')
    expect(reads).toBe(0)
    await world.skipTo('11:01')
    expect(reads).toBeGreaterThan(0)
  })
})

test('in the test kit it is at work within one `advance`, and is exact at its end', async () => {
  let mails = 0
  const mail = defineJob({ name: 'mail', run: () => failForGood(mails++) })
  const ask = defineJob({
    name: 'ask',
    every: '1h',
    orchestrator: true,
    run: async ({ enqueue }) => void (await enqueue(mail, undefined, { idempotencyKey: 'once' })),
  })
  const heart = { retention: { failed: '150m' } }
  const { dispatcher, advance, stop } = await testHeart({ jobs: [ask, mail], now: at('10:00'), logger: silent, heart })
  onTestFinished(stop)

  await advance('389m')
  expect(mails).toBe(2)
  expect(await all(dispatcher.listRuns({ job: 'mail' }))).toMatchObject([{ endedAt: at('14:00') }])
  await advance('1m')
  expect(await all(dispatcher.listRuns({ job: 'mail' }))).toEqual([])
})

test('a `retention.failed` that is no duration is refused by name', () => {
  expect(() => new Heart({ retention: { failed: 'soon' } })).toThrow(refusal('VALIDATION_FAILED', 'retention.failed'))
})
