import assert from 'node:assert/strict'
import { once } from 'node:events'
import { createServer } from 'node:http'
import type { AddressInfo } from 'node:net'
import Database from 'better-sqlite3'
import {
  createDashboard,
  type Dashboard,
  type DashboardOptions,
  type DispatcherOptions,
  defineJob,
  Heart,
  type HeartOptions,
  JobDispatcher,
  MemoryStore,
  type Submission,
} from 'heart-scheduler'
import { pino } from 'pino'

const logger = pino({ level: 'silent' })

async function useDashboard(dispatcher: JobDispatcher): Promise<void> {
  const options: DashboardOptions = {
    basePath: '/admin/heart',
    readOnly: true,
    token: 'secret',
    hosts: ['ops.example.com'],
    logger,
  }
  const dashboard: Dashboard = createDashboard(dispatcher, options)
  const headers = { authorization: 'Bearer secret' }
  const statusOf = async (path: string, init?: RequestInit): Promise<number> =>
    (await dashboard.fetch(new Request(`http://ops.example.com/admin/heart${path}`, init))).status
  assert.equal(await statusOf('/api/status'), 401)
  assert.equal(await statusOf('/api/status', { headers }), 200)
  assert.equal(await statusOf('/api/pause?id=a', { method: 'POST', headers }), 403)

  const server = createServer(dashboard.listener).listen(0, '127.0.0.1')
  await once(server, 'listening')
  const response = await fetch(`http://127.0.0.1:${(server.address() as AddressInfo).port}/admin/heart/metrics`, {
    headers,
  })
  assert.match(await response.text(), /^heart_up 1$/m)
  await dashboard.stop()
  await createDashboard(dispatcher).stop()
  server.close()
}

export async function useServices(natsUrl: string): Promise<void> {
  const admitted: Submission[] = []
  const heartOptions: HeartOptions = {
    store: new MemoryStore(),
    nats: natsUrl,
    logger,
    admit: ({ job, input, userId, scope }: Submission) =>
      admitted.push({ job, input, userId, scope }) && userId !== 'banned',
    retention: { runs: '1d', events: '2d' },
    isolateUsers: true,
    limits: { heartbeatsPerUser: 1, minInterval: '1m' },
  }
  await using heart = new Heart(heartOptions)
  await heart.start()

  let finish = (_userId: string): void => {}
  const finished = new Promise<string>((resolve) => {
    finish = resolve
  })
  const job = defineJob({ name: 'work', run: ({ userId }) => finish(userId) })
  const options: DispatcherOptions = {
    jobs: [job],
    nats: { servers: natsUrl, name: 'worker' },
    app: 'shop',
    version: 3,
    concurrency: 4,
    lease: '1m',
    requestTimeout: '2m',
    logger,
    worker: true,
    database: new Database(':memory:'),
  }
  const worker = new JobDispatcher(options)
  await using web = new JobDispatcher({
    jobs: [job],
    nats: natsUrl,
    app: 'shop',
    requestTimeout: '2m',
    logger,
    worker: false,
  })
  await worker.start()
  await web.start()

  await web.enqueue(job, 1, { userId: 'ann' })
  assert.equal(await finished, 'ann')
  assert.deepEqual(admitted[0], { job: 'work', input: 1, userId: 'ann', scope: {} })
  await assert.rejects(web.enqueue(job, 1, { userId: 'banned' }), { code: 'FORBIDDEN' })
  await web.scheduleHeartbeat({ id: 'first', job, after: '1d' }, 'ann')
  await assert.rejects(web.scheduleHeartbeat({ id: 'second', job, after: '1d' }, 'ann'), { code: 'LIMIT_EXCEEDED' })
  await useDashboard(web)

  await worker.stop({ timeout: '5s' })
  await web.stop()
  await heart.stop()
  await new Heart().stop()
  await new JobDispatcher().stop()
}
