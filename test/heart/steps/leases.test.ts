import { describe, expect, test } from 'vitest'
import { entryId } from '../../../heart/state/journal.ts'
import { gate } from '../../support/gate.ts'
import { lost } from '../../support/process-wiring.ts'
import { outcomeOf, refusal } from '../../support/scene.ts'
import { never, stepScene } from '../../support/step-scene.ts'
import { everywhere } from '../../support/world.ts'

describe.each(everywhere)('$bus on $store', (setting) => {
  test('a worker that has lost its lease saves no step, and starts no other', async () => {
    const { world, durable, work, ran, start, calls } = await stepScene(setting)
    const thawed = gate()
    const outcomes = []
    durable('fenced', async ({ step, receive }) => {
      const isFirst = calls.length === 1
      outcomes.push(await outcomeOf(step('charge', () => (isFirst ? thawed.opened.then(() => 'stale') : 'fresh'))))
      await step('mail', work(`mail ${outcomes.at(-1)}`))
      await receive('never')
    })
    const frozen = await start({ lease: '3s' })
    const id = await frozen.enqueue('fenced')
    await world.settle()
    frozen.wiring.freeze()
    const other = await start()
    await world.advance('5s')
    thawed.open()
    frozen.wiring.thaw()
    await world.advance('1s')

    expect(outcomes).toEqual(['fresh', refusal('LEASE_LOST')])
    expect(ran).toEqual(['mail fresh'])
    expect((await other.listSteps(id)).map(({ result }) => result)).toEqual(['fresh', 'mail fresh', undefined])
  })

  test.each([
    ['its journal', 'work.journal', []],
    ['a saved step', 'stepEnded', ['one']],
  ])('a worker that is frozen while it waits for %s starts nothing when it thaws', async (_name, mark, ranBefore) => {
    const { world, durable, work, ran, start } = await stepScene(setting)
    durable('fenced', async ({ step, receive }) => {
      await receive('go')
      await step('one', work('one'))
      await step('two', work('two'))
      await receive('never')
    })
    const frozen = await start({ lease: '3s' })
    const id = await frozen.enqueue('fenced')
    await world.settle()
    frozen.wiring.intercept = (subject, body, send) =>
      send().finally(() => {
        if (!(subject + body).includes(mark)) return
        frozen.wiring.intercept = (_subject, _body, again) => again()
        frozen.wiring.freeze()
      })
    await (await start({ jobs: [] })).send(id, 'go')
    await world.settle()
    expect(ran).toEqual(ranBefore)
    await start()
    await world.advance('5s')
    frozen.wiring.thaw()
    await world.advance('1s')

    expect(ran).toEqual(['one', 'two'])
  })

  test('a step or wait whose reply is lost is saved once, and the run goes on', async () => {
    const { world, durable, work, ran, start } = await stepScene(setting)
    durable('child', work('child'))
    durable('parent', async ({ step, call }) => [await step('plan', work('plan')), await call('child', 'child')])
    const dispatcher = await start({ requestTimeout: '2s' })
    const unheard = new Set(['stepEnded', '"kind":"child"'])
    dispatcher.wiring.intercept = (_subject, body, send) =>
      [...unheard].some((mark) => body.includes(mark) && unheard.delete(mark)) ? send().then(lost) : send()
    const id = await dispatcher.enqueue('parent')

    expect(await world.finish(dispatcher.waitForRun(id))).toMatchObject({ result: ['plan', 'child'], attempts: 1 })
    expect([unheard.size, ran]).toEqual([0, ['plan', 'child']])
    expect(await dispatcher.listSteps(id)).toHaveLength(2)
  })

  test('a run that loses a worker between each of its waits is not failed for its lost leases', async () => {
    const { world, durable, start } = await stepScene(setting)
    const crashed = new Set()
    let worker
    durable('unlucky', async ({ step, sleep }) => {
      for (let round = 0; round < 7; round++) {
        await step('work', () => {
          if (crashed.has(round)) return
          crashed.add(round)
          worker.wiring.crash()
          return never()
        })
        await sleep('pause', 100)
      }
    })
    worker = await start({ lease: '1s' })
    const operator = await start({ jobs: [] })
    const id = await operator.enqueue('unlucky', undefined, { after: '1s' })
    for (let second = 0; second < 20; second++) {
      await world.advance('1s')
      if (worker.wiring.dead) worker = await start({ lease: '1s' })
    }

    expect([crashed.size, (await operator.getRun(id)).state]).toEqual([7, 'completed'])
  })

  test('a run whose saved step is damaged fails, and the step does not run again', async () => {
    const { world, durable, work, ran, start } = await stepScene(setting)
    durable('damaged', ({ step, receive }) => step('pay', work('pay')).then(() => receive('go')))
    const dispatcher = await start()
    const id = await dispatcher.enqueue('damaged')
    await world.settle()
    await world.store.transact('write', (transaction) => transaction.remove('notes', [entryId(id, 0)]))
    await dispatcher.send(id, 'go')
    await world.advance('5s')

    expect(await dispatcher.getRun(id)).toMatchObject({
      state: 'failed',
      error: { message: expect.stringContaining('entry 0 is damaged') },
    })
    expect(ran).toEqual(['pay'])
  })
})
