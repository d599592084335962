import type { StoredRun } from '../records/stored.ts'
import { lockNote, noteId, removeNote, setNote } from '../transaction/notes.ts'
import type { Operation } from '../transaction/operation.ts'
import type { Turn } from '../transaction/turn.ts'

// The runs of a conversation execute one at a time, and the running one holds the conversation's lock.
//
// A run that finds the lock taken waits at a gate: its `gate` column is set, which takes it out of the ready queue, so
// that it delays no other run. When the lock is released, the first waiting run of each job is "called": it returns to
// the ready queue. It is listed in `called` until it starts, ends or has to wait again.

function gateOf(conversationId: string, job: string): string {
  return `conversation:${JSON.stringify([conversationId, job])}`
}

/**
 * Loads the notes that hold the state of these runs' conversation locks, and locks those rows in the store.
 * Locking them in one query, rather than one by one, makes deadlocks between turns rare.
 */
export function loadConversationLocks({ records }: Turn, runs: StoredRun[]): Operation {
  const ids: string[] = []
  for (const { conversationId } of runs)
    if (conversationId !== undefined) ids.push(noteId('conversation', conversationId))
  return records.lockAll('notes', ids)
}

/**
 * The other runs of this run's conversation that were waiting for its lock, and have been "called" back to the ready
 * queue. Returns none while a run holds the conversation lock. Skips runs whose rows another turn has locked.
 */
export function* otherCalledRuns({ records }: Turn, { id, conversationId = '' }: StoredRun): Operation<StoredRun[]> {
  const { holder, called = [] } = (yield* lockNote(records, 'conversation', conversationId)) ?? {}
  const values = called.filter((other) => other !== id)
  if (holder !== undefined || !values.length) return []
  return yield* records.find('runs', { match: { column: 'id', values }, lock: 'skip', writtenOnly: true })
}

/**
 * Gives a run its conversation's lock. If another run holds the lock, returns instead the `gate` value that keeps this
 * run out of the ready queue while it waits.
 */
export function* acquireConversationLock(
  turn: Turn,
  { id, job, conversationId }: StoredRun,
): Operation<string | undefined> {
  if (conversationId === undefined) return undefined
  const { holder = id, jobs = [], called } = (yield* lockNote(turn.records, 'conversation', conversationId)) ?? {}
  const mustWait = holder !== id
  yield* setNote(turn.records, 'conversation', conversationId, {
    holder,
    called: called?.filter((other) => other !== id),
    jobs: mustWait ? [...new Set(jobs).add(job)] : jobs,
  })
  return mustWait ? gateOf(conversationId, job) : undefined
}

/**
 * Releases the conversation lock when a run stops executing or ends. Returns the waiting runs to put back in the ready
 * queue: the oldest of each job, unless one of that job was put back earlier and is still there. Each job gets one, so
 * that a job without a worker does not block the conversation's other jobs.
 */
export function* releaseConversationLock(turn: Turn, { id, conversationId }: StoredRun): Operation<StoredRun[]> {
  if (conversationId === undefined) return []
  const lock = yield* lockNote(turn.records, 'conversation', conversationId)
  if (!lock || (lock.holder ?? id) !== id) return []
  const queued = yield* stillQueued(turn, lock.called ?? [])
  const jobs = lock.jobs.filter((job) => !queued.some((run) => run.job === job))
  const match = { column: 'gate', values: jobs.map((job) => gateOf(conversationId, job)) }
  const next = jobs.length
    ? yield* turn.records.find('runs', { match, order: { column: 'position' }, limit: 1, lock: 'wait' })
    : []
  const called = [...queued, ...next]
  const free = { jobs: called.map(({ job }) => job), called: called.map((run) => run.id) }
  if (called.length) yield* setNote(turn.records, 'conversation', conversationId, free)
  else yield* removeNote(turn.records, 'conversation', conversationId)
  return next
}

/**
 * The runs among these ids that are still in the ready queue. They need no row locks: any turn that starts or ends one
 * must first lock the conversation's note, which this turn holds.
 */
function* stillQueued({ records }: Turn, values: string[]): Operation<StoredRun[]> {
  const runs = values.length ? yield* records.find('runs', { match: { column: 'id', values } }) : []
  return runs.filter(({ readyAt }) => readyAt !== undefined)
}
