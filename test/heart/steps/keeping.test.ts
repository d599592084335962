import { describe, expect, test } from 'vitest'
import { PermanentError } from '../../../index.ts'
import { auditQueues } from '../../support/queue-audit.ts'
import { all } from '../../support/scene.ts'
import { stepScene } from '../../support/step-scene.ts'
import { everywhere } from '../../support/world.ts'

async function notesOfRuns({ store }) {
  const notes = await store.transact('read', (tx) => tx.find({ table: 'notes', order: { column: 'id' } }))
  return notes.filter(({ id }) => /^(journal|inbox|message):/.test(id))
}

async function exported({ service: { client } }) {
  const lines = []
  for (let cursor, isFirst = true; isFirst || cursor; isFirst = false) {
    const page = await client.call('admin.export', { cursor })
    lines.push(...page.lines)
    cursor = page.cursor
  }
  return lines
}

describe.each(everywhere)('$bus on $store', (setting) => {
  test('steps and unread messages go when their run does, by retention or by being discarded', async () => {
    const { world, durable, start } = await stepScene(setting, { retention: { runs: '1h' } })
    durable('brief', async ({ step, receive, input }) => {
      await step('one', () => 1)
      await receive('go')
      if (input) throw new PermanentError('No')
    })
    const dispatcher = await start()
    const ids = [await dispatcher.enqueue('brief'), await dispatcher.enqueue('brief', 'fails')]
    for (const id of ids) for (const name of ['unread', 'go']) await dispatcher.send(id, name)
    await world.skipTo('12:00')
    await world.advance('1m')
    expect((await all(dispatcher.listRuns())).map(({ id }) => id)).toEqual([ids[1]])
    expect(await dispatcher.listSteps(ids[1])).toHaveLength(2)

    await dispatcher.discardRun(ids[1])
    expect(await notesOfRuns(world)).toEqual([])
  })

  test('a run that waits for longer than the retention keeps its steps, its children and its budget', async () => {
    const { world, durable, work, ran, start } = await stepScene(setting, { retention: { runs: '1h', events: '1h' } })
    durable('child', work('child'))
    durable('patient', async (context) => {
      const results = [await context.step('pay', () => context.spend(3)), await context.call('child', 'child')]
      await context.sleep('a week', '7d')
      return [results[1], context.budget]
    })
    const dispatcher = await start()
    const id = await dispatcher.enqueue('patient', undefined, { budget: { cost: 10, runs: 5 } })
    await world.skipTo('2027-01-08T10:00:00Z')
    await world.advance('1m')
    await world.skipTo('2027-01-11T10:00:00Z')

    expect((await dispatcher.getRun(id)).result).toEqual(['child', { cost: 7, runs: 3 }])
    expect(ran).toEqual(['child'])
  })

  test('waiting runs are exported with their steps and messages, and go on in another store', async () => {
    const [from, to] = [await stepScene(setting), await stepScene({ bus: 'embedded', store: 'memory' })]
    for (const { durable, work } of [from, to]) {
      durable('child', ({ sleep }) => sleep('nap', '1h').then(() => 'child'))
      durable('agent', async ({ step, call, receive }) => {
        const lengths = []
        // More than one page of the export holds.
        for (let page = 0; page < 8; page++)
          lengths.push(
            (
              await step(
                'read',
                work('read', () => 'x'.repeat(200_000)),
              )
            ).length,
          )
        return [lengths.length, await call('child', 'child'), await receive('note'), await receive('note')]
      })
    }
    const source = await from.start()
    const id = await source.enqueue('agent')
    await source.send(id, 'note', 'early', { idempotencyKey: 'once' })
    await from.world.settle()

    const target = await to.start()
    const lines = await exported(source)
    for (const line of [...lines, ...lines]) await target.service.client.call('admin.import', { line })
    expect(await target.listSteps(id)).toEqual(await source.listSteps(id))
    expect(await auditQueues(to.world.store)).toEqual([])
    await target.send(id, 'note', 'again', { idempotencyKey: 'once' })
    await target.send(id, 'note', 'late')
    await to.world.skipTo('11:00')

    const notes = ['early', 'late'].map((data) => ({ name: 'note', data }))
    expect((await target.getRun(id)).result).toEqual([8, 'child', ...notes])
    expect(to.ran).toEqual([])
  })
})
