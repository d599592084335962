import assert from 'node:assert/strict'
import { readFileSync } from 'node:fs'
import { join } from 'node:path'
import {
  type CancelHeartbeatEvent,
  defineJob,
  EventLogger,
  type Gap,
  type HeartbeatEnded,
  type HeartbeatEvent,
  type HeartbeatFired,
  type HeartbeatFireFailed,
  type HeartbeatPaused,
  type HeartbeatRebound,
  type HeartbeatRefused,
  type HeartbeatRequested,
  type HeartbeatResumed,
  type HeartbeatScheduled,
  type HeartbeatSkipped,
  type JobCompleted,
  type JobEvent,
  type JobFailed,
  type JobProgress,
  type JobRetrying,
  type JobStarted,
  JsonLinesAudit,
  type OperationalEvent,
  Stethoscope,
  type Subscription,
} from 'heart-scheduler'
import { testHeart } from 'heart-scheduler/testing'
import { pino } from 'pino'

/** What each method or event said, by its name. */
const heard = new Map<string, unknown[]>()
const hear = (name: string, ...fields: unknown[]): void => void heard.set(name, fields)

// These compile only while the reasons are exactly those of the release.
const skips: Record<HeartbeatSkipped['reason'], number> = { overlap: 0, missed: 1, late: 2, superseded: 3 }
const pauses: Record<HeartbeatPaused['reason'], number> = { requested: 0, failures: 1, budget: 2, unreadable: 3 }
const ends: Record<HeartbeatEnded['reason'], number> = { until: 0, maxFires: 1 }

class Observer extends Stethoscope {
  override onEvent(event: HeartbeatEvent): void | Promise<void> {
    const snapshot: null = event.snapshot
    hear('event', event.at.getTime(), event.message, event.seq, event.userId, snapshot)
    return super.onEvent(event)
  }
  override onScheduleRequested({ heartbeatId, heartbeat, by }: HeartbeatRequested): void {
    hear('requested', heartbeatId, heartbeat.id, by.userId, by.runId ?? 'no run')
  }
  override onCancelled({ outcome, by }: CancelHeartbeatEvent): void {
    hear('cancelled', outcome, by)
  }
  override async onScheduled({ heartbeat }: HeartbeatScheduled): Promise<void> {
    hear('scheduled', heartbeat)
  }
  override onRebound({ displaced, current }: HeartbeatRebound): void {
    hear('rebound', displaced.id, current.id)
  }
  override onFired({ heartbeat, jobId, scheduledFor, missed, triggeredBy }: HeartbeatFired): void {
    hear('fired', heartbeat, jobId, scheduledFor.getTime(), missed, triggeredBy?.userId ?? 'its schedule')
  }
  override onFireFailed({ heartbeat, scheduledFor, missed, failure, willRetry, jobId }: HeartbeatFireFailed): void {
    hear('fire failed', heartbeat, scheduledFor.getTime(), missed, failure.code, failure.message, willRetry, jobId)
  }
  override onSkipped({ heartbeat, scheduledFor, count, reason }: HeartbeatSkipped): void {
    hear('skipped', heartbeat, scheduledFor.getTime(), count, skips[reason])
  }
  override onPaused({ heartbeat, by, reason }: HeartbeatPaused): void {
    hear('paused', heartbeat, by, pauses[reason])
  }
  override onResumed({ heartbeat, by, reason }: HeartbeatResumed): void {
    hear('resumed', heartbeat, by, reason)
  }
  override onEnded({ heartbeat, by, reason }: HeartbeatEnded): void {
    hear('ended', heartbeat, by, ends[reason])
  }
  override onRefused({ by, request, reason, failure }: HeartbeatRefused): void {
    hear('refused', by, request, reason, failure)
  }
  override onGap({ from, to }: Gap): void {
    hear('gap', from, to)
  }
  override flush(): void {
    hear('flush')
  }
}

const started = ({ lateness }: JobStarted) => hear('started', lateness)
const completed = ({ duration }: JobCompleted) => hear('completed', duration)
const retrying = ({ reason, error, retryAt, duration }: JobRetrying) =>
  hear('retrying', reason, error?.message, retryAt.getTime(), duration)
const failed = ({ error, duration }: JobFailed) => hear('failed', error.message, duration)
const progressed = ({ data }: JobProgress) => hear('progress', data)

function onJobEvent(event: JobEvent): void {
  const { jobId, jobType, workflowId, userId, scope, attempt } = event.snapshot
  hear('job event', jobId, jobType, workflowId, userId, scope, attempt)
  if (event.type === 'JobStarted') started(event)
  if (event.type === 'JobCompleted') completed(event)
  if (event.type === 'JobRetrying') retrying(event)
  if (event.type === 'JobFailed') failed(event)
}

export async function useObservers(folder: string): Promise<void> {
  const work = defineJob({ name: 'work', run: ({ progress }) => progress(1) })
  const flaky = defineJob({
    name: 'flaky',
    retry: { attempts: 2, backoff: '1m' },
    run: () => Promise.reject(new Error('No')),
  })
  const meddler = defineJob({ name: 'meddler', retry: { attempts: 1 }, run: ({ enqueue }) => enqueue(work) })
  await using kit = await testHeart({ jobs: [work, flaky, meddler], logger: pino({ level: 'silent' }) })
  const { dispatcher } = kit

  const logged: string[] = []
  const path = join(folder, 'audit.jsonl')
  await using observer = new Observer()
  const others = [
    new EventLogger(pino({}, { write: (line) => logged.push(line) })),
    new JsonLinesAudit(join(folder, 'live.jsonl')),
  ]
  const audit = new JsonLinesAudit(path, { includeInputs: true })
  for (const one of [observer, ...others]) await one.attach(dispatcher)
  await audit.attach(dispatcher, { durable: 'audit' })
  assert.ok(new EventLogger() instanceof Stethoscope)

  const { heartbeat } = await dispatcher.scheduleHeartbeat({ id: 'once', job: work, after: '1s' }, 'ann')
  await using progress = await dispatcher.subscribe(
    { family: 'OperationalEvent', jobType: 'work', workflowId: heartbeat.workflowId },
    (event: OperationalEvent) => progressed(event),
  )
  const subscriptions: Subscription[] = [
    progress,
    await dispatcher.subscribe({ family: ['JobEvent'] }, onJobEvent),
    await dispatcher.subscribe({}, ({ type }: HeartbeatEvent | JobEvent) => hear('either', type)),
  ]

  const twice = { id: 'twice', job: flaky, input: 'private', recurrence: { every: '20s' }, maxFires: 2 } as const
  for (let time = 0; time < 2; time++) await dispatcher.scheduleHeartbeat(twice, 'ann')
  await dispatcher.pauseHeartbeat('twice')
  await dispatcher.resumeHeartbeat('twice')
  await dispatcher.scheduleHeartbeat({ id: 'unknown', job: 'nobody', after: 0 }, 'ann')
  await dispatcher.scheduleHeartbeat({ id: 'late', job: work, runAt: '2020-01-01T00:00:00Z', maxLateness: '1m' }, 'ann')
  await dispatcher.cancelHeartbeat('absent')
  await meddler.enqueue()
  await kit.advance('5m')
  for (const one of [observer, audit, ...others]) await one.detach()
  for (const subscription of subscriptions) await subscription.unsubscribe()

  const ofHeartbeats = [
    'event',
    'requested',
    'cancelled',
    'scheduled',
    'rebound',
    'fired',
    'fire failed',
    'skipped',
    'paused',
    'resumed',
    'ended',
    'refused',
    'flush',
  ]
  const ofRuns = ['job event', 'started', 'completed', 'retrying', 'failed', 'progress', 'either']
  assert.deepEqual([...heard.keys()].sort(), [...ofHeartbeats, ...ofRuns].sort())
  for (const [name, fields] of heard) assert.ok(!fields.includes(undefined), name)
  assert.match(readFileSync(path, 'utf8'), /"input":"private"/)
  assert.equal(readFileSync(path, 'utf8').trimEnd().split('\n').length, logged.length)
}
