import { describe, expect, test } from 'vitest'
import { stepScene } from '../../support/step-scene.ts'
import { buses } from '../../support/world.ts'

describe.each(buses)('work outside steps while a wait is open, over $bus', (setting) => {
  const warnings = (world) => world.logs.filter(({ msg }) => msg.includes('outside a step'))

  test.each([
    ['returns', async () => 'done'],
    ['asks for a step', ({ step }) => step('after', () => 'done')],
    ['makes a request', ({ enqueue }) => enqueue('other').then(() => 'done')],
    ['reports progress and returns', ({ progress }) => progress(1).then(() => 'done')],
  ])('a handler that then %s does not sleep on with the loser of its race', async (_, goOn) => {
    const { world, durable, start, ran, work, calls } = await stepScene(setting)
    durable('other', () => {})
    durable('race', async (context) => {
      await Promise.race([context.receive('never'), context.step('quick', work('quick'))])
      await world.sleep(5000)
      return goOn(context)
    })
    const dispatcher = await start()
    const id = await dispatcher.enqueue('race')
    await world.advance('10s')

    expect(await dispatcher.getRun(id)).toMatchObject({ state: 'completed', result: 'done', attempts: 1 })
    expect(ran).toEqual(['quick'])
    expect(calls.filter((call) => call.id === id)).toHaveLength(2)
    expect(warnings(world)).toHaveLength(1)
  })

  test('a later replay gets past the same place at once, and a real wait after it holds no slot', async () => {
    const { world, durable, start, calls } = await stepScene(setting)
    durable('approval', async ({ receive, sleep }) => {
      await Promise.race([receive('never'), sleep('short', 0)])
      await world.sleep(5000)
      return (await receive('go')).data
    })
    const dispatcher = await start()
    const id = await dispatcher.enqueue('approval')
    await world.advance('10s')
    expect((await dispatcher.getRun(id)).waiting.map(({ name }) => name)).toEqual(['never', 'go'])

    await dispatcher.send(id, 'go', 7)
    await world.advance('5s')
    expect(await dispatcher.getRun(id)).toMatchObject({ state: 'completed', result: 7 })
    expect(calls).toHaveLength(3)
  })

  test('the handler is woken even if the clock has jumped meanwhile', async () => {
    const { world, durable, start } = await stepScene(setting)
    durable('race', async ({ receive, sleep }) => {
      await Promise.race([receive('never'), sleep('short', 0)])
      await world.sleep(1000)
    })
    const dispatcher = await start()
    const id = await dispatcher.enqueue('race')
    await world.settle()
    world.clock.setWallTime('2027-01-05T10:00:00Z')
    await world.advance('10s')
    expect((await dispatcher.getRun(id)).state).toBe('completed')
  })

  test('a timer that was left running wakes the run only a few times', async () => {
    const { world, durable, start, calls } = await stepScene(setting)
    durable('other', () => {})
    const ticking = async ({ enqueue, receive }) => {
      const tick = () => world.sleep(1000).then(() => enqueue('other').then(tick))
      tick().catch(() => {})
      await receive('go')
    }
    durable('ticking', ticking, { timeout: '30s', retry: { attempts: 1 } })
    const dispatcher = await start()
    const id = await dispatcher.enqueue('ticking')
    await world.advance('3m')

    expect(await dispatcher.getRun(id)).toMatchObject({ state: 'pending', waiting: [{ name: 'go' }] })
    expect(calls.filter((call) => call.id === id).length).toBeLessThanOrEqual(5)
  })
})
