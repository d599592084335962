import Database from 'better-sqlite3'
import { pino } from 'pino'
import { describe, expect, onTestFinished, test } from 'vitest'
import { z } from 'zod'
import { CancelHeartbeat, defineJob, JobDispatcher, ScheduleHeartbeat } from '../../../index.ts'
import { testHeart } from '../../../testing.ts'
import { all, codeOf } from '../../support/policy-scene.ts'
import { at } from '../../support/world.ts'
import { drivers, outboxOf, postgresApplication, silent, sqliteApplication, startDispatcher } from './application.ts'

/** The Heart keeps its store in the application's own file or pool. `ask` runs its input as a run's body. */
async function kitOn(application, heart = {}) {
  const ran = []
  const bodies = []
  const close = defineJob({ name: 'close', input: z.string(), run: ({ input }) => ran.push(input) })
  const run = (context) => bodies[context.input](context)
  const askers = {
    orchestrator: defineJob({ name: 'boss', orchestrator: true, run }),
    plain: defineJob({ name: 'plain', run }),
  }
  const kit = await testHeart({
    now: at('10:00'),
    jobs: [close, ...Object.values(askers)],
    database: application.database,
    heart: { store: application.ownStore(), ...heart },
    logger: silent,
  })
  onTestFinished(kit.stop)
  const enqueueBody = (body, options = {}, kind = 'orchestrator') =>
    askers[kind].enqueue(bodies.push(body) - 1, options)
  return { ...kit, close, ran, enqueueBody }
}

const attempt = (call) => codeOf((async () => call())())

describe.each(drivers)('with $driver', ({ open }) => {
  test.each(['COMMIT', 'ROLLBACK'])('requests share the fate of their transaction: %s', async (end) => {
    const application = await open()
    const { dispatcher, close, ran, advance } = await kitOn(application)
    await dispatcher.scheduleHeartbeat({ id: 'old', job: close, input: 'old', after: '1h' }, 'ann')

    const [id, ...outcomes] = await application.transact(async (tx, run) => {
      await run("INSERT INTO rooms VALUES ('lobby')")
      return [
        await close.enqueue('now', { tx, userId: 'ann', scope: { tenant: 'acme' } }),
        await dispatcher.scheduleHeartbeat({ id: 'new', job: close, input: 'new', after: '1h' }, 'ann', { tx }),
        await dispatcher.cancelHeartbeat('old', { tx }),
      ]
    }, end)
    await advance('1h')

    expect(outcomes).toEqual([{ outcome: 'queued' }, { outcome: 'queued' }])
    expect({ ran, rooms: await application.query('SELECT name FROM rooms'), run: await dispatcher.getRun(id) }).toEqual(
      end === 'COMMIT'
        ? {
            ran: ['now', 'new'],
            rooms: [{ name: 'lobby' }],
            run: expect.objectContaining({ userId: 'ann', scope: { tenant: 'acme' }, state: 'completed' }),
          }
        : { ran: ['old'], rooms: [], run: undefined },
    )
    expect(await outboxOf(application)).toEqual([])
  })

  test('a savepoint that is rolled back takes only its own requests with it', async () => {
    const application = await open()
    const { close, ran, runJobs } = await kitOn(application)

    await application.transact(async (tx, run) => {
      await close.enqueue('before', { tx })
      await run('SAVEPOINT part')
      await close.enqueue('inside', { tx })
      await run('ROLLBACK TO SAVEPOINT part')
      await close.enqueue('after', { tx })
    })
    await runJobs()

    expect(ran).toEqual(['before', 'after'])
  })

  test('a bad request is refused before anything is written', async () => {
    const application = await open()
    const { dispatcher, close } = await kitOn(application)
    const spec = { id: 'a', job: close, input: 'x' }

    const codes = await application.transact(async (tx) => [
      await attempt(() => close.enqueue(7, { tx })),
      await attempt(() => close.enqueue('x', { tx, delay: '1h' })),
      await attempt(() => dispatcher.scheduleHeartbeat(spec, 'ann', { tx })),
      await attempt(() => dispatcher.scheduleHeartbeat({ ...spec, after: 0 }, undefined, { tx })),
      await attempt(() => dispatcher.scheduleHeartbeat({ ...spec, recurrence: { cron: '0 0 31 2 *' } }, 'ann', { tx })),
      await attempt(() => dispatcher.cancelHeartbeat('a\0', { tx })),
      await attempt(() => close.enqueue('x', { tx: null })),
      await attempt(() => close.enqueue('x'.repeat(300_000), { tx })),
    ])

    expect(codes).toEqual([...Array(7).fill('VALIDATION_FAILED'), 'LIMIT_EXCEEDED'])
    expect(await outboxOf(application)).toEqual([])
  })

  test('a row that the door refuses is kept as a failed run, and no refused row blocks another', async () => {
    const application = await open()
    const banned = new Set(['bob'])
    const heart = { admit: ({ userId }) => !banned.has(userId), limits: { minInterval: '1h' } }
    const { dispatcher, close, ran, runJobs } = await kitOn(application, heart)
    const spec = { id: 'a', job: close, input: 'scheduled' }

    const [refused, unknown] = await application.transact(async (tx) => [
      await close.enqueue('refused', { tx, userId: 'bob' }),
      await dispatcher.enqueue('misspelled', undefined, { tx }),
      await dispatcher.scheduleHeartbeat({ ...spec, recurrence: { every: '1s' } }, 'ann', { tx }),
      await dispatcher.scheduleHeartbeat({ ...spec, after: 0 }, 'ann', { tx }),
      await close.enqueue('enqueued', { tx }),
    ])
    await runJobs()

    expect(ran.sort()).toEqual(['enqueued', 'scheduled'])
    expect(await dispatcher.getRun(refused)).toMatchObject({ state: 'failed', error: { code: 'FORBIDDEN' } })
    expect(await dispatcher.getRun(unknown)).toMatchObject({ state: 'failed', error: { code: 'UNKNOWN_JOB' } })
    expect(await outboxOf(application)).toEqual([{ role: 'admin', refusal: expect.stringContaining('LIMIT_EXCEEDED') }])

    banned.clear()
    await dispatcher.retryRun(refused)
    await runJobs()
    expect(ran).toContain('refused')
  })

  test('a repeated `idempotencyKey` gives the same run, with `tx` or without', async () => {
    const application = await open()
    const { close, ran, runJobs } = await kitOn(application)
    const options = { idempotencyKey: 'order-1' }
    const inTransaction = () => application.transact((tx) => close.enqueue('x', { ...options, tx }))

    const ids = [await inTransaction(), await inTransaction(), await close.enqueue('x', options)]
    await runJobs()

    expect(ids).toEqual(Array(3).fill(ids[0]))
    expect(ran).toEqual(['x'])
  })

  test("a run's rows inherit its user, scope and workflow, after it has ended and however often it executes", async () => {
    const application = await open()
    const { dispatcher, close, ran, advance, enqueueBody } = await kitOn(application)
    const id = await enqueueBody(
      async ({ enqueue, publish, attempt }) => {
        await application.transact(async (tx) => {
          await enqueue(close, 'by context', { tx })
          await close.enqueue('by job', { tx })
          await publish(new ScheduleHeartbeat({ id: 'a', job: close, input: 'published', after: '1m' }), { tx })
        })
        if (attempt === 1) throw new Error('It fails after its commit.')
      },
      { userId: 'ann', scope: { tenant: 'acme' } },
    )

    await advance('2m')

    const { userId, scope, workflowId } = await dispatcher.getRun(id)
    expect(ran).toEqual(['by context', 'by job', 'published'])
    expect(await all(dispatcher.listRuns({ job: 'close' }))).toMatchObject(Array(3).fill({ userId, scope, workflowId }))
    expect((await dispatcher.explain('a')).history[0].by).toEqual({ userId: 'ann', runId: id })
  })

  test('a run has no more authority in a transaction than outside one', async () => {
    const application = await open()
    const { dispatcher, close, runJobs, enqueueBody } = await kitOn(application, { isolateUsers: true })
    await dispatcher.scheduleHeartbeat({ id: 'bobs', job: close, input: 'x', after: '1h' }, 'bob')
    const codes = []
    const ask = async (request, kind?) => {
      const body = (context) =>
        application.transact(async (tx) => codes.push(await attempt(() => request(tx, context))))
      await enqueueBody(body, { userId: 'ann', scope: { tenant: 'acme' } }, kind)
      await runJobs()
    }

    await ask((tx) => close.enqueue('x', { tx }), 'plain')
    await ask((tx) => close.enqueue('x', { tx, userId: 'bob' }))
    await ask((tx) => close.enqueue('x', { tx, budget: { runs: 9 } }))
    await ask((tx) => close.enqueue('x', { tx, scope: { tenant: 'other' } }))
    await ask((tx, { publish }) => publish(new CancelHeartbeat('bobs'), { tx }), 'plain')

    expect(codes).toEqual(['NOT_ORCHESTRATOR', 'FORBIDDEN', 'FORBIDDEN', 'SCOPE_MISMATCH', { outcome: 'queued' }])
    expect(await dispatcher.getHeartbeat('bobs')).toBeDefined()
    expect(await outboxOf(application)).toEqual([{ role: 'work', refusal: expect.stringContaining('FORBIDDEN') }])
  })

  test("a removed user's rows are dropped if their run came before the removal, and only then", async () => {
    const application = await open()
    const { dispatcher, close, ran, runJobs, enqueueBody } = await kitOn(application)
    const write = (input) => application.transact((tx) => close.enqueue(input, { tx }))

    await enqueueBody(() => write('before').then(() => dispatcher.removeUser('ann')), { userId: 'ann' })
    await runJobs()
    await enqueueBody(() => write('after'), { userId: 'ann' })
    await runJobs()

    expect(ran).toEqual(['after'])
  })

  test('with a memory store it works, and warns once', async () => {
    const application = await open()
    const logged = []
    const logger = pino({ level: 'warn' }, { write: (line) => logged.push(JSON.parse(line).msg) })
    const job = defineJob({ name: 'close', run() {} })
    const dispatcher = await startDispatcher({ jobs: [job], database: application.database, logger })

    const id = await application.transact((tx) => job.enqueue(undefined, { tx }))

    await expect.poll(() => dispatcher.getRun(id)).toMatchObject({ state: 'completed' })
    expect(logged).toEqual([expect.stringContaining('durable store')])
  })
})

describe('with better-sqlite3 alone', () => {
  test('calls return and throw synchronously, so that a bad input rolls `db.transaction` back', async () => {
    const application = await sqliteApplication()
    const { database: tx } = application
    const { dispatcher, close, ran, runJobs } = await kitOn(application)
    const addRoom = tx.transaction((name) => {
      tx.prepare('INSERT INTO rooms VALUES (?)').run(name)
      return [close.enqueue(name, { tx }), dispatcher.cancelHeartbeat('a', { tx })]
    })

    expect(addRoom('lobby')).toEqual([expect.any(String), { outcome: 'queued' }])
    expect(() => addRoom(7)).toThrow(expect.objectContaining({ code: 'VALIDATION_FAILED' }))
    await runJobs()

    expect(await application.query('SELECT name FROM rooms')).toEqual([{ name: 'lobby' }])
    expect(ran).toEqual(['lobby'])
  })

  test('a call without `tx` inside a transaction is refused with the fix, as is another database', async () => {
    const application = await sqliteApplication()
    const { dispatcher, close } = await kitOn(application)
    for (const call of [
      () => close.enqueue('x'),
      () => dispatcher.scheduleHeartbeat({ id: 'a', job: close, input: 'x', after: 0 }, 'ann'),
      () => dispatcher.cancelHeartbeat('a'),
    ]) {
      expect(application.database.transaction(call)).toThrow(/\{ tx: db \}/)
    }
    expect(() => close.enqueue('x', { tx: new Database(':memory:') })).toThrow(/dispatcher's `database`/)
  })
})

test('a pg pool is refused as `tx`, since it is no transaction', { tags: 'full' }, async () => {
  const application = await postgresApplication()
  const { close } = await kitOn(application)
  await expect(close.enqueue('x', { tx: application.database })).rejects.toThrow(/A pool is no transaction/)
})

test('`tx` needs the `database` option, and that option a database', async () => {
  const dispatcher = await startDispatcher({})
  expect(() => dispatcher.enqueue('close', 'x', { tx: new Database(':memory:') })).toThrow(/`database` option/)
  expect(() => new JobDispatcher({ database: 'app.db' })).toThrow(/database: must be a pg Pool/)
})

test('`job.enqueue` goes through the one running dispatcher that lists the job', async () => {
  const job = defineJob({ name: 'close', run() {} })
  await startDispatcher({ jobs: [defineJob({ name: 'other', run() {} })] })
  expect(await codeOf(job.enqueue())).toBe('NOT_STARTED')

  const [first, second] = [await startDispatcher({ jobs: [job] }), await startDispatcher({ jobs: [job] })]
  await expect(job.enqueue()).rejects.toThrow(/dispatcher\.enqueue/)

  await first.stop()
  expect(await second.getRun(await job.enqueue())).toMatchObject({ job: 'close' })
  await second.stop()
  expect(await codeOf(job.enqueue())).toBe('NOT_STARTED')
})
