import assert from 'node:assert/strict'
import Database from 'better-sqlite3'
import {
  type AnyJob,
  type Budget,
  CancelHeartbeat,
  type CancelResult,
  type Duration,
  defineJob,
  type EnqueueOptions,
  type ErrorCode,
  type Explanation,
  type Heartbeat,
  type HeartbeatSpec,
  HeartError,
  type HistoryEntry,
  type Instant,
  type Job,
  type JobContext,
  nextOccurrences,
  PermanentError,
  Recurrence,
  type Run,
  ScheduleHeartbeat,
  type ScheduleResult,
  type Scope,
} from 'heart-scheduler'
import { type TestHeart, type TestHeartOptions, testHeart } from 'heart-scheduler/testing'
import { type Logger, pino } from 'pino'
import { z } from 'zod'

const now: Instant = '2027-01-04T10:00:00Z'
const durations: Duration[] = [250, '90s', '10m', '2 hours', '1.5h', '7d', '1w', '1y', '500 ms']
const scope: Scope = { tenant: 'acme' }
const budget: Budget = { runs: 20, cost: 100 }
const policies = {
  missed: 'all',
  overlap: 'wait',
  maxLateness: '1d',
  spread: '1s',
  until: new Date('2028-01-01'),
  maxFires: 9,
  pauseAfterFailures: 3,
} as const
const codes: ErrorCode[] = [
  'VALIDATION_FAILED',
  'NOT_ORCHESTRATOR',
  'SCOPE_MISMATCH',
  'FORBIDDEN',
  'UNKNOWN_JOB',
  'NOT_FOUND',
  'LEASE_LOST',
  'NOT_STARTED',
  'HEART_UNAVAILABLE',
  'STORE_FAILED',
  'LIMIT_EXCEEDED',
  'BUDGET_EXHAUSTED',
]

// These compile only while the states are exactly those of the release.
const isOver: Record<Run['state'], boolean> = {
  pending: false,
  running: false,
  completed: true,
  failed: true,
  cancelled: true,
}
const fires: Record<Heartbeat['state'], boolean> = { active: true, paused: false, ended: false }

const database = new Database(':memory:')
const languages: string[] = []

const digest: Job<{ lang?: string | undefined }> = defineJob({
  name: 'digest',
  input: z.object({ lang: z.string().default('en') }),
  orchestrator: false,
  scope: ({ lang }) => ({ lang: lang.toLowerCase() }),
  conversational: true,
  retry: { attempts: 3, backoff: '1s' },
  timeout: '1m',
  concurrency: 2,
  run: ({ input }) => languages.push(input.lang),
})

async function act(context: JobContext<{ step: number }>): Promise<void> {
  const identity: [string, string, string, string | undefined, string | undefined] = [
    context.id,
    context.userId,
    context.workflowId,
    context.conversationId,
    context.heartbeatId,
  ]
  const facts: [number, number, Date, Readonly<Scope>, Readonly<Budget> | undefined, AbortSignal, Logger] = [
    context.input.step,
    context.attempt,
    context.scheduledFor,
    context.scope,
    context.budget,
    context.signal,
    context.log,
  ]
  assert.ok([...identity, ...facts].every((value) => value !== undefined))

  const { publish, enqueue, reschedule, progress, spend } = context
  const child = new ScheduleHeartbeat({ id: 'child', job: digest, input: {}, after: '1d' })
  const published: ScheduleResult = await publish(child)
  const cancelled: CancelResult = await publish(new CancelHeartbeat(child.id))
  const next: ScheduleResult = await reschedule({ after: '1d', input: { step: 2 } })
  await reschedule({ runAt: '2027-02-01T00:00:00Z' })
  assert.deepEqual([published.outcome, cancelled.outcome, next.outcome], ['scheduled', 'cancelled', 'scheduled'])
  await enqueue(digest, { lang: 'de' })
  database.transaction(() => {
    const queued: { outcome: 'queued' }[] = [
      publish(child, { tx: database }),
      publish(new CancelHeartbeat('child'), { tx: database }),
    ]
    const id: string = enqueue('digest', { lang: 'it' }, { tx: database })
    assert.ok(id && queued.every(({ outcome }) => outcome === 'queued'))
  })()
  await progress({ percent: 50 })
  await spend(2)
}

const agent = defineJob({
  name: 'agent',
  input: z.object({ step: z.number() }),
  orchestrator: true,
  conversational: true,
  run: act,
})
const broken: Job = defineJob({ name: 'broken', run: () => Promise.reject(new PermanentError('Never', { cause: 1 })) })
const hourly: AnyJob = defineJob({ name: 'hourly', every: '1h', ...policies, run() {} })
const nightly: AnyJob = defineJob({
  name: 'nightly',
  cron: '0 3 * * *',
  timeZone: 'Europe/Paris',
  missed: 'skip',
  overlap: 'allow',
  run() {},
})

export async function all<Item>(items: AsyncIterable<Item>): Promise<Item[]> {
  const list: Item[] = []
  for await (const item of items) list.push(item)
  return list
}

async function useHeartbeats({ dispatcher, runJobs }: TestHeart): Promise<void> {
  const recurrence: Recurrence = Recurrence.Cron('0 8 * * 1-5', 'Europe/Paris')
  const coming: Date[] = nextOccurrences(recurrence, now, 1)
  assert.deepEqual(coming, [new Date('2027-01-05T07:00:00Z')])
  for (const every of durations)
    assert.equal(nextOccurrences(Recurrence.FixedInterval(every), new Date(now), 2).length, 2)

  const spec: HeartbeatSpec<{ lang?: string | undefined }> = {
    id: 'daily',
    job: digest,
    input: { lang: 'fr' },
    runAt: '2027-01-05T00:00:00+01:00',
    conversationId: 'chat',
    recurrence,
    ...policies,
    budget,
  }
  const { outcome, heartbeat } = await dispatcher.scheduleHeartbeat(spec, 'ann', { scope })
  const {
    id,
    job,
    input,
    runAt,
    conversationId,
    missed,
    overlap,
    maxLateness,
    spread,
    until,
    maxFires,
    pauseAfterFailures,
    userId,
    workflowId,
  } = heartbeat
  assert.deepEqual({ missed, overlap, maxLateness, spread, until, maxFires, pauseAfterFailures }, policies)
  assert.deepEqual(
    [outcome, job, input, conversationId, userId],
    ['scheduled', 'digest', { lang: 'fr' }, 'chat', 'ann'],
  )
  assert.deepEqual(
    [heartbeat.recurrence, heartbeat.budget, heartbeat.after, heartbeat.scope.tenant],
    [recurrence, budget, undefined, 'acme'],
  )
  assert.ok(runAt && heartbeat.nextRunAt && runAt < heartbeat.nextRunAt && fires[heartbeat.state])
  assert.equal((await dispatcher.scheduleHeartbeat(new ScheduleHeartbeat(spec), 'ann', { scope })).outcome, 'rebound')

  assert.equal((await dispatcher.pauseHeartbeat(id)).outcome, 'paused')
  assert.equal((await dispatcher.resumeHeartbeat(id)).heartbeat.state, 'active')
  const runId: string = await dispatcher.triggerHeartbeat(id)
  await runJobs()
  const stored: Heartbeat | undefined = await dispatcher.getHeartbeat(id)
  const owner = { userId, job, heartbeatId: id, workflowId: stored?.workflowId ?? workflowId }
  assert.deepEqual(await all(dispatcher.listHeartbeats({ ...owner, state: 'active', idPrefix: 'da' })), [stored])
  assert.deepEqual(await all(dispatcher.listRuns({ ...owner, state: 'completed' })), [await dispatcher.getRun(runId)])
  const explanation: Explanation = await dispatcher.explain(id, { since: now, limit: 1 })
  const last: HistoryEntry | undefined = explanation.history[0]
  assert.ok(explanation.heartbeat && last?.type === 'HeartbeatFired' && isOver[last.run.state])
  assert.equal((await dispatcher.cancelHeartbeat(id)).outcome, 'cancelled')
}

async function useRuns({ dispatcher, runJobs, advance }: TestHeart): Promise<void> {
  const options: EnqueueOptions = {
    after: '1m',
    userId: 'bob',
    scope,
    conversationId: 'call',
    idempotencyKey: 'once',
    budget,
  }
  const id: string = await digest.enqueue({}, options)
  assert.equal(await dispatcher.enqueue(digest, {}, options), id)
  await dispatcher.scheduleHeartbeat(
    { id: 'agent', job: agent, input: { step: 1 }, after: 0, conversationId: 'talk', budget },
    'ann',
  )
  const failing = await dispatcher.enqueue('broken', undefined, { runAt: new Date(now) })
  await advance('1m')
  assert.deepEqual(languages.toSorted(), ['de', 'en', 'fr', 'it'])
  assert.equal((await all(dispatcher.listRuns({ job: agent.name })))[0]?.state, 'completed')

  const run: Run | undefined = await dispatcher.getRun(failing)
  assert.ok(run)
  const times: (Date | undefined)[] = [run.scheduledFor, run.dueAt, run.startedAt, run.endedAt]
  assert.ok(times.every((time) => time instanceof Date) && run.error?.stack && !run.error.code)
  assert.deepEqual(
    [
      run.id,
      run.job,
      run.input,
      run.userId,
      run.scope,
      run.conversationId,
      run.heartbeatId,
      run.attempts,
      run.error.message,
    ],
    [failing, broken.name, undefined, 'system', {}, undefined, undefined, 1, 'Never'],
  )
  await dispatcher.retryRun(failing)
  const cleared: { heartbeats: number; runs: number } = await dispatcher.cancelWorkflow(run.workflowId)
  assert.deepEqual([cleared.runs, (await dispatcher.removeUser('ann')).heartbeats], [1, 1])

  database.transaction(() => {
    const tx = database
    const queued: 'queued'[] = [
      dispatcher.scheduleHeartbeat({ id: 'tx', job: broken, after: '1d' }, 'eve', { scope, tx }).outcome,
      dispatcher.cancelHeartbeat('tx', { tx }).outcome,
    ]
    const ids: string[] = [dispatcher.enqueue(digest, { lang: 'es' }, { tx }), digest.enqueue({ lang: 'pt' }, { tx })]
    assert.deepEqual([queued, ids.length], [['queued', 'queued'], 2])
  })()
  await runJobs()
  assert.deepEqual(languages.slice(-2).sort(), ['es', 'pt'])

  await assert.rejects(
    dispatcher.pauseHeartbeat('absent'),
    (error) => error instanceof HeartError && error.code === 'NOT_FOUND',
  )
  for (const code of codes) assert.equal(new HeartError(code, 'Why', { cause: 1 }).code, code)
}

export async function useJobs(): Promise<void> {
  const options: TestHeartOptions = {
    now,
    jobs: [digest, agent, broken, hourly, nightly],
    heart: {},
    database,
    app: 'shop',
    version: 1,
    logger: pino({ level: 'silent' }),
  }
  await using kit = await testHeart(options)
  await useHeartbeats(kit)
  await useRuns(kit)
  assert.ok(kit.events.some(({ type }) => type === 'JobFailed'))
  await kit.stop()
}
