import type { RunError } from '../../events/contract/records.ts'
import type { Tally } from '../../events/contract/status.ts'
import type { Operation } from './operation.ts'
import type { UnitOfWork } from './unit-of-work.ts'

/** The small facts that share the table `notes`, by kind. */
export interface Notes {
  /** Under `head`: the log's name and its last `seq`. */
  log: { name: string; seq: number }
  /** By a durable sink's name. */
  cursor: { seq?: number; holder?: string; heldUntil?: number }
  /** By app: the newest version that has started, and its recurring jobs. */
  app: { version?: number; recurring: string[] }
  /** By job: the JSON Schema of its input. */
  schema: unknown
  /** By heartbeat id: the budgeted workflow that publishing this id continues. */
  budget: { workflowId: string; userId: string }
  /** By conversation: the run that has the floor, those that were called to it, and the jobs whose runs wait. */
  conversation: { holder?: string; called?: string[]; jobs: string[] }
  /** By user: written only so that Hearts count that user's heartbeats one after another. */
  quota: number
  /** By `workflowId:…` or `userId:…`: when it was cleared and its last run then, for outbox rows that arrive later. */
  cleared: { at: number; lastRun: number }
  /** By run id: why a heartbeat's run was cancelled, once the run itself is gone. */
  cancelled: RunError
  /** By the digest of a line that was imported. */
  imported: true
  /** By Heart. */
  heart: { host: string; startedAt: number; seenAt: number }
  /** By minute. */
  activity: Tally
}
type Kind = keyof Notes

export function noteId(kind: Kind, key: string): string {
  return `${kind}:${key}`
}

export function* lockNote<K extends Kind>(records: UnitOfWork, kind: K, key: string): Operation<Notes[K] | undefined> {
  return (yield* records.lock('notes', noteId(kind, key)))?.value as Notes[K] | undefined
}

export function* readNote<K extends Kind>(records: UnitOfWork, kind: K, key: string): Operation<Notes[K] | undefined> {
  return (yield* records.read('notes', noteId(kind, key)))?.value as Notes[K] | undefined
}

export function* setNote<K extends Kind>(
  records: UnitOfWork,
  kind: K,
  key: string,
  value: Notes[K],
  expiresAt?: number,
): Operation {
  const id = noteId(kind, key)
  yield* records.lock('notes', id)
  records.put('notes', { id, value, expiresAt })
}

export function* removeNote(records: UnitOfWork, kind: Kind, key: string): Operation {
  if (yield* records.lock('notes', noteId(kind, key))) records.remove('notes', noteId(kind, key))
}

/** The notes of one kind with their keys, in the order of the keys, from one on. */
export function* listNotes<K extends Kind>(
  records: UnitOfWork,
  kind: K,
  limit: number,
  from = '',
): Operation<[string, Notes[K]][]> {
  const notes = yield* records.find('notes', {
    order: { column: 'id', from: noteId(kind, from), to: `${kind};` },
    limit,
  })
  return notes.map(({ id, value }) => [id.slice(kind.length + 1), value as Notes[K]])
}
