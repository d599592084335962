import { execFile } from 'node:child_process'
import { once } from 'node:events'
import { createServer } from 'node:http'
import { promisify } from 'node:util'
import { describe, expect, onTestFinished, test } from 'vitest'
import { createDashboard, defineJob, HeartError, JobDispatcher } from '../../index.ts'
import { ask, logger, serve, startDispatcher } from './site.ts'

test.each([
  [{ every: '1h' }, 'Every hour'],
  [{ every: 300_000 }, 'Every 5 minutes'],
  [{ every: '90s' }, 'Every 90 seconds'],
  [{ cron: '0 8 * * 1-5', timeZone: 'Europe/Paris' }, 'At 08:00, Monday through Friday (Europe/Paris)'],
  [{ cron: '@daily' }, 'At 00:00, every day (UTC)'],
  [undefined, 'Once'],
] as const)('%j is told as "%s"', async (recurrence, words) => {
  const dispatcher = await startDispatcher()
  await dispatcher.scheduleHeartbeat({ id: '..', job: 'job', after: '1d', recurrence }, 'ann')
  const { heartbeat } = (await ask((await serve(dispatcher)).url, '/api/heartbeat?id=..')).json
  expect(heartbeat.words).toBe(words)
  expect(heartbeat.coming).toHaveLength(recurrence ? 5 : 1)
})

test('the next times stop at `until`', async () => {
  const dispatcher = await startDispatcher()
  const plan = { runAt: '2999-01-01T00:00Z', until: '2999-01-02T12:00Z', recurrence: { every: '1d' } } as const
  await dispatcher.scheduleHeartbeat({ id: 'a', job: 'job', ...plan }, 'ann')
  const { heartbeat } = (await ask((await serve(dispatcher)).url, '/api/heartbeat?id=a')).json
  expect(heartbeat.coming).toEqual(['2999-01-01T00:00:00.000Z', '2999-01-02T00:00:00.000Z'])
})

test('the next times leave out the fires that `maxFires` has already used', async () => {
  const dispatcher = await startDispatcher({ jobs: [defineJob({ name: 'job', run() {} })] })
  await dispatcher.scheduleHeartbeat({ id: 'a', job: 'job', after: 0, maxFires: 3, recurrence: { every: '1d' } }, 'ann')
  const { url } = await serve(dispatcher)
  await expect.poll(async () => (await ask(url, '/api/heartbeat?id=a')).json.heartbeat.coming).toHaveLength(2)
})

test('a list is paged newest first, and leaves inputs out', async () => {
  const dispatcher = await startDispatcher()
  const ids = Array.from({ length: 60 }, (_, index) => `h${index}`)
  for (const id of ids) await dispatcher.scheduleHeartbeat({ id, job: 'job', after: '1d', input: 'private' }, 'ann')
  const { url } = await serve(dispatcher)
  const first = await ask(url, '/api/heartbeats')
  const second = await ask(url, `/api/heartbeats?cursor=${first.json.cursor}`)
  expect([...first.json.rows, ...second.json.rows].map(({ id }) => id)).toEqual(ids.toReversed())
  expect(second.json.cursor).toBeUndefined()
  expect(first.text).not.toContain('private')
})

describe('health', () => {
  test('readiness follows its check, and tells the cause only to those with the token', async () => {
    let trouble: Error | undefined = new HeartError('STORE_FAILED', 'The disk is full.')
    const checkReady = async () => {
      if (trouble) throw trouble
    }
    const { url } = await serve(await startDispatcher(), { checkReady, token: 't' })
    expect((await ask(url, '/healthz')).status).toBe(200)
    const anonymous = await ask(url, '/readyz')
    expect(anonymous).toMatchObject({ status: 503, json: { error: { code: 'STORE_FAILED' } } })
    expect(anonymous.text).not.toContain('disk')
    expect((await ask(url, '/readyz', { headers: { authorization: 'Bearer t' } })).text).toContain('disk')
    trouble = undefined
    expect((await ask(url, '/readyz')).status).toBe(200)
  })

  test('a check that hangs fails', async () => {
    const { url } = await serve(await startDispatcher(), { checkReady: () => new Promise(() => {}) })
    expect((await ask(url, '/readyz')).status).toBe(503)
  })
})

describe('mounted in an application', () => {
  test('it answers under its base path, for its hosts, while the dispatcher runs', { tags: 'full' }, async () => {
    const dispatcher = new JobDispatcher({ logger })
    onTestFinished(() => dispatcher.stop())
    const dashboard = createDashboard(dispatcher, { basePath: '/admin/heart/', hosts: ['Ops.example'] })
    const get = (path: string, host = 'ops.example') => dashboard.fetch(new Request(`https://${host}${path}`))
    expect(await (await get('/admin/heart/api/status')).json()).toMatchObject({ error: { code: 'NOT_STARTED' } })
    expect((await get('/admin/heart/readyz')).status).toBe(503)
    await dispatcher.start()
    for (const path of ['', 'runs', 'api/status', 'readyz', 'metrics']) {
      expect((await get(`/admin/heart/${path}`)).status, path).toBe(200)
    }
    expect((await get('/admin/heart')).headers.get('location')).toBe('/admin/heart/')
    expect((await get('/api/status')).status).toBe(404)
    expect((await get('/admin/heart/api/status', 'other.example')).status).toBe(403)
    await dashboard.stop()
  })

  test('its listener takes a URL that Express has cut, and leaves the globals alone', async () => {
    const globals = [Request, Response]
    const { listener } = createDashboard(await startDispatcher(), { basePath: '/heart', token: 't' })
    const server = createServer((request, response) => {
      listener(Object.assign(request, { originalUrl: request.url, url: request.url?.slice(6) }), response)
    }).listen(0, '127.0.0.1')
    onTestFinished(() => void server.close())
    await once(server, 'listening')
    const url = `http://127.0.0.1:${(server.address() as { port: number }).port}`
    expect((await ask(url, '/heart/api/status')).status).toBe(401)
    expect((await ask(url, '/heart/api/status', { headers: { authorization: 'Bearer t' } })).status).toBe(200)
    expect([Request, Response]).toEqual(globals)
  })

  test.each([{ basePath: 'heart' }, { hosts: ['https://a.example'] }, { readonly: true }])(
    '%j is refused',
    (options) => {
      expect(() => createDashboard(new JobDispatcher(), options)).toThrow(Object.keys(options)[0])
    },
  )

  test('the built package loads the server libraries at the first request, and finds its page', {
    tags: 'full',
  }, async () => {
    const script = `
      import { createRequire } from 'node:module'
      import { createDashboard, JobDispatcher } from 'heart-scheduler'
      const isLoaded = () => Object.keys(createRequire(import.meta.url).cache).some((path) => path.includes('prom-client'))
      const dashboard = createDashboard(new JobDispatcher())
      console.log(isLoaded(), (await dashboard.fetch(new Request('http://localhost/'))).status, isLoaded())`
    const { stdout } = await promisify(execFile)(process.execPath, ['--input-type=module', '-e', script], {
      env: { NO_COLOR: '1' },
    })
    expect(stdout.trim()).toBe('false 200 true')
  })
})
