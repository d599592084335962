import { describe, expect, test } from 'vitest'
import { fail } from '../../support/scene.ts'
import { stepScene } from '../../support/step-scene.ts'
import { buses } from '../../support/world.ts'

describe.each(buses)('steps inside middleware that takes time, over $bus', (setting) => {
  const closingSlowly = (world) => ({ around: (_context, next) => next().finally(() => world.sleep('2s')) })

  test('a handler that returns with a wait still open completes its run', async () => {
    const { world, durable, start } = await stepScene(setting)
    durable('race', ({ receive, step }) => Promise.race([receive('never'), step('quick', () => 'done')]))
    const dispatcher = await start({ middleware: [closingSlowly(world)] })
    const id = await dispatcher.enqueue('race')
    await world.advance('3s')

    expect(await dispatcher.getRun(id)).toMatchObject({ state: 'completed', result: 'done' })
  })

  test('a failure is not saved as caught when another branch of the handler goes on after the throw', async () => {
    const { world, durable, start, ran, work } = await stepScene(setting)
    durable('both', ({ step, attempt }) =>
      Promise.all([
        step('slow', () => world.sleep('1s')).then(() => step('next', work('next'))),
        step('flaky', () => (attempt === 1 ? fail() : 'mended')),
      ]),
    )
    const dispatcher = await start({ middleware: [closingSlowly(world)] })
    const id = await dispatcher.enqueue('both')
    await world.advance('10s')

    expect(await dispatcher.getRun(id)).toMatchObject({ state: 'completed', result: ['next', 'mended'] })
    expect(ran).toEqual(['next'])
  })

  test('a wait in middleware fails the run at once, and says where it belongs', async () => {
    const { world, durable, start } = await stepScene(setting)
    durable('plain', () => {})
    const dispatcher = await start({ middleware: [{ around: ({ receive }, next) => receive('approval').then(next) }] })
    const id = await dispatcher.enqueue('plain')
    await world.advance('1s')

    const error = { message: expect.stringContaining('Move the wait into the handler') }
    expect(await dispatcher.getRun(id)).toMatchObject({ state: 'failed', attempts: 1, error })
  })
})
