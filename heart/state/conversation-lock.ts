import type { StoredRun } from '../records/stored.ts'
import { getNote, noteId, removeNote, setNote } from '../transaction/notes.ts'
import type { Step } from '../transaction/operation.ts'
import type { Turn } from '../transaction/turn.ts'

// One run of a conversation has the floor. The others wait at a gate, out of the queue, so that they hold up nobody.
// A free floor calls one run of each job back to the queue. It stays `called` until it starts, ends or waits again.

function gateOf(conversationId: string, job: string): string {
  return `conversation:${JSON.stringify([conversationId, job])}`
}

/** Locks the floors of these runs' conversations in one go, so that two turns seldom each hold one that the other needs. */
export function loadFloors({ ledger }: Turn, runs: StoredRun[]): Step {
  const ids: string[] = []
  for (const { conversationId } of runs)
    if (conversationId !== undefined) ids.push(noteId('conversation', conversationId))
  return ledger.load('notes', ids)
}

/** The other runs that were called to this run's floor, if that is free. It waits for no lock. */
export function* calledToFloor({ ledger }: Turn, { id, conversationId = '' }: StoredRun): Step<StoredRun[]> {
  const { holder, called = [] } = (yield* getNote(ledger, 'conversation', conversationId)) ?? {}
  const values = called.filter((other) => other !== id)
  if (holder !== undefined || !values.length) return []
  return yield* ledger.find('runs', { match: { column: 'id', values }, lock: 'skip', writtenOnly: true })
}

/** Gives a run the floor, or returns the gate at which it has to wait. */
export function* takeFloor(turn: Turn, { id, job, conversationId }: StoredRun): Step<string | undefined> {
  if (conversationId === undefined) return undefined
  const { holder = id, jobs = [], called } = (yield* getNote(turn.ledger, 'conversation', conversationId)) ?? {}
  const mustWait = holder !== id
  yield* setNote(turn.ledger, 'conversation', conversationId, {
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
export function* leaveFloor(turn: Turn, { id, conversationId }: StoredRun): Step<StoredRun[]> {
  if (conversationId === undefined) return []
  const floor = yield* getNote(turn.ledger, 'conversation', conversationId)
  if (!floor || (floor.holder ?? id) !== id) return []
  const queued = yield* stillQueued(turn, floor.called ?? [])
  const jobs = floor.jobs.filter((job) => !queued.some((run) => run.job === job))
  const match = { column: 'gate', values: jobs.map((job) => gateOf(conversationId, job)) }
  const next = jobs.length
    ? yield* turn.ledger.find('runs', { match, order: { column: 'position' }, limit: 1, lock: 'wait' })
    : []
  const called = [...queued, ...next]
  const free = { jobs: called.map(({ job }) => job), called: called.map((run) => run.id) }
  if (called.length) yield* setNote(turn.ledger, 'conversation', conversationId, free)
  else yield* removeNote(turn.ledger, 'conversation', conversationId)
  return next
}

/** It needs no lock, since whoever starts or ends one of these runs has to wait for the floor's. */
function* stillQueued({ ledger }: Turn, values: string[]): Step<StoredRun[]> {
  const runs = values.length ? yield* ledger.find('runs', { match: { column: 'id', values } }) : []
  return runs.filter(({ readyAt }) => readyAt !== undefined)
}
