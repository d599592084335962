import { openRunsIn } from '../records/queue-state.ts'
import type { StoredRun } from '../records/stored.ts'
import { saveRun } from '../state/run-state.ts'
import { noteId, readNote } from '../transaction/notes.ts'
import { type Operation, together } from '../transaction/operation.ts'
import { type Adjustment, placeOf } from '../transaction/queue-changes.ts'
import type { Turn } from '../transaction/turn.ts'
import { Conversation } from './conversation.ts'
import { lockState, QueuesDamaged } from './damage.ts'
import { JobQueue } from './job-queue.ts'
import type { KeyQueue } from './key-queue.ts'
import { keyOf } from './names.ts'

/** All that decides whether one run may start. */
export interface QueuesOfRun {
  job: JobQueue
  key: KeyQueue
  conversation: Conversation | undefined
}

/**
 * The queues that one turn has locked. It brings them up to date with the runs that the turn has saved, so a count
 * changes in the same commit as the lease that it counts.
 */
export class Queues {
  readonly #turn: Turn
  readonly #jobs = new Map<string, JobQueue>()
  readonly #conversations = new Map<string, Conversation>()

  constructor(turn: Turn) {
    this.#turn = turn
  }

  get jobs(): JobQueue[] {
    return [...this.#jobs.values()]
  }

  /**
   * Applies what the rules have changed, and ranks the keys. It also locks the queues of the jobs in `alsoOpen`.
   * The runs for which `isLeftOut` holds have their queues locked, and are filed by the next update. They are returned.
   */
  *update(alsoOpen: string[] = [], isLeftOut?: (run: StoredRun) => boolean): Operation<StoredRun[]> {
    const { queueChanges } = this.#turn
    const { moved } = queueChanges
    const adjustments = queueChanges.adjustments.splice(0)
    if (!moved.length && !adjustments.length && !alsoOpen.length && !queueChanges.jobs.size && !this.#jobs.size)
      return []
    const runs = [...moved, ...adjustments.map(({ run }) => run)]
    const opened = yield* this.#openJobs([...alsoOpen, ...queueChanges.jobs, ...(yield* this.#jobsConcernedBy(runs))])
    queueChanges.jobs.clear()
    yield* together(...opened.map((job) => job.loadWokenKeys()))
    const woken = opened.flatMap((job) => job.wokenKeys.map((key): [JobQueue, string] => [job, key]))
    yield* together(this.lockFor(runs), this.openKeys(woken))
    const leftOut: StoredRun[] = []
    for (const run of moved) {
      if (isLeftOut?.(run)) leftOut.push(run)
      else yield* this.file(run)
    }
    for (const adjustment of adjustments) yield* this.#adjust(adjustment)
    yield* this.#callParkedRuns()
    yield* together(...this.jobs.map((job) => job.rankKeys()))
    return leftOut
  }

  /** Writes the queues. They must be up to date, and must not be used afterwards. */
  save(): void {
    for (const job of this.#jobs.values()) job.save()
    for (const conversation of this.#conversations.values()) conversation.save(this.#turn.records)
  }

  /** Locks the keys and conversations of these runs with one query. This is only for speed. */
  lockFor(runs: StoredRun[]): Operation {
    const ids: string[] = []
    for (const run of runs) {
      const job = this.#jobs.get(run.job)
      const keyNote = job?.noteToLoad(run.filed?.key ?? keyOf(run, job.job))
      const conversationId = conversationOf(run)
      if (keyNote) ids.push(keyNote)
      if (conversationId !== undefined) ids.push(noteId('conversation', conversationId))
    }
    return this.#turn.records.lockAll('notes', ids)
  }

  *openKeys(keys: [job: JobQueue, key: string][]): Operation {
    const ids = keys.flatMap(([job, key]) => job.noteToLoad(key) ?? [])
    yield* this.#turn.records.lockAll('notes', ids)
    for (const [job, key] of keys) yield* job.openKey(key)
  }

  /** The queues that a run belongs in, by its job's present definition. */
  *of(run: StoredRun): Operation<QueuesOfRun> {
    const job = this.#jobs.get(run.job) ?? (yield* this.#openJob(run.job))
    const name = keyOf(run, job.job)
    const conversationId = conversationOf(run)
    return {
      job,
      key: job.key(name) ?? (yield* job.openKey(name)),
      conversation: conversationId === undefined ? undefined : yield* this.#openConversation(conversationId),
    }
  }

  /** Moves a saved run to the place that its state calls for. With `isCalled`, its conversation cannot park it. */
  *file(run: StoredRun, isCalled = false): Operation {
    const turn = this.#turn
    const { job, key, conversation } = yield* this.of(run)
    const from = turn.queueChanges.placeOf(run)
    if (from) {
      if (from.key === undefined) throw new QueuesDamaged(run.id)
      job.count(from.key === key.name ? key : yield* job.openKey(from.key), run.id, from, -1)
    }
    const wasNext = from?.state === 'queued' && from.dueAt === run.readyAt
    conversation?.leave(run)
    const isDue = run.readyAt !== undefined && run.readyAt <= turn.now
    if (isDue && !isCalled && !wasNext && conversation?.hasLineFor(run.job)) run.gate = conversation.gateOf(run.job)
    // A run of an earlier release has no serial number. Its position is a lower number, and in the right order.
    const serial = run.filed?.serial ?? (run.position || turn.nextSerial())
    const isOpen = run.state === 'pending' || run.state === 'running'
    run.filed = isOpen ? { key: key.name, serial, conversationId: conversationOf(run) } : undefined
    saveRun(turn, run)
    const to = placeOf(run, run)
    if (to) job.count(key, run.id, to, 1)
    if (to) conversation?.enter(run, to, isCalled ? Number.POSITIVE_INFINITY : turn.now)
    turn.queueChanges.noteFiled(run, to)
  }

  /** The jobs of these runs, and those whose parked runs they may set free. */
  *#jobsConcernedBy(runs: StoredRun[]): Operation<Set<string>> {
    const { records } = this.#turn
    const jobs = new Set(runs.map(({ job }) => job))
    const ids = [...new Set(runs.flatMap((run) => conversationOf(run) ?? []))]
    const noteIds = ids.map((id) => noteId('conversation', id))
    yield* records.readAll('notes', noteIds)
    for (const id of ids) {
      const parked = (yield* readNote(records, 'conversation', id))?.jobs
      if (Array.isArray(parked)) for (const job of parked) jobs.add(job)
    }
    return jobs
  }

  /** Locks the queues of several jobs in one statement, so that turns cannot deadlock over them. */
  *#openJobs(wanted: string[]): Operation<JobQueue[]> {
    const { records } = this.#turn
    const names = [...new Set(wanted)].filter((name) => !this.#jobs.has(name)).sort()
    const ids = names.map((name) => noteId('queue', name))
    yield* together(records.readAll('jobs', names), records.lockAll('notes', ids))
    const opened: JobQueue[] = []
    for (const name of names) opened.push(yield* this.#openJob(name))
    return opened
  }

  *#openJob(name: string): Operation<JobQueue> {
    const { records } = this.#turn
    const job = new JobQueue(
      this.#turn,
      name,
      yield* records.read('jobs', name),
      yield* lockState(this.#turn, 'queue', name),
    )
    this.#jobs.set(name, job)
    return job
  }

  *#openConversation(id: string): Operation<Conversation> {
    const conversation =
      this.#conversations.get(id) ?? new Conversation(id, yield* lockState(this.#turn, 'conversation', id))
    this.#conversations.set(id, conversation)
    return conversation
  }

  *#adjust({ run, hold, leasedAt }: Adjustment): Operation {
    const { job, key } = yield* this.of(run)
    yield* job.openKey(key.name)
    if (hold) (hold.of === 'job' ? job : key).allowance.hold(hold.until)
    if (leasedAt !== undefined) for (const { allowance } of [job, key]) allowance.confirmStart(leasedAt)
  }

  /** Queues the first parked run of each job, in each conversation that is free. */
  *#callParkedRuns(): Operation {
    const { records } = this.#turn
    const lines = [...this.#conversations.values()].flatMap((conversation) =>
      conversation.jobsToCall.map((job) => ({ conversation, job, gate: conversation.gateOf(job) })),
    )
    if (!lines.length) return
    const match = { column: 'gate', values: lines.map(({ gate }) => gate) }
    const rows = yield* records.findRows('runs', { match, order: { column: 'position' }, limit: 1 })
    const firstAt = new Map(rows.map(({ gate, id }) => [gate, String(id)]))
    yield* records.lockAll('runs', [...firstAt.values()])
    yield* this.lockFor([...firstAt.values()].flatMap((id) => records.loaded('runs', id) ?? []))
    for (const { conversation, job, gate } of lines) {
      const id = firstAt.get(gate)
      const run = id === undefined ? undefined : yield* records.lock('runs', id)
      if (!run) conversation.noteNoneParked(job)
      else {
        saveRun(this.#turn, Object.assign(run, { gate: undefined }))
        yield* this.file(run, true)
      }
    }
  }
}

function conversationOf({ conversationId, filed }: StoredRun): string | undefined {
  return conversationId ?? filed?.conversationId
}

/** Brings the queues up to date with all that the turn has saved so far. Every turn ends with this. */
export function* updateQueues(turn: Turn): Operation {
  const queues = new Queues(turn)
  yield* queues.update()
  queues.save()
}

/** How many of a job's runs are pending or running. Use it only in an exclusive turn, since it locks queues early. */
export function* countOpenRuns(turn: Turn, job: string): Operation<number> {
  yield* updateQueues(turn)
  const state = yield* readNote(turn.records, 'queue', job)
  return state ? openRunsIn(state) : 0
}

/**
 * For a rule that goes through any number of records: if the turn is full, this writes its changes and frees their
 * memory. The rule must hold no heartbeat or run across the call.
 */
export function* makeRoom(turn: Turn): Operation {
  if (!turn.records.isFull) return
  yield* updateQueues(turn)
  yield* turn.evict()
}
