import { randomUUID } from 'node:crypto'
import { HeartError, quote } from '../../events/contract/errors.ts'
import type { Checked } from '../../events/contract/protocol.ts'
import type { leasedRun, Wire } from '../../events/contract/records.ts'
import { iso } from '../../events/contract/time.ts'
import { budgetLeft, exhaustion } from '../access/budgets.ts'
import { progressOf } from '../records/row-codec.ts'
import type { StoredRun, StoredWorker } from '../records/stored.ts'
import { acquireConversationLock, loadConversationLocks } from '../state/conversation-lock.ts'
import { endRun, requeue, TOO_LATE } from '../state/run-endings.ts'
import { saveRun } from '../state/run-state.ts'
import { type Operation, together } from '../transaction/operation.ts'
import type { Turn } from '../transaction/turn.ts'
import { MAX_LOST_LEASES } from './lease-expiry.ts'
import { gateOf, jobsWithRuns, positionOf, readyRuns, runAheadOf } from './ready-runs.ts'

type Poll = Checked<'work.lease'>

/** The reply to a poll. Each run is already JSON text, because it was serialised to check that it fits in the reply. */
export interface Granted {
  lease: string
  runs: string[]
}

/** What one poll has been given so far. */
interface Grant {
  poll: Poll
  worker: StoredWorker
  token: string
  runs: { stored: StoredRun; text: string }[]
  /** How many more bytes the reply can hold. */
  room: number
}

/** Leases a worker the runs that have waited longest, among the jobs that it serves. */
export function* lease(turn: Turn, poll: Poll): Operation<Granted> {
  const worker = yield* turn.records.read('workers', poll.worker)
  if (!worker) throw new HeartError('NOT_FOUND', `Worker ${quote(poll.worker)} is not known. Declare it first.`)
  const grant: Grant = { poll, worker, token: randomUUID(), runs: [], room: turn.replyRoom }
  for (const [job, hasStored] of poll.limit ? yield* jobsWithRuns(turn, worker) : []) {
    const wanted = poll.limit - grant.runs.length
    if (wanted <= 0 || grant.room <= 0) break
    yield* leaseRuns(turn, grant, yield* readyRuns(turn, worker, { job, hasStored, wanted, room: grant.room }))
  }
  grant.runs.sort(({ stored: a }, { stored: b }) => a.dueAt - b.dueAt || positionOf(a) - positionOf(b))
  return { lease: grant.token, runs: grant.runs.map(({ text }) => text) }
}

function* leaseRuns(turn: Turn, grant: Grant, runs: StoredRun[]): Operation {
  const workflowIds = runs.map(({ workflowId }) => workflowId)
  yield* together(turn.records.readAll('workflows', workflowIds), loadConversationLocks(turn, runs))
  /** Conversations whose earliest run could not start. Their later runs are skipped here, so that none overtakes it. */
  const undecided = new Set<string | undefined>()
  for (const run of runs) {
    if (grant.room <= 0) return
    // Skip a run that is no longer ready: this loop has already handled it, as the `ahead` of a later run in the same
    // conversation.
    if (run.readyAt === undefined || undecided.has(run.conversationId)) continue
    const ahead = run.conversationId === undefined ? undefined : yield* runAheadOf(turn, grant.worker, run)
    if (ahead && !(yield* tryToLease(turn, grant, ahead))) undecided.add(run.conversationId)
    // If this run is not leased, the worker has a slot left, which a run beyond the search's limit could fill. So ask
    // for another scan at once.
    if (undecided.has(run.conversationId) || !(yield* tryToLease(turn, grant, run))) turn.wakeBy(turn.now)
  }
}

/**
 * Leases one run, and returns true. Returns false if the run is ended instead (over budget, undeliverable or too late),
 * does not fit in the reply, or has to wait for its conversation.
 */
function* tryToLease(turn: Turn, grant: Grant, run: StoredRun): Operation<boolean> {
  const { now } = turn
  const workflow = yield* turn.records.read('workflows', run.workflowId)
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
    caution: losses === 0 ? undefined : losses < MAX_LOST_LEASES - 1 ? 'confirm' : 'alone',
  }
  const text = JSON.stringify(view)
  const size = Buffer.byteLength(text) + 1
  const obstacle = exhaustion(workflow, 'cost') ?? whyUndeliverable(run, size, turn.replyRoom)
  if (obstacle || now > (run.deadline ?? now)) {
    yield* obstacle ? endRun(turn, run, 'failed', obstacle) : endRun(turn, run, 'cancelled', TOO_LATE)
    return false
  }
  if (size > grant.room) {
    grant.room = 0
    return false
  }
  run.gate = conversationId === undefined ? undefined : yield* acquireConversationLock(turn, run)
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
  run.gate = gateOf(yield* turn.records.read('jobs', job))
  run.attempts++
  run.startedAt = now
  saveRun(turn, run)
  turn.reportJobEvent(run, { type: 'JobStarted', lateness: now - run.dueAt })
  grant.runs.push({ stored: run, text })
  grant.room -= size
  return true
}

function whyUndeliverable(run: StoredRun, size: number, room: number): StoredRun['error'] {
  if (run.damaged !== undefined)
    return { code: 'VALIDATION_FAILED', message: 'The stored run cannot be read: its data is damaged.' }
  if (size <= room) return undefined
  return {
    code: 'LIMIT_EXCEEDED',
    message: `The run has ${size} bytes, more than the bus carries. Raise NATS's max_payload, then retry it.`,
  }
}

/**
 * Requeues the runs that were leased in replies which never reached the worker: the replies to its polls after `heard`
 * and before this one. Such a run is charged neither an attempt nor a lost lease.
 */
export function* requeueUndelivered(turn: Turn, { worker, poll, heard = poll }: Checked<'work.lease'>): Operation {
  if (heard >= poll - 1) return
  const running = yield* turn.records.findRows('runs', {
    match: { column: 'state', values: ['running'] },
    order: { column: 'position' },
  })
  for (const row of running) {
    const lease = progressOf(row)?.lease
    if (lease?.worker !== worker || lease.poll <= heard || lease.poll >= poll) continue
    const run = yield* turn.records.lock('runs', String(row.id))
    if (run?.lease?.token === lease.token) yield* requeue(turn, run, run.dueAt, { reason: 'handed-back' })
  }
}
