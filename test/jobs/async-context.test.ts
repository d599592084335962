import { AsyncLocalStorage } from 'node:async_hooks'
import { execFile } from 'node:child_process'
import { promisify } from 'node:util'
import Database from 'better-sqlite3'
import { describe, expect, test } from 'vitest'
import { z } from 'zod'
import { outsideRun } from '../../index.ts'
import { gate } from '../support/gate.ts'
import { all, outcomeOf, refusal, scene } from '../support/scene.ts'
import { buses } from '../support/world.ts'

describe.each(buses)("the application's async context, $bus", (setting) => {
  test('is empty whenever Heart calls application code, whatever other code has entered', async () => {
    const tenant = new AsyncLocalStorage()
    const seen = new Map()
    const look = (where) => {
      seen.set(where, [...(seen.get(where) ?? []), tenant.getStore()])
      tenant.enterWith(where)
      return true
    }
    const { world, job, start } = await tenant.run('startup', () => scene(setting, { admit: () => look('admit') }))
    const run = ({ signal }) => {
      look('handler')
      signal.addEventListener('abort', () => look('abort listener'))
      return world.sleep('1h', signal)
    }
    const work = job('work', { timeout: '1s', retry: { attempts: 1 }, run })
    const checked = job('checked', { input: z.unknown().refine(() => look('schema')), run: () => {} })
    const worker = await tenant.run('startup', () => start())
    const web = await world.dispatcher()
    seen.clear()
    await tenant.run('request', async () => {
      await worker.subscribe({}, () => look('observer'))
      const users = ['ann', 'bob', 'cy']
      await Promise.all(users.flatMap((userId) => [work, checked].map(({ name }) => web.enqueue(name, 1, { userId }))))
    })
    await world.advance('2s')
    expect(Object.fromEntries([...seen].map(([where, values]) => [where, new Set(values)]))).toEqual(
      Object.fromEntries(
        ['admit', 'handler', 'abort listener', 'schema', 'observer'].map((where) => [where, new Set([undefined])]),
      ),
    )
  })

  /** A batcher that calls all that it was given from one timer, which the first caller starts. */
  function batcher(world) {
    const calls = []
    return (call) =>
      new Promise((resolve) => {
        if (calls.push(() => resolve(outcomeOf(call()))) > 1) return
        void world.sleep(10).then(() => calls.splice(0).map((next) => next()))
      })
  }

  test("with ambientRun: false, a run's context speaks for it from a shared timer, and nothing else does", async () => {
    const { world, job, start } = await scene(setting)
    const later = batcher(world)
    const child = job('child')
    const refused = []
    const parent = job('parent', {
      orchestrator: true,
      run: ({ enqueue, userId }) =>
        Promise.all([
          later(() => enqueue(child, `context of ${userId}`)),
          later(() => dispatcher.enqueue(child, `dispatcher for ${userId}`, { userId })),
          later(() => child.enqueue('job')).then((error) => refused.push(error)),
        ]),
    })
    const dispatcher = await start({ ambientRun: false })
    await Promise.all(['ann', 'bob'].map((userId) => parent.enqueue(undefined, { userId })))
    await world.advance('1s')
    const children = await all(dispatcher.listRuns({ job: 'child' }))
    expect(Object.fromEntries(children.map(({ input, userId }) => [input, userId]))).toEqual({
      'context of ann': 'ann',
      'context of bob': 'bob',
      'dispatcher for ann': 'ann',
      'dispatcher for bob': 'bob',
    })
    expect(refused).toEqual([refusal('FORBIDDEN', 'context.enqueue'), refusal('FORBIDDEN', 'context.enqueue')])
  })

  test('code that began in a run which has ended is refused, and told of outsideRun, which works', async () => {
    const { world, job, start } = await scene(setting)
    const database = new Database(':memory:')
    const message = gate()
    const child = job('child')
    let onMessage
    const opener = job('opener', {
      orchestrator: true,
      run() {
        onMessage = message.opened.then(async () => [
          await outcomeOf(dispatcher.enqueue(child, 1, { userId: 'bob' })),
          await outcomeOf((async () => database.transaction(() => child.enqueue(2, { tx: database }))())()),
          await outsideRun(() => dispatcher.enqueue(child, 3, { userId: 'bob' })),
        ])
      },
    })
    const dispatcher = await start({ database })
    await opener.enqueue(undefined, { userId: 'ann' })
    await world.advance('1s')
    message.open()
    const refused = refusal('LEASE_LOST', 'outsideRun')
    expect(await onMessage).toEqual([refused, refused, expect.any(String)])
    await world.advance('2s')
    expect(await all(dispatcher.listRuns({ job: 'child' }))).toMatchObject([{ input: 3, userId: 'bob' }])
  })
})

test('a handler starts clean even if the package was first loaded during a request', { tags: 'full' }, async () => {
  const program = `
    const tenant = new (require('node:async_hooks').AsyncLocalStorage)()
    tenant.run('ann', async () => {
      const { defineJob, JobDispatcher } = require('./dist/index.js')
      const job = defineJob({ name: 'look', run() { console.log(tenant.getStore()); void dispatcher.stop() } })
      const dispatcher = new JobDispatcher({ jobs: [job] })
      await dispatcher.start()
      await job.enqueue(undefined, { userId: 'bob' })
    })`
  const { stdout } = await promisify(execFile)(process.execPath, ['--input-type=commonjs', '--eval', program])
  expect(stdout).toBe('undefined\n')
})
