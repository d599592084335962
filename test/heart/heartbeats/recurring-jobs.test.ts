import { describe, expect, test } from 'vitest'
import { z } from 'zod'
import { defineJob } from '../../../index.ts'
import { all, codeOf, createScene, timeOf } from '../../support/policy-scene.ts'
import { everywhere } from '../../support/world.ts'

describe.each(everywhere)('on $bus and $store', (setting) => {
  async function deployments() {
    const scene = await createScene(setting)
    const operator = await scene.world.dispatcher()
    return {
      ...scene,
      operator,
      /** Starts a server of an app, and stops it again. */
      deploy: async (options) => scene.world.finish((await scene.world.dispatcher(options)).stop()),
      dueTimes: async () =>
        Object.fromEntries((await all(operator.listHeartbeats())).map(({ id, nextRunAt }) => [id, timeOf(nextRunAt)])),
    }
  }

  test('a recurring job runs for the system user, with no input, as the heartbeat <app>/<job>', async () => {
    const { world, job, visit, operator, started, dueTimes } = await deployments()
    const jobs = [job('purge', { every: '90m' }), job('report', { cron: '0 13 * * *', timeZone: 'Europe/Paris' })]
    await world.dispatcher({ app: 'shop', jobs })
    await world.dispatcher({ app: 'shop', jobs })
    expect(await dueTimes()).toEqual({ 'shop/purge': '11:30', 'shop/report': '12:00' })

    await visit('11:30', '12:00')

    expect(started).toMatchObject([
      { job: 'purge', at: '11:30', input: undefined },
      { job: 'report', at: '12:00', input: undefined },
    ])
    expect(await all(operator.listRuns())).toMatchObject([
      { userId: 'system', heartbeatId: 'shop/purge' },
      { userId: 'system', heartbeatId: 'shop/report' },
    ])
  })

  test('it cannot be enqueued or scheduled by any route, and can be triggered', async () => {
    const { world, job, operator, started, decisions } = await deployments()
    const purge = job('purge', { every: '1h' })
    const dispatcher = await world.dispatcher({ jobs: [purge] })

    expect(purge).not.toHaveProperty('enqueue')
    expect(await codeOf(dispatcher.enqueue(purge))).toBe('VALIDATION_FAILED')
    expect(await codeOf(dispatcher.enqueue('purge'))).toBe('VALIDATION_FAILED')
    expect(await codeOf(operator.enqueue('purge'))).toBe('VALIDATION_FAILED')
    expect(await codeOf(dispatcher.scheduleHeartbeat({ id: 'a', job: purge, after: 0 }, 'ann'))).toBe(
      'VALIDATION_FAILED',
    )
    await operator.scheduleHeartbeat({ id: 'a', job: 'purge', after: 0 }, 'ann')
    await world.settle()
    expect(decisions('a')).toEqual(['VALIDATION_FAILED 10:00'])
    expect(started).toEqual([])

    await operator.triggerHeartbeat('test/purge')
    await world.settle()
    expect(started).toHaveLength(1)
  })

  test('a start writes new ones, re-times changed ones, keeps unchanged ones and deletes the rest', async () => {
    const { job, visit, deploy, operator, dueTimes } = await deployments()
    const hourly = (name) => job(name, { every: '1h' })
    await deploy({ app: 'shop', jobs: ['same', 'respelled', 'changed', 'dropped', 'plain'].map(hourly) })
    await deploy({ app: 'blog', jobs: [hourly('feed')] })
    await operator.scheduleHeartbeat({ id: 'shop/published', job: 'dropped', recurrence: { every: '1h' } }, 'system')
    await visit('10:20')

    const changes = [job('respelled', { every: '60m', overlap: 'wait' }), job('changed', { every: '2h' }), job('plain')]
    await deploy({ app: 'shop', jobs: [hourly('same'), hourly('new'), ...changes] })

    const untouched = { 'blog/feed': '11:00', 'shop/published': '11:00' }
    expect(await dueTimes()).toEqual({
      ...{ 'shop/same': '11:00', 'shop/respelled': '11:00', 'shop/changed': '12:20', 'shop/new': '11:20' },
      ...untouched,
    })
    expect(await operator.getHeartbeat('shop/respelled')).toMatchObject({ overlap: 'wait' })
    await deploy({ app: 'shop', jobs: [] })
    expect(await dueTimes()).toEqual(untouched)
  })

  test('a start that is refused changes nothing', async () => {
    const { world, job, deploy, dueTimes } = await deployments()
    await deploy({ app: 'shop', jobs: [job('old', { every: '1h' })] })
    await world.dispatcher({ app: 'blog', jobs: [job('feed', { every: '1h' })] })

    const jobs = [job('new', { every: '1h' }), job('feed', { every: '2h' })]
    expect(await codeOf(world.dispatcher({ app: 'shop', jobs }))).toBe('FORBIDDEN')

    expect(await dueTimes()).toEqual({ 'shop/old': '11:00', 'blog/feed': '11:00' })
  })

  test('a dispatcher that is no worker leaves them alone', async () => {
    const { job, deploy, dueTimes } = await deployments()
    await deploy({ app: 'shop', jobs: [job('a', { every: '1h' }), job('b', { every: '1h' })] })
    await deploy({ app: 'shop', jobs: [job('a', { every: '2h' }), job('c', { every: '1h' })], worker: false })
    await deploy({ app: 'shop' })
    expect(await dueTimes()).toEqual({ 'shop/a': '11:00', 'shop/b': '11:00' })
  })

  test("an app that takes over a job's name takes over its due time, and it fires once", async () => {
    const { world, job, visit, deploy, dueTimes, started } = await deployments()
    const jobs = [job('purge', { every: '1h' })]
    await deploy({ app: 'default', jobs })
    await visit('10:40')

    await world.dispatcher({ app: 'shop', jobs })
    expect(await dueTimes()).toEqual({ 'shop/purge': '11:00' })
    await visit('11:00', '11:40')

    expect(started).toMatchObject([{ at: '11:00' }])
  })

  test("an older version that starts late does not undo a newer one's jobs, and a newer one does", async () => {
    const { world, job, visit, deploy, dueTimes } = await deployments()
    const [a, b, c] = ['A', 'B', 'C'].map((name) => job(name, { every: '1h' }))
    await world.dispatcher({ app: 'shop', version: 2, jobs: [a, b] })
    await visit('10:10')
    await world.dispatcher({ app: 'blog', jobs: [c] })
    await visit('10:20')

    await world.dispatcher({ app: 'shop', version: 1, jobs: [a] })
    await deploy({ app: 'shop', version: 1, jobs: [job('A', { every: '5m' }), job('D', { every: '5m' })] })
    expect(await dueTimes()).toEqual({ 'shop/A': '11:00', 'shop/B': '11:00', 'blog/C': '11:10' })
    expect(world.logs).toContainEqual(expect.objectContaining({ level: 40, version: 1, outdatedBy: 2 }))

    await deploy({ app: 'shop', version: 3, jobs: [a] })
    expect(await dueTimes()).toEqual({ 'shop/A': '11:00', 'blog/C': '11:10' })
  })

  test('it takes policies, and a restart neither revives nor resumes it', async () => {
    const { world, job, visit, deploy, operator, decisions } = await deployments()
    const jobs = [job('twice', { every: '1m', missed: 'all', maxFires: 2 }), job('paused', { every: '1m' })]
    await world.dispatcher({ jobs })
    await operator.pauseHeartbeat('test/paused')

    await visit('10:10')
    await deploy({ jobs })
    await visit('10:20')

    expect(decisions('test/twice')).toEqual(['fired 10:01', 'fired 10:02', 'ended: maxFires'])
    expect(decisions('test/paused')).toEqual(['paused: requested'])
  })
})

test.each([
  [{ every: '1h', cron: '@daily' }, /not both/],
  [{ every: '1h', input: z.string() }, /no `input`/],
  [{ every: 'often' }, /every/],
  [{ cron: '0 3 * *' }, /five fields/],
  [{ cron: '0 3 * * *', timeZone: 'BST' }, /time zone/],
  [{ timeZone: 'Europe/Paris' }, /needs `every` or `cron`/],
  [{ overlap: 'wait' }, /needs `every` or `cron`/],
])('definition %# is refused with %s', (fields, message) => {
  expect(() => defineJob({ name: 'purge', run() {}, ...fields })).toThrow(
    expect.objectContaining({ code: 'VALIDATION_FAILED', message: expect.stringMatching(message) }),
  )
})
