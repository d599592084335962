import { getNote, noteId, removeNote, setNote } from './notes.ts'
import type { Step } from './step.ts'
import type { StoredRun } from './stored.ts'
import type { Turn } from './turn.ts'

// One run of a conversation has the floor. The others wait at a gate, out of the queue, so that they hold up nobody.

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

/** The other runs that left their gates when this run's conversation became free, if it still is. It waits for no lock. */
export function* calledToFloor({ ledger }: Turn, { id, conversationId = '' }: StoredRun): Step<StoredRun[]> {
  const values = (yield* getNote(ledger, 'conversation', conversationId))?.called?.filter((other) => other !== id)
  if (!values?.length) return []
  return yield* ledger.find('runs', { match: { column: 'id', values }, lock: 'skip', writtenOnly: true })
}

/** Gives a run the floor, or returns the gate at which it has to wait. */
export function* takeFloor(turn: Turn, { id, job, conversationId }: StoredRun): Step<string | undefined> {
  if (conversationId === undefined) return undefined
  const { holder = id, jobs = [] } = (yield* getNote(turn.ledger, 'conversation', conversationId)) ?? {}
  const mustWait = holder !== id
  yield* setNote(turn.ledger, 'conversation', conversationId, {
    holder,
    jobs: mustWait ? [...new Set(jobs).add(job)] : jobs,
  })
  return mustWait ? gateOf(conversationId, job) : undefined
}

/**
 * Called when a run stops or ends. Returns the runs that may leave their gate if the floor is now free:
 * the first of each job, so that a job without a worker blocks no other.
 */
export function* leaveFloor(turn: Turn, { id, conversationId }: StoredRun): Step<StoredRun[]> {
  if (conversationId === undefined) return []
  const floor = yield* getNote(turn.ledger, 'conversation', conversationId)
  if (!floor || (floor.holder ?? id) !== id) return []
  const match = { column: 'gate', values: floor.jobs.map((job) => gateOf(conversationId, job)) }
  const next = floor.jobs.length
    ? yield* turn.ledger.find('runs', { match, order: { column: 'position' }, limit: 1, lock: 'wait' })
    : []
  const free = { jobs: next.map(({ job }) => job), called: next.map((run) => run.id) }
  if (next.length) yield* setNote(turn.ledger, 'conversation', conversationId, free)
  else yield* removeNote(turn.ledger, 'conversation', conversationId)
  return next
}
