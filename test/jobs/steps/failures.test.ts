import { describe, expect, test } from 'vitest'
import { PermanentError } from '../../../index.ts'
import { fail } from '../../support/scene.ts'
import { stepScene } from '../../support/step-scene.ts'
import { buses } from '../../support/world.ts'

describe.each(buses)('a failure beside other steps and waits, over $bus', (setting) => {
  test('a failure that won a race wins it in a replay, though the loser was saved first', async () => {
    const { world, durable, start } = await stepScene(setting)
    const winners = []
    durable('race', async ({ step, sleep }) => {
      const slow = step('slow', () => world.sleep('1s').then(() => 'slow'))
      winners.push(await Promise.race([slow, step('broken', fail)]).catch(() => 'failure'))
      await step('fallback', () => world.sleep('2s'))
      await sleep('pause', '5s')
    })
    await (await start()).enqueue('race')
    await world.advance('8s')

    expect(winners).toEqual(['failure', 'failure'])
  })

  test('a failure that lost a race loses it in a replay', async () => {
    const { world, durable, start } = await stepScene(setting)
    const winners = []
    durable('race', async ({ step, sleep }) => {
      const broken = step('broken', () => world.sleep('1s').then(fail))
      winners.push(await Promise.race([broken, step('quick', () => 'quick')]).catch(() => 'failure'))
      await sleep('pause', '5s')
    })
    await (await start()).enqueue('race')
    await world.advance('8s')

    expect(winners).toEqual(['quick', 'quick'])
  })

  test('a step that failed before the handler awaited it was not caught, so the retry runs it', async () => {
    const { world, durable, start } = await stepScene(setting)
    durable('early', async ({ step, attempt }) => {
      const early = step('early', () => (attempt === 1 ? fail() : 'mended'))
      await step('one', () => world.sleep('1s'))
      await step('two', () => 2)
      return await early
    })
    const dispatcher = await start()
    const id = await dispatcher.enqueue('early')
    await world.advance('10s')

    expect(await dispatcher.getRun(id)).toMatchObject({ state: 'completed', result: 'mended', attempts: 2 })
  })

  test('a failure that is awaited late and then caught is saved', async () => {
    const { world, durable, start, ran, work } = await stepScene(setting)
    durable('late', async ({ step, sleep }) => {
      const early = step('early', work('early', fail))
      await step('one', () => world.sleep('1s'))
      const outcome = await early.catch(() => 'caught')
      await sleep('pause', '1s')
      return outcome
    })
    const dispatcher = await start()
    const id = await dispatcher.enqueue('late')
    await world.advance('3s')

    expect([(await dispatcher.getRun(id)).result, ran]).toEqual(['caught', ['early']])
  })

  test('a child that failed before its parent awaited it can be retried, and then the parent', async () => {
    const { world, durable, start } = await stepScene(setting)
    let isMended = false
    durable('child', () => (isMended ? 'mended' : Promise.reject(new PermanentError('broken'))))
    durable('parent', async ({ call, sleep }) => {
      const child = call('child', 'child')
      await sleep('meanwhile', '1s')
      return await child
    })
    const dispatcher = await start()
    const id = await dispatcher.enqueue('parent')
    await world.advance('10s')
    expect((await dispatcher.getRun(id)).state).toBe('failed')

    isMended = true
    await dispatcher.retryRun((await dispatcher.listSteps(id)).find(({ runId }) => runId).runId)
    await dispatcher.retryRun(id)
    await world.advance('1s')
    expect(await dispatcher.getRun(id)).toMatchObject({ state: 'completed', result: 'mended' })
  })

  test("a child's failure keeps its place in a race, though the Heart is first asked whether it stands", async () => {
    const { world, durable, start } = await stepScene(setting)
    const winners = []
    durable('child', () => Promise.reject(new PermanentError('broken')))
    durable('parent', async ({ call, sleep }) => {
      const racers = [call('child', 'child', undefined, { after: '1s' }), sleep('patience', '2s')]
      winners.push(await Promise.race(racers).catch(() => 'failure'))
      await sleep('pause', '1s')
    })
    const dispatcher = await start()
    await dispatcher.enqueue('parent')
    await world.advance(500)
    await dispatcher.pauseJob('parent')
    await world.advance('3s')
    dispatcher.wiring.intercept = (subject, body, send) =>
      `${subject} ${body}`.includes('waitAgain') ? world.sleep(100).then(send) : send()
    await dispatcher.resumeJob('parent')
    await world.advance('3s')

    expect(winners).toEqual(['failure', 'failure'])
  })
})
