import { describe, expect, test } from 'vitest'
import { refusal, times } from '../../support/scene.ts'
import { stepScene } from '../../support/step-scene.ts'
import { buses } from '../../support/world.ts'

const KIB = 1024
const circular = () => {
  const value = { self: undefined }
  return Object.assign(value, { self: value })
}

describe.each(buses)('$bus on $store', (setting) => {
  test.each([
    [
      'a step inside a step',
      ({ step }) => step('outer', () => step('inner', () => 1)),
      /"inner" is inside step "outer".*Move it out/,
    ],
    [
      'a sleep inside a step',
      ({ step, sleep }) => step('outer', () => sleep('nap', '1s')),
      /sleep "nap" is inside step/,
    ],
    [
      'a name in flight',
      ({ step }) => Promise.all(times(2, () => step('item', () => 1))),
      /"item".*in flight.*its own name/,
    ],
    ['a result that is a BigInt', ({ step }) => step('count', () => ({ total: 1n })), /result of step "count".*total/],
    ['a result that is circular', ({ step }) => step('graph', circular), /result of step "graph"/],
    ['a result that is a Map', ({ step }) => step('index', () => new Map([[1, 2]])), /result of step "index".*Map/],
    [
      'a result that is too large',
      ({ step }) => step('page', () => 'x'.repeat(256 * KIB)),
      /result of step "page".*256 KiB/,
    ],
    ['a step without a name', ({ step }) => step(() => 1), /name of a step/],
    ['a step that is given a promise', ({ step }) => step('plan', Promise.resolve(1)), /a name and a function/],
    ['a sleep without a name', ({ sleep }) => sleep('1h'), /sleep/],
    ['a timeout that is no time', ({ receive }) => receive('go', { timeout: 'soon' }), /timeout of receive/],
    ['a receive of no names', ({ receive }) => receive([]), /names to receive/],
  ])('%s fails the run at once, even if it is caught, and what was saved is kept', async (_name, mistake, message) => {
    const { world, durable, work, ran, start, calls } = await stepScene(setting)
    let isMended = false
    durable('mistaken', async (context) => {
      await context.step('paid', work('paid'))
      if (!isMended) await mistake(context).catch(() => {})
    })
    const dispatcher = await start()
    const id = await dispatcher.enqueue('mistaken')
    await world.advance('2s')
    expect(await dispatcher.getRun(id)).toMatchObject({
      state: 'failed',
      error: { message: expect.stringMatching(message) },
    })
    expect(calls).toHaveLength(1)

    isMended = true
    await dispatcher.retryRun(id)
    await world.settle()
    expect([(await dispatcher.getRun(id)).state, ran]).toEqual(['completed', ['paid']])
  })

  test('a name that was a step and is now a wait fails the run, until the wait has a name of its own', async () => {
    const { world, durable, work, ran, start } = await stepScene(setting)
    let sleepName
    durable('changed', async ({ step, sleep, receive }) => {
      if (sleepName) await sleep(sleepName, 0)
      await step('pause', work('pause'))
      await receive('go')
    })
    const dispatcher = await start()
    const id = await dispatcher.enqueue('changed')
    await world.settle()
    sleepName = 'pause'
    await dispatcher.send(id, 'go')
    await world.settle()
    expect((await dispatcher.getRun(id)).error.message).toMatch(/sleep "pause".*as a step.*name of its own/)

    sleepName = 'nap'
    await dispatcher.retryRun(id)
    await world.settle()
    expect([(await dispatcher.getRun(id)).state, ran]).toEqual(['completed', ['pause']])
  })

  test('a run may have 1,000 steps, and the next does not run', async () => {
    const { world, durable, work, ran, start } = await stepScene(setting)
    durable('endless', async ({ step }) => {
      await Promise.all(times(1000, (index) => step(`step ${index}`, work('step'))))
      await step('one more', work('one more'))
    })
    const dispatcher = await start()
    const id = await dispatcher.enqueue('endless')
    await world.settle()

    expect(await dispatcher.getRun(id)).toMatchObject({
      state: 'failed',
      attempts: 1,
      error: { code: 'LIMIT_EXCEEDED' },
    })
    expect([ran.length, (await dispatcher.listSteps(id)).length]).toEqual([1000, 1000])
  })

  test('a message is refused if it is too large, or if 1,000 are unread', async () => {
    const { world, durable, start } = await stepScene(setting)
    durable('slow', ({ receive }) => receive('read one').then(() => Promise.all([receive('note'), receive('never')])))
    const dispatcher = await start()
    const id = await dispatcher.enqueue('slow')
    await expect(dispatcher.send(id, 'note', 'x'.repeat(256 * KIB))).rejects.toEqual(
      refusal('LIMIT_EXCEEDED', '256 KiB'),
    )
    await Promise.all(times(1000, (index) => dispatcher.send(id, 'note', index)))
    await expect(dispatcher.send(id, 'note')).rejects.toEqual(refusal('LIMIT_EXCEEDED', '1000 unread'))

    await dispatcher.send(id, 'read one')
    await world.settle()
    expect(await dispatcher.send(id, 'note')).toEqual({ outcome: 'sent' })
  })
})

test('a run keeps at most 16 MiB in all', async () => {
  const { world, durable, start } = await stepScene(buses[0])
  const text = 'x'.repeat(255 * KIB)
  durable('hoarder', async ({ step }) => {
    for (;;) await step('page', () => text)
  })
  const dispatcher = await start()
  const id = await dispatcher.enqueue('hoarder')
  await world.settle()

  expect(await dispatcher.getRun(id)).toMatchObject({
    state: 'failed',
    attempts: 1,
    error: { message: expect.stringContaining('16 MiB') },
  })
  expect(await dispatcher.listSteps(id)).toHaveLength(64)
})
