import { describe, expect, test } from 'vitest'
import { PermanentError } from '../../../index.ts'
import { all, outcomeOf, refusal, scene, times } from '../../support/scene.ts'
import { at, everywhere } from '../../support/world.ts'

function failForGood(): never {
  throw new PermanentError('The provider is down.')
}

describe.each(everywhere)('on $bus and $store', (setting) => {
  /** The jobs `mail` and `sms` always fail. `inside` makes a call from a run of Ann's, and gives its outcome. */
  async function incident(options = {}) {
    const stage = await scene(setting, options)
    const { world, job } = stage
    let call: () => Promise<unknown>
    let outcome: unknown
    const run = async () => {
      outcome = await outcomeOf(call())
    }
    job('mail', { run: failForGood })
    job('sms', { run: failForGood })
    job('agent', { orchestrator: true, run })
    job('plain', { run })
    const worker = await stage.start({ concurrency: 100 })
    const operator = await world.dispatcher()
    return {
      ...stage,
      worker,
      operator,
      async failed(name: string, enqueueOptions = {}, input?: unknown): Promise<string> {
        const id = await operator.enqueue(name, input, { userId: 'ann', ...enqueueOptions })
        await world.settle()
        return id
      },
      async inside(name: string, request: () => Promise<unknown>, enqueueOptions = {}): Promise<unknown> {
        call = request
        await operator.enqueue(name, undefined, { userId: 'ann', ...enqueueOptions })
        await world.settle()
        return outcome
      },
      idsOf: async (filter) => (await all(operator.listRuns(filter))).map(({ id }) => id),
    }
  }

  test('`discardRun` deletes a failed run, and refuses any other', async () => {
    const { operator, failed, idsOf } = await incident()
    const id = await failed('mail')
    const pending = await operator.enqueue('mail', undefined, { after: '1h' })

    expect(await operator.discardRun(id)).toBeUndefined()
    await expect(operator.discardRun(id)).rejects.toEqual(refusal('NOT_FOUND', id))
    await expect(operator.discardRun(pending)).rejects.toEqual(
      refusal('VALIDATION_FAILED', 'is pending, and only a failed run can be discarded'),
    )
    expect(await idsOf({})).toEqual([pending])
  })

  test("a discarded run's idempotency key is free at once, even in the same batch", async () => {
    const { world, operator, failed } = await incident()
    const key = { userId: 'ann', idempotencyKey: 'welcome' }
    const id = await failed('mail', key, 'old')

    await Promise.all([operator.discardRun(id), operator.enqueue('mail', 'new', { ...key, after: '1h' })])
    await world.settle()

    expect(await operator.getRun(id)).toMatchObject({ state: 'pending', input: 'new' })
  })

  test('`explain` still says that a discarded run failed, and why', async () => {
    const { world, operator } = await incident()
    await operator.scheduleHeartbeat({ id: 'a', job: 'mail', after: 0 }, 'ann')
    await world.settle()

    expect(await operator.discardRuns({ heartbeatId: 'a' })).toEqual({ runs: 1 })

    expect((await operator.explain('a')).history.at(-1)).toMatchObject({
      type: 'HeartbeatFired',
      run: { state: 'failed', error: { message: 'The provider is down.' } },
    })
  })

  test("`since` and `until` are inclusive, and judge a run's end, or else its due time", async () => {
    const { world, operator, failed, idsOf } = await incident()
    const first = await failed('mail', { runAt: at('09:00') })
    await world.skipTo('11:00')
    const second = await failed('mail')
    const pending = await operator.enqueue('mail', undefined, { runAt: at('12:00') })

    expect(await idsOf({ until: at('09:59') })).toEqual([])
    expect(await idsOf({ since: at('10:00'), until: at('11:00') })).toEqual([first, second])
    expect(await idsOf({ since: '2027-01-04T12:00:00.001+01:00' })).toEqual([pending])
    await expect(idsOf({ since: 'yesterday' })).rejects.toEqual(refusal('VALIDATION_FAILED', 'since'))
    expect(await operator.discardRuns({ since: at('10:30') })).toEqual({ runs: 1 })
    expect(await idsOf({})).toEqual([first, pending])
  })

  test('only the failed runs that match every field are retried or discarded', async () => {
    const { world, operator, failed, idsOf, calls } = await incident()
    const [annsMail, annsSms] = [await failed('mail'), await failed('sms')]
    const bobsMail = await failed('mail', { userId: 'bob' })
    const pending = await operator.enqueue('mail', undefined, { userId: 'ann', after: '1h' })
    calls.length = 0

    expect(await operator.retryRuns({ job: 'mail', userId: 'ann' })).toEqual({ runs: 1 })
    await world.settle()
    expect(calls.map(({ id }) => id)).toEqual([annsMail])
    expect(await operator.discardRuns({ job: 'mail', state: 'failed', until: at('09:00') })).toEqual({ runs: 0 })
    expect(await idsOf({ state: 'failed' })).toEqual([annsMail, annsSms, bobsMail])
    expect(await operator.discardRuns({ job: 'mail' })).toEqual({ runs: 2 })
    expect(await idsOf({})).toEqual([annsSms, pending])
  })

  test.each([
    [{ state: 'pending' }, 'state: must be "failed"'],
    [{ jobs: 'mail' }, 'jobs'],
    [undefined, 'Invalid filter'],
  ])('the filter %j is refused, and nothing changes', async (filter, cause) => {
    const { operator, failed, idsOf } = await incident()
    const id = await failed('mail')

    await expect(operator.retryRuns(filter)).rejects.toEqual(refusal('VALIDATION_FAILED', cause))
    await expect(operator.discardRuns(filter)).rejects.toEqual(refusal('VALIDATION_FAILED', cause))
    expect(await idsOf({ state: 'failed' })).toEqual([id])
  })

  test('over several pages, each run is retried once, though it fails again at once', async () => {
    const { world, operator, calls, idsOf } = await incident()
    const ids = await Promise.all(times(600, () => operator.enqueue('mail')))
    await world.settle()
    calls.length = 0

    expect(await operator.retryRuns({})).toEqual({ runs: 600 })
    await world.settle()

    expect(calls.map(({ id }) => id).sort()).toEqual(ids.toSorted())
    expect(await operator.discardRuns({})).toEqual({ runs: 600 })
    expect(await idsOf({})).toEqual([])
  })

  /** Calls `action` after the dispatcher's first page of failed runs has been read, and before it is acted on. */
  function afterFirstPage({ service: { client } }, action: () => Promise<unknown>): void {
    const call = client.call.bind(client)
    client.call = async (...request) => {
      client.call = call
      const page = await call(...request)
      await action()
      return page
    }
  }

  test('a run that changes during the call is skipped', async () => {
    const { world, worker, operator, failed, idsOf } = await incident()
    const [gone, failsAgain] = [await failed('mail'), await failed('mail'), await failed('mail')]
    afterFirstPage(operator, async () => {
      await world.advance(10)
      await Promise.all([worker.discardRun(gone), worker.retryRun(failsAgain)])
      await world.settle()
    })

    expect(await operator.discardRuns({ until: at('10:00') })).toEqual({ runs: 1 })
    expect(await idsOf({})).toEqual([failsAgain])
  })

  test('a run that is created during the call is left alone, so the call ends', async () => {
    const { world, operator, failed, idsOf } = await incident()
    await Promise.all(times(251, () => operator.enqueue('mail')))
    await world.settle()
    let newcomer: string
    afterFirstPage(operator, async () => (newcomer = await failed('mail')))

    expect(await operator.discardRuns({})).toEqual({ runs: 251 })
    expect(await idsOf({})).toEqual([newcomer])
  })

  test('a run that the door refuses stays failed, and is not counted', async () => {
    let banned: string
    const { world, worker, operator, failed, idsOf } = await incident({ admit: ({ userId }) => userId !== banned })
    const bobs = await failed('mail', { userId: 'bob' })
    const forgotten = await failed('sms')
    await failed('mail')
    await world.finish(worker.stop())
    await operator.forgetJob('sms')
    banned = 'bob'

    expect(await operator.retryRuns({})).toEqual({ runs: 1 })
    expect(await idsOf({ state: 'failed' })).toEqual([bobs, forgotten])
  })

  test('the call rejects if the Heart goes away', async () => {
    const { world, heart, operator, failed } = await incident()
    await failed('mail')
    afterFirstPage(operator, () => heart.stop())

    await expect(world.finish(operator.retryRuns({}))).rejects.toEqual(refusal('HEART_UNAVAILABLE'))
  })

  test("inside a run, only an orchestrator may do this, and only to its own user's runs", async () => {
    const { world, worker, failed, inside, idsOf } = await incident()
    const [anns, bobs] = [await failed('mail'), await failed('mail', { userId: 'bob' })]

    expect(await inside('agent', () => worker.retryRuns({}))).toEqual({ runs: 1 })
    expect(world.eventsOf('HeartbeatRefused')).toEqual([])
    expect(await inside('plain', () => worker.discardRun(anns))).toEqual(refusal('NOT_ORCHESTRATOR'))
    expect(await inside('plain', () => worker.discardRuns({}))).toEqual(refusal('NOT_ORCHESTRATOR'))
    expect(await inside('agent', () => worker.discardRun(bobs))).toEqual(refusal('FORBIDDEN'))
    expect(await inside('agent', () => worker.discardRuns({ userId: 'bob' }))).toEqual(refusal('FORBIDDEN'))
    expect(await inside('agent', () => worker.discardRuns({}), { budget: { runs: 5 } })).toEqual({ runs: 0 })
    expect(await inside('agent', () => worker.discardRuns({}))).toEqual({ runs: 1 })
    expect(await idsOf({ state: 'failed' })).toEqual([bobs])
  })

  test('with strict isolation, a run reaches only its own scope', async () => {
    const { world, worker, failed, inside, idsOf } = await incident({ isolateUsers: 'strict' })
    await failed('mail', { scope: { tenant: 'acme' } })
    const foreign = await failed('mail', { scope: { tenant: 'other' } })

    expect(await inside('agent', () => worker.discardRuns({}), { scope: { tenant: 'acme' } })).toEqual({ runs: 1 })
    expect(await idsOf({ state: 'failed' })).toEqual([foreign])
    expect(world.eventsOf('HeartbeatRefused')).toEqual([])
  })
})

test('a bulk call refuses a filter with an undefined value, which would match every run', async () => {
  const { start } = await scene({ bus: 'embedded', store: 'memory' })
  const operator = await start({ jobs: undefined })
  for (const method of ['retryRuns', 'discardRuns'])
    await expect(operator[method]({ userId: undefined })).rejects.toEqual(
      refusal('VALIDATION_FAILED', 'userId: is undefined'),
    )
})
