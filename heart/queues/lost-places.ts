import { MAX_BATCH } from '../../events/contract/limits.ts'
import type { ConversationState, KeyState } from '../records/queue-state.ts'
import { fromRow, progressOf } from '../records/row-codec.ts'
import type { StoredRun } from '../records/stored.ts'
import { noteId } from '../transaction/notes.ts'
import type { Operation } from '../transaction/operation.ts'
import { readRows } from '../transaction/pages.ts'
import type { Turn } from '../transaction/turn.ts'
import type { JobQueue } from './job-queue.ts'
import { keyNoteName } from './names.ts'

// A run whose `progress` is damaged no longer knows its key or its conversation, which would stay taken for ever.
// These functions find them by going through the notes. That is slow, but only damage calls for it.

/** The conversation that a run holds, or in which it is next. */
export function* findConversation(turn: Turn, { id }: StoredRun): Operation<string | undefined> {
  const hasRun = ({ holder, next }: ConversationState): boolean =>
    holder === id || Boolean(next?.some((run) => run.id === id))
  const [conversationId] = yield* notesWhere(turn, noteId('conversation', ''), hasRun)
  return conversationId
}

/** Sets the count of each of a job's keys from the runs that are running. Every saved run must have been filed. */
export function* recountKeys(turn: Turn, job: JobQueue): Operation {
  const busy = yield* notesWhere(turn, noteId('key', keyNoteName(job.name, '')), ({ running }: KeyState) => running > 0)
  const counts = new Map(busy.map((key) => [key, 0]))
  const running = { match: { column: 'state', values: ['running'] }, order: { column: 'position' } }
  for (const row of yield* turn.records.findRows('runs', running)) {
    const key = row.job === job.name ? progressOf(row)?.filed?.key : undefined
    if (key !== undefined) counts.set(key, (counts.get(key) ?? 0) + 1)
  }
  for (const [key, count] of counts) (yield* job.openKey(key)).state.running = count
}

/** What follows `prefix` in the id of each note that passes a test. The notes are not kept in memory. */
function* notesWhere<Value>({ records }: Turn, prefix: string, passes: (value: Value) => boolean): Operation<string[]> {
  const found: string[] = []
  yield* records.flush()
  for (let from = prefix; ; ) {
    const order = { column: 'id', from }
    const { items, hasMore } = yield* readRows(records.transaction, { table: 'notes', order, limit: MAX_BATCH })
    for (const row of items) {
      const id = String(row.id)
      if (!id.startsWith(prefix)) return found
      const value = fromRow('notes', row)?.value as Value | undefined
      if (value && passes(value)) found.push(id.slice(prefix.length))
      from = `${id}\u0001`
    }
    if (!hasMore) return found
  }
}
