import { describe, expect, test } from 'vitest'
import { z } from 'zod'
import { PermanentError, RetryAfter } from '../../../index.ts'
import { gate } from '../../support/gate.ts'
import { all, fail, refusal, times } from '../../support/scene.ts'
import { never, stepScene } from '../../support/step-scene.ts'
import { at, buses, everywhere } from '../../support/world.ts'

describe.each(everywhere)('$bus on $store', (setting) => {
  test('after a crash in the third of three steps, only the third runs again', async () => {
    const { world, durable, work, ran, start, calls } = await stepScene(setting)
    durable('report', async ({ step }) => [
      await step('one', work('one')),
      await step('two', work('two')),
      await step(
        'three',
        work('three', () => (calls.length === 1 ? never() : 'three')),
      ),
    ])
    const first = await start({ lease: '3s' })
    const id = await first.enqueue('report')
    await world.settle()
    first.wiring.crash()

    const second = await start()
    await world.advance('5s')
    expect(ran).toEqual(['one', 'two', 'three', 'three'])
    expect(await second.getRun(id)).toMatchObject({ state: 'completed', result: ['one', 'two', 'three'] })
  })

  test('a loop may use one name, and a retry goes on from the round that failed', async () => {
    const { world, durable, work, ran, start } = await stepScene(setting)
    durable('pages', async ({ step, attempt }) => {
      const pages = []
      for (const page of [0, 1, 2, 3])
        pages.push(
          await step(
            'page',
            work(`page ${page}`, () => (page === 2 && attempt === 1 ? fail() : page)),
          ),
        )
      return pages
    })
    const dispatcher = await start()
    const id = await dispatcher.enqueue('pages')
    await world.advance('1s')

    expect(ran).toEqual(['page 0', 'page 1', 'page 2', 'page 2', 'page 3'])
    expect(await dispatcher.getRun(id)).toMatchObject({
      result: [0, 1, 2, 3],
      attempts: 2,
      failedAttempts: [{ attempt: 1, at: at('10:00'), message: 'boom' }],
    })
  })

  test('a journal that is longer than a reply is replayed in pages, and nothing is saved twice', async () => {
    const { world, durable, work, ran, start } = await stepScene(setting)
    durable('large', async ({ step, sleep }) => {
      const texts = []
      for (const index of times(12, String))
        texts.push(
          await step(
            'text',
            work(index, () => index.padEnd(200_000, 'é').slice(0, 120_000)),
          ),
        )
      await sleep('pause', '1s')
      return texts.map((text) => `${Number.parseInt(text, 10)} ${text.length}`)
    })
    const dispatcher = await start()
    const id = await dispatcher.enqueue('large')
    await world.settle()
    const sent = []
    dispatcher.wiring.intercept = (subject, body, send) => {
      sent.push({ subject, body })
      return send()
    }
    await world.advance('1s')

    expect(ran).toEqual(times(12, String))
    expect((await dispatcher.getRun(id)).result).toEqual(times(12, (index) => `${index} 120000`))
    expect(sent.filter(({ subject }) => subject.endsWith('work.journal')).length).toBeGreaterThan(1)
    expect(sent.filter(({ body }) => body.includes('é'))).toEqual([])
    expect(await dispatcher.listSteps(id)).toHaveLength(13)
  })

  test("names and results are users' text, whatever they hold", async () => {
    const { world, durable, work, ran, start } = await stepScene(setting)
    const names = ["'; DROP TABLE heart_notes; --", 'a/0000001', '0 a', 'a', '*.>', '__proto__', '🫀']
    const odd = 'nul \0, half \ud800'
    durable('odd', async ({ step, sleep }) => {
      const results = await Promise.all(
        names.map((name) =>
          step(
            name,
            work(name, () => name + odd),
          ),
        ),
      )
      await sleep('pause', '1s')
      return results
    })
    const dispatcher = await start()
    const id = await dispatcher.enqueue('odd')
    await world.advance('1s')

    expect(ran).toEqual(names)
    expect((await dispatcher.getRun(id)).result).toEqual(names.map((name) => name + odd))
  })
})

describe.each(buses)('$bus on $store', (setting) => {
  test('a step gives the JSON form of its result, the first time as in a replay', async () => {
    const { world, durable, start } = await stepScene(setting)
    const seen = []
    durable('dates', async ({ step, sleep }) => {
      seen.push([await step('date', () => ({ when: at('09:00'), gone: undefined })), await step('nothing', () => {})])
      await sleep('pause', '1s')
    })
    await (await start()).enqueue('dates')
    await world.advance('1s')

    expect(seen).toStrictEqual(times(2, () => [{ when: '2027-01-04T09:00:00.000Z' }, undefined]))
  })

  test('a step resolves only once its result is committed', async () => {
    const { world, heart, durable, start } = await stepScene(setting)
    const [inStep, commit] = [gate(), gate()]
    let isPast = false
    durable('careful', async ({ step }) => {
      await step('one', () => {
        heart.wiring.aroundCommit = (apply) => commit.opened.then(apply)
        inStep.open()
      })
      isPast = true
    })
    await (await start()).enqueue('careful')
    await inStep.opened
    await world.settle()
    expect(isPast).toBe(false)
    commit.open()
    await world.settle()
    expect(isPast).toBe(true)
  })

  test('a failure that the handler caught is thrown again in a replay, without the step running', async () => {
    const { world, durable, work, ran, start } = await stepScene(setting)
    const caught = []
    const declined = Object.assign(new TypeError('Card declined'), { code: 402, cardNumber: 'secret' })
    durable('pay', async ({ step, sleep }) => {
      await step(
        'charge',
        work('charge', () => Promise.reject(declined)),
      ).catch((error) => caught.push(error))
      await sleep('grace', '1s')
    })
    const dispatcher = await start()
    const id = await dispatcher.enqueue('pay')
    await world.advance('1s')

    expect(ran).toEqual(['charge'])
    expect(caught[0]).toBe(declined)
    expect(caught[1]).toMatchObject({ name: 'TypeError', message: 'Card declined', code: 402, stack: declined.stack })
    const steps = await all(dispatcher.listSteps(id))
    expect(steps[0]).toMatchObject({ name: 'charge', kind: 'step', error: { message: 'Card declined', code: 402 } })
    expect(JSON.stringify(steps)).not.toContain('secret')
  })

  test('a failure that is caught and thrown on is not saved, so the retry runs the step', async () => {
    const { world, durable, work, ran, start } = await stepScene(setting)
    durable('pay', ({ step, attempt }) =>
      step(
        'charge',
        work('charge', () => (attempt === 1 ? fail() : 'paid')),
      ).catch((cause) => {
        throw new Error('Could not charge', { cause })
      }),
    )
    const dispatcher = await start()
    const id = await dispatcher.enqueue('pay')
    await world.advance('1s')

    expect(ran).toEqual(['charge', 'charge'])
    expect(await dispatcher.getRun(id)).toMatchObject({ state: 'completed', result: 'paid' })
  })

  test('when one of two steps side by side throws, the other is still saved, and the failure is not', async () => {
    const { world, durable, work, ran, start } = await stepScene(setting)
    durable('both', ({ step, attempt }) =>
      Promise.all([
        step(
          'slow',
          work('slow', () => world.sleep('2s').then(() => 'slow')),
        ),
        step(
          'flaky',
          work('flaky', () => (attempt === 1 ? fail() : 'flaky')),
        ),
      ]),
    )
    const dispatcher = await start()
    const id = await dispatcher.enqueue('both')
    await world.advance('4s')

    expect(ran).toEqual(['slow', 'flaky', 'flaky'])
    expect((await dispatcher.getRun(id)).result).toEqual(['slow', 'flaky'])
  })

  test('a race has the same winner in a replay, whatever the order of asking', async () => {
    const { world, durable, start } = await stepScene(setting)
    const winners = []
    durable('race', async ({ step, sleep }) => {
      const slow = step('slow', () => world.sleep('2s').then(() => 'slow'))
      winners.push(await Promise.race([slow, step('fast', () => world.sleep('1s').then(() => 'fast'))]))
      await sleep('pause', '5s')
    })
    await (await start()).enqueue('race')
    await world.advance('7s')

    expect(winners).toEqual(['fast', 'fast'])
  })

  test('RetryAfter in a step runs that step again at its time, and uses no attempt', async () => {
    const { world, durable, work, ran, start, starts } = await stepScene(setting)
    durable('throttled', async ({ step }) => {
      await step('one', work('one'))
      await step(
        'two',
        work('two', () => ran.length < 3 && Promise.reject(new RetryAfter('5s'))),
      )
    })
    const dispatcher = await start()
    const id = await dispatcher.enqueue('throttled')
    await world.advance('5s')

    expect([ran, starts()]).toEqual([
      ['one', 'two', 'two'],
      ['10:00', '10:00:05'],
    ])
    expect(await dispatcher.getRun(id)).toMatchObject({ state: 'completed', attempts: 1 })
  })

  test('retryRun keeps the steps of a run that failed for good', async () => {
    const { world, durable, work, ran, start } = await stepScene(setting)
    let isBroken = true
    durable('mended', async ({ step }) => {
      await step('one', work('one'))
      await step(
        'two',
        work('two', () => isBroken && Promise.reject(new PermanentError('No'))),
      )
    })
    const dispatcher = await start()
    const id = await dispatcher.enqueue('mended')
    await world.settle()
    expect(await dispatcher.getRun(id)).toMatchObject({ state: 'failed', attempts: 1 })

    isBroken = false
    await dispatcher.retryRun(id)
    await world.settle()
    expect(ran).toEqual(['one', 'two', 'two'])
    expect((await dispatcher.getRun(id)).state).toBe('completed')
  })

  test('listSteps gives each step and wait with its times, and its result or error', async () => {
    const { world, durable, start } = await stepScene(setting)
    durable('child', () => 7)
    durable('parent', async ({ step, sleep, receive, call }) => {
      await step('plan', () => world.sleep('1s').then(() => ['a']))
      await sleep('nap', '1s')
      await call('count', 'child')
      await world.sleep('1s')
      await receive('go', { timeout: '1h' })
    })
    const dispatcher = await start()
    const id = await dispatcher.enqueue('parent')
    await world.advance('3s')

    const [start0, second1, second2, second3] = ['10:00', '10:00:01', '10:00:02', '10:00:03'].map(at)
    expect(await dispatcher.listSteps(id)).toEqual([
      { name: 'plan', kind: 'step', startedAt: start0, endedAt: second1, result: ['a'] },
      { name: 'nap', kind: 'sleep', startedAt: second1, until: second2, endedAt: second2 },
      { name: 'count', kind: 'child', startedAt: second2, endedAt: second2, runId: expect.any(String), result: 7 },
      { name: 'go', kind: 'message', startedAt: second3, until: at('11:00:03') },
    ])
    await expect(dispatcher.listSteps('nobody')).rejects.toEqual(refusal('NOT_FOUND', 'nobody'))
  })

  test('only a job with an output keeps its result, and one that fails the schema is not retried', async () => {
    const { world, job, start, calls } = await stepScene(setting)
    const output = z.object({ count: z.coerce.number() })
    job('plain', { run: () => 10n })
    job('typed', { output, run: ({ input }) => input })
    const dispatcher = await start()
    const ids = [
      await dispatcher.enqueue('plain'),
      await dispatcher.enqueue('typed', { count: '3', extra: 1 }),
      await dispatcher.enqueue('typed', { count: 'many' }),
    ]
    await world.advance('30s')

    const [plain, right, wrong] = await Promise.all(ids.map((id) => dispatcher.getRun(id)))
    expect([plain.state, plain.result]).toEqual(['completed', undefined])
    expect(right.result).toEqual({ count: 3 })
    expect(wrong).toMatchObject({ state: 'failed', error: { code: 'VALIDATION_FAILED' } })
    expect(wrong.error.message).toMatch(/result of job "typed".*count/)
    expect(calls).toHaveLength(3)
  })

  test('a run shows its last progress, and its ten latest failed attempts', async () => {
    const { world, job, start } = await stepScene(setting)
    job('stubborn', {
      retry: { attempts: 12, backoff: '1s', maxBackoff: '1s', jitter: 0 },
      async run({ progress, attempt }) {
        await progress({ attempt })
        throw new Error(`No ${attempt}`)
      },
    })
    const dispatcher = await start()
    const id = await dispatcher.enqueue('stubborn')
    await world.advance('12s')

    const { lastProgress, failedAttempts } = await dispatcher.getRun(id)
    expect(lastProgress).toEqual({ attempt: 12 })
    expect(failedAttempts.map(({ message }) => message)).toEqual(times(10, (index) => `No ${index + 3}`))
    expect(failedAttempts.at(-1).at).toEqual(at('10:00:11'))
  })

  test('a job without steps sends no request about them, and stores no journal', async () => {
    const { world, job, start } = await stepScene(setting)
    job('leaf')
    job('plain', { orchestrator: true, run: ({ enqueue }) => enqueue('leaf') })
    const dispatcher = await start()
    const sent = []
    dispatcher.wiring.intercept = (subject, body, send) => {
      sent.push(subject + body)
      return send()
    }
    await dispatcher.enqueue('plain')
    await world.settle()

    expect(sent.join()).toContain('settle')
    expect(sent.join()).not.toMatch(/journal|save/)
    const notes = await world.store.transact('read', (tx) => tx.find({ table: 'notes', order: { column: 'id' } }))
    expect(notes.filter(({ id }) => /^(journal|inbox):/.test(id))).toEqual([])
  })
})
