import { describe, expect, test } from 'vitest'
import { PermanentError } from '../../index.ts'
import { outcomeOf, refusal, times } from '../support/scene.ts'
import { stepScene } from '../support/step-scene.ts'
import { at, buses } from '../support/world.ts'

describe.each(buses)('waitForRun, $bus on $store', (setting) => {
  async function napping() {
    const scene = await stepScene(setting)
    scene.durable('nap', async ({ sleep, input }) => {
      await sleep('nap', '5s')
      if (input === 'fails') throw new PermanentError('No')
      return input
    })
    await scene.start()
    const client = await scene.start({ jobs: [], requestTimeout: '2s' })
    client.wiring.hears = () => false
    return { ...scene, client }
  }

  test('gives the run once it has ended, in whatever state, without hearing an event', async () => {
    const { world, client } = await napping()
    const ids = await Promise.all(['works', 'fails', 'is cancelled'].map((input) => client.enqueue('nap', input)))
    const runs = Promise.all(ids.map((id) => client.waitForRun(id)))
    await world.advance('1s')
    await client.cancelRun(ids[2])

    expect(await world.finish(runs)).toMatchObject([
      { state: 'completed', result: 'works' },
      { state: 'failed', error: { message: 'No' } },
      { state: 'cancelled' },
    ])
    expect(world.clock.now() - at('10:00:05').getTime()).toBeLessThanOrEqual(300)
    expect((await client.waitForRun(ids[0])).result).toBe('works')
  })

  test('gives the run as it is at the timeout, and rejects when its signal aborts', async () => {
    const { world, client } = await napping()
    const id = await client.enqueue('nap')
    const controller = new AbortController()
    const aborted = outcomeOf(client.waitForRun(id, { signal: controller.signal }))

    expect(await world.finish(client.waitForRun(id, { timeout: '2s' }))).toMatchObject({ waiting: [{ name: 'nap' }] })
    expect(world.clock.now()).toBe(at('10:00:02').getTime())
    controller.abort('enough')
    expect(await aborted).toBe('enough')
  })

  test('outlasts an outage, and learns of an end in another Heart', async () => {
    const { world, heart, client } = await napping()
    const run = client.waitForRun(await client.enqueue('nap', 'works'))
    await world.advance('1s')
    heart.wiring.crash()
    await world.advance('10s')
    await world.heart()

    expect((await world.finish(run)).result).toBe('works')
  })

  test('500 waiters share their requests', async () => {
    const { world, client } = await napping()
    const ids = await Promise.all(times(500, (index) => client.enqueue('nap', index)))
    const runs = Promise.all(ids.map((id) => client.waitForRun(id)))
    await world.advance('3s')
    let requests = 0
    client.wiring.intercept = (_subject, _body, send) => send().finally(() => requests++)
    await world.advance('1s')

    expect(requests).toBeLessThan(20)
    expect((await world.finish(runs)).map(({ result }) => result)).toEqual(times(500, (index) => index))
  })

  test('refuses an unknown run or option, and rejects when its dispatcher stops', async () => {
    const { world, client } = await napping()
    const id = await client.enqueue('nap')
    await expect(client.waitForRun('nobody')).rejects.toEqual(refusal('NOT_FOUND', 'nobody'))
    await expect(client.waitForRun(id, { timeOut: '1s' })).rejects.toEqual(refusal('VALIDATION_FAILED', 'timeOut'))

    const waiting = outcomeOf(client.waitForRun(id))
    await world.settle()
    await world.finish(client.stop())
    expect(await waiting).toEqual(refusal('NOT_STARTED', 'The run goes on'))
  })
})
