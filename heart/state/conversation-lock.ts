import type { StoredRun } from '../records/stored.ts'
import { lockNote, noteId, removeNote, setNote } from '../transaction/notes.ts'
import type { Operation } from '../transaction/operation.ts'
import type { Turn } from '../transaction/turn.ts'

// One run of a conversation has the floor. The others wait at a gate, out of the queue, so that they hold up nobody.
// A free floor calls one run of each job back to the queue. It stays `called` until it starts, ends or waits again.

function gateOf(conversationId: string, job: string): string {
  return `conversation:${JSON.stringify([conversationId, job])}`
}

/** Locks the floors of these runs' conversations in one go, so that two turns seldom each hold one that the other needs. */
export function loadConversationLocks({ records }: Turn, runs: StoredRun[]): Operation {
  const ids: string[] = []
  for (const { conversationId } of runs)
    if (conversationId !== undefined) ids.push(noteId('conversation', conversationId))
  return records.lockAll('notes', ids)
}

/** The other runs that were called to this run's floor, if that is free. It waits for no lock. */
export function* otherCalledRuns({ records }: Turn, { id, conversationId = '' }: StoredRun): Operation<StoredRun[]> {
  const { holder, called = [] } = (yield* lockNote(records, 'conversation', conversationId)) ?? {}
  const values = called.filter((other) => other !== id)
  if (holder !== undefined || !values.length) return []
  return yield* records.find('runs', { match: { column: 'id', values }, lock: 'skip', writtenOnly: true })
}

/** Gives a run the floor, or returns the gate at which it has to wait. */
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
 * Called when a run stops or ends. Returns the runs that may leave their gate if the floor is now free:
 * the first of each job that has none called already, so that a job without a worker blocks no other.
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

/** It needs no lock, since whoever starts or ends one of these runs has to wait for the floor's. */
function* stillQueued({ records }: Turn, values: string[]): Operation<StoredRun[]> {
  const runs = values.length ? yield* records.find('runs', { match: { column: 'id', values } }) : []
  return runs.filter(({ readyAt }) => readyAt !== undefined)
}
