import { randomUUID } from 'node:crypto'
import type { Checked } from '../../events/contract/protocol.ts'
import type { leasedRun, Wire } from '../../events/contract/records.ts'
import { iso } from '../../events/contract/time.ts'
import { budgetLeft, exhaustion } from '../access/budgets.ts'
import type { JobQueue } from '../queues/job-queue.ts'
import type { Queues, QueuesOfRun } from '../queues/queues.ts'
import { progressOf } from '../records/row-codec.ts'
import type { StoredRun, StoredWorker, StoredWorkflow } from '../records/stored.ts'
import { clearRun } from '../state/cleared-records.ts'
import { endRun, requeue, TOO_LATE } from '../state/run-endings.ts'
import { saveRun } from '../state/run-state.ts'
import { endDueWaits } from '../state/waits.ts'
import type { Operation } from '../transaction/operation.ts'
import type { Turn } from '../transaction/turn.ts'
import { MAX_LOST_LEASES } from './lease-expiry.ts'

/** A poll, with the record of the worker that sent it. */
export interface WorkerPoll {
  request: Checked<'work.lease'>
  worker: StoredWorker
  /** The names in `worker.jobs`. */
  jobs: ReadonlySet<string>
  /** The request's `ended`, until a turn has served the poll. After that they are most likely settled. */
  ended: string[]
}

/** The reply to a poll. Each run is already JSON text, because it was serialised to check that it fits in the reply. */
export interface Granted {
  lease: string
  runs: string[]
}

/** When a poll is served again after cleared runs have used up its slots, in ms. */
const SERVE_AGAIN_AFTER = 10

/** The runs that one turn leases to one poll. No run starts except through here, so this is where limits are enforced. */
export class Grant {
  /** How many more bytes the reply can hold. */
  bytesLeft: number
  readonly #turn: Turn
  readonly #queues: Queues
  readonly #poll: WorkerPoll
  readonly #token = randomUUID()
  readonly #runs: { stored: StoredRun; text: string }[] = []
  #cleared = 0

  constructor(turn: Turn, queues: Queues, poll: WorkerPoll) {
    this.#turn = turn
    this.#queues = queues
    this.#poll = poll
    this.bytesLeft = turn.replyRoom
  }

  get slots(): number {
    return this.#poll.request.limit - this.#runs.length - this.#cleared
  }

  get isFull(): boolean {
    return this.slots <= 0 || this.bytesLeft <= 0
  }

  get isEmpty(): boolean {
    return this.#runs.length === 0
  }

  /** A worker starts the runs in this order: as they were picked, or by due time if there was room for all. */
  get reply(): Granted {
    const hadRoomForAll = !this.#queues.jobs.some((job) => job.room > 0 && this.serves(job))
    const runs = hadRoomForAll ? this.#runs.toSorted((a, b) => byDueTime(a.stored, b.stored)) : this.#runs
    return { lease: this.#token, runs: runs.map(({ text }) => text) }
  }

  serves({ name, job }: JobQueue): boolean {
    return job?.app === this.#poll.worker.app && this.#poll.jobs.has(name)
  }

  /**
   * Gives a slot to a run that is queued and due, or to an older run of its conversation. Returns whether the slot is
   * now taken. If it is not, the run may have been ended, parked or moved to another key.
   */
  *offer(run: StoredRun): Operation<boolean> {
    const queues = yield* this.#queues.of(run)
    if (run.filed?.key !== queues.key.name) {
      yield* this.#refile(run)
      return false
    }
    const ahead = queues.conversation && !queues.conversation.isTaken && (yield* this.#runAheadOf(run, queues))
    return yield* ahead ? this.offer(ahead) : this.#tryToLease(run, queues)
  }

  /** Gives a slot to a due run that has no conversation, and is in no queue yet, if its limits allow that. */
  *offerUnqueued(run: StoredRun): Operation {
    yield* this.#tryToLease(run, yield* this.#queues.of(run))
  }

  /** The oldest run of the same conversation that came before `run`, and that this worker can start. */
  *#runAheadOf(run: StoredRun, { conversation }: QueuesOfRun): Operation<StoredRun | undefined> {
    const { records, now } = this.#turn
    for (const { id, job } of conversation?.runsAheadOf(run) ?? []) {
      if (!this.#poll.jobs.has(job)) continue
      yield* records.lockUnlessTaken('runs', [id])
      const other = records.locked('runs', id)
      if (other?.readyAt === undefined || other.readyAt > now) continue
      const queues = yield* this.#queues.of(other)
      if (this.serves(queues.job) && hasRoom(queues)) return other
    }
    return undefined
  }

  *#tryToLease(run: StoredRun, queues: QueuesOfRun): Operation<boolean> {
    const turn = this.#turn
    const { job, key, conversation } = queues
    if (yield* clearRun(turn, run)) return yield* this.#countCleared(run, queues)
    endDueWaits(turn, run)
    const workflow = yield* turn.records.read('workflows', run.workflowId)
    const text = JSON.stringify(leasedView(run, workflow, job))
    const size = Buffer.byteLength(text) + 1
    // A run with saved steps has started already, and goes on as an executing one would: until its next `spend`.
    const isFresh = run.failedRunId === undefined && !run.journal?.steps
    const spent = isFresh ? exhaustion(workflow, 'cost') : undefined
    const failure = spent ?? whyUndeliverable(run, size, turn.replyRoom)
    if (failure) yield* endRun(turn, run, 'failed', failure)
    else if (turn.now > (run.deadline ?? turn.now)) yield* endRun(turn, run, 'cancelled', TOO_LATE)
    else if (conversation?.isTaken) run.gate = conversation.gateOf(run.job)
    else if (size > this.bytesLeft) this.bytesLeft = 0
    else if (hasRoom(queues)) {
      this.#lease(run)
      job.allowance.countStart()
      key.allowance.countStart()
      job.markServed(key)
      this.#runs.push({ stored: run, text })
      this.bytesLeft -= size
    }
    if (run.state !== 'pending' || run.gate !== undefined) yield* this.#refile(run)
    return run.state === 'running'
  }

  /**
   * A run that a clearing has cancelled just now takes a slot for this turn, as if it had started and ended at once.
   * There may be very many behind it, and going through them all would hold up the runs of everyone else.
   */
  *#countCleared(run: StoredRun, { job, key }: QueuesOfRun): Operation<boolean> {
    this.#cleared++
    job.markServed(key)
    this.#turn.wakeBy(this.#turn.now + SERVE_AGAIN_AFTER)
    yield* this.#refile(run)
    return true
  }

  #lease(run: StoredRun): void {
    const { now } = this.#turn
    const { worker, request } = this.#poll
    run.lease = {
      token: this.#token,
      worker: worker.id,
      poll: request.poll,
      length: worker.lease,
      expiresAt: now + worker.lease,
      unconfirmed: (run.losses ?? 0) > 0 || undefined,
    }
    run.state = 'running'
    run.attempts++
    run.startedAt = now
    this.#turn.reportJobEvent(run, { type: 'JobStarted', lateness: now - run.dueAt })
  }

  #refile(run: StoredRun): Operation {
    saveRun(this.#turn, run)
    return this.#queues.file(run)
  }
}

function byDueTime(a: StoredRun, b: StoredRun): number {
  return a.dueAt - b.dueAt || (a.filed?.serial ?? 0) - (b.filed?.serial ?? 0)
}

function hasRoom({ job, key }: QueuesOfRun): boolean {
  return job.allowance.room > 0 && key.allowance.room > 0
}

function leasedView(run: StoredRun, workflow: StoredWorkflow | undefined, queue: JobQueue): Wire<typeof leasedRun> {
  const { id, job, input, userId, scope, workflowId, conversationId, heartbeatId, losses = 0 } = run
  return {
    id,
    job,
    input,
    userId,
    scope,
    workflowId,
    conversationId,
    heartbeatId,
    scheduledFor: iso(run.scheduledFor),
    headers: run.headers,
    attempt: run.attempts + 1,
    budget: budgetLeft(workflow),
    caution: losses === 0 ? undefined : losses < MAX_LOST_LEASES - 1 ? 'confirm' : 'alone',
    hasRate: (queue.job?.rate ?? queue.job?.per?.rate) && true,
    // The holder of a lapsed lease can still save a step, until this worker confirms that it starts the run.
    hasJournal: Boolean(run.journal?.length || run.lapsed) || undefined,
  }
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
