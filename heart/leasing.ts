import { randomUUID } from 'node:crypto'
import { HeartError, quote } from '../events/errors.ts'
import type { Checked } from '../events/protocol.ts'
import type { leasedRun, Wire } from '../events/records.ts'
import { iso } from '../events/time.ts'
import { budgetLeft, exhaustion } from './budgets.ts'
import { calledToFloor, loadFloors, takeFloor } from './conversations.ts'
import { MAX_LOSSES } from './leases.ts'
import { endRun, saveRun, TOO_LATE } from './runs.ts'
import { type Step, together } from './step.ts'
import type { StoredJob, StoredRun, StoredWorker } from './stored.ts'
import type { Turn } from './turn.ts'

type Poll = Checked<'work.lease'>

/** The answer to a poll. Each run is already JSON, since it was written to learn its size. */
export interface Granted {
  lease: string
  runs: string[]
}

/** What one poll has been given so far. */
interface Grant {
  poll: Poll
  worker: StoredWorker
  token: string
  runs: string[]
  /** How many more bytes its reply can hold. */
  room: number
}

/** Leases a worker the runs that have waited longest, among the jobs that it serves. */
export function* lease(turn: Turn, poll: Poll): Step<Granted> {
  const { ledger } = turn
  const worker = yield* ledger.peek('workers', poll.worker)
  if (!worker) throw new HeartError('NOT_FOUND', `Worker ${quote(poll.worker)} is not known. Declare it first.`)
  const runs: StoredRun[] = []
  for (const [name, hasStored] of poll.limit ? yield* jobsWithRuns(turn, worker) : []) {
    if (runs.length >= poll.limit) break
    const job = yield* ledger.peek('jobs', name)
    if (job?.app === worker.app) runs.push(...(yield* readyRuns(turn, job, poll.limit - runs.length, hasStored)))
  }
  const workflowIds = runs.map(({ workflowId }) => workflowId)
  yield* together(ledger.load('workflows', workflowIds, false), loadFloors(turn, runs))
  const grant: Grant = { poll, worker, token: randomUUID(), runs: [], room: turn.replyRoom }
  for (const run of runs.sort(byPlace)) {
    if (grant.room <= 0) break
    // A run that ends or is set aside here leaves room for one that this search did not reach.
    if (!(yield* take(turn, grant, run))) turn.wakeBy(turn.now)
  }
  return { lease: grant.token, runs: grant.runs }
}

/** The order of the queue. Runs that are not stored yet come last among those of their time. */
function byPlace(a: StoredRun, b: StoredRun): number {
  return a.dueAt - b.dueAt || (a.position ?? Number.MAX_SAFE_INTEGER) - (b.position ?? Number.MAX_SAFE_INTEGER)
}

/** The runs that this very turn has made ready. One that is leased now is written once, and never read back. */
function newRuns({ ledger, now }: Turn): StoredRun[] {
  return ledger.unwritten('runs').filter(({ readyAt }) => readyAt !== undefined && readyAt <= now)
}

/** A worker's jobs that have runs ready, the one whose run has waited longest first, and whether the store has any of them. */
function* jobsWithRuns(turn: Turn, { jobs }: StoredWorker): Step<Map<string, boolean>> {
  const firstOfEach = {
    match: { column: 'job', values: jobs },
    order: { column: 'readyAt' },
    limit: 1,
    writtenOnly: true,
  }
  const heads = jobs.length ? yield* turn.ledger.rows('runs', firstOfEach) : []
  heads.sort((a, b) => Number(a.readyAt) - Number(b.readyAt) || Number(a.position) - Number(b.position))
  const names = new Map<string, boolean>()
  for (const { job, readyAt } of heads) {
    if (Number(readyAt) <= turn.now) names.set(String(job), true)
    else turn.wakeBy(Number(readyAt))
  }
  for (const { job } of newRuns(turn)) if (!names.has(job) && jobs.includes(job)) names.set(job, false)
  return names
}

/** What a job's running runs are counted by, if it limits them. */
function gateOf(job: StoredJob | undefined): string | undefined {
  return job?.concurrency === undefined ? undefined : `job:${job.id}`
}

/** Locks the first runs of a job, as many as are wanted and its `concurrency` allows. */
function* readyRuns(turn: Turn, job: StoredJob, wanted: number, hasStored: boolean): Step<StoredRun[]> {
  const { ledger } = turn
  const gate = gateOf(job)
  let limit = wanted
  if (gate !== undefined) {
    // The job's lock makes Hearts count its running runs one after another.
    yield* ledger.get('jobs', job.id)
    const running = yield* ledger.count('runs', {
      match: { column: 'gate', values: [gate] },
      order: { column: 'position' },
    })
    limit = Math.min(limit, (job.concurrency ?? 0) - running)
  }
  if (limit <= 0) return []
  const match = { column: 'job', values: [job.id] }
  const search = { match, order: { column: 'readyAt', to: turn.now }, limit, lock: 'skip', writtenOnly: true } as const
  const fresh = newRuns(turn).filter((run) => run.job === job.id)
  // If its new runs are no longer among the unwritten, a search or a count has stored them since.
  const stored = hasStored || !fresh.length ? yield* ledger.find('runs', search) : []
  return [...stored, ...fresh].sort(byPlace).slice(0, limit)
}

/**
 * Whether a run of its conversation is ahead of this one, and this worker's next search would find that one first.
 * This search missed it if it left its gate meanwhile, or stands behind other runs of its job.
 */
function* wouldOvertake(turn: Turn, worker: StoredWorker, run: StoredRun): Step<boolean> {
  for (const other of yield* calledToFloor(turn, run)) {
    if (other.readyAt === undefined || byPlace(other, run) >= 0) continue
    if (other.job === run.job) return true
    const job = worker.jobs.includes(other.job) ? yield* turn.ledger.peek('jobs', other.job) : undefined
    if (job?.app === worker.app && job.concurrency === undefined) return true
  }
  return false
}

function* take(turn: Turn, grant: Grant, run: StoredRun): Step<boolean> {
  const { now } = turn
  const workflow = yield* turn.ledger.peek('workflows', run.workflowId)
  const { id, job, input, userId, scope, workflowId, conversationId, heartbeatId, losses = 0 } = run
  const view: Wire<typeof leasedRun> = {
    id,
    job,
    input,
    userId,
    scope,
    workflowId,
    conversationId,
    heartbeatId,
    scheduledFor: iso(run.scheduledFor),
    attempt: run.attempts + 1,
    budget: budgetLeft(workflow),
    caution: losses === 0 ? undefined : losses < MAX_LOSSES - 1 ? 'confirm' : 'alone',
  }
  const text = JSON.stringify(view)
  const size = Buffer.byteLength(text) + 1
  const obstacle = exhaustion(workflow, 'cost') ?? flawOf(run, size, turn.replyRoom)
  if (obstacle || now > (run.deadline ?? now)) {
    yield* obstacle ? endRun(turn, run, 'failed', obstacle) : endRun(turn, run, 'cancelled', TOO_LATE)
    return false
  }
  if (size > grant.room) {
    grant.room = 0
    return false
  }
  if (conversationId !== undefined) {
    if (yield* wouldOvertake(turn, grant.worker, run)) return false
    run.gate = yield* takeFloor(turn, run)
  }
  if (run.gate !== undefined) {
    saveRun(turn, run)
    return false
  }
  const { token, worker, poll } = grant
  const unconfirmed = losses > 0 || undefined
  run.lease = {
    token,
    worker: worker.id,
    poll: poll.poll,
    length: worker.lease,
    expiresAt: now + worker.lease,
    unconfirmed,
  }
  run.state = 'running'
  run.gate = gateOf(yield* turn.ledger.peek('jobs', job))
  run.attempts++
  run.startedAt = now
  saveRun(turn, run)
  turn.report(run, { type: 'JobStarted', lateness: now - run.dueAt })
  grant.runs.push(text)
  grant.room -= size
  return true
}

function flawOf(run: StoredRun, size: number, room: number): StoredRun['error'] {
  if (run.damaged !== undefined)
    return { code: 'VALIDATION_FAILED', message: 'The stored run cannot be read: its data is damaged.' }
  if (size <= room) return undefined
  return {
    code: 'LIMIT_EXCEEDED',
    message: `The run has ${size} bytes, more than the bus carries. Raise NATS's max_payload, then retry it.`,
  }
}
