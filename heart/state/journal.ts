import type { JournalEntry } from '../../events/contract/journal.ts'
import { MAX_JOURNAL_BYTES } from '../../events/contract/limits.ts'
import { bytesOf } from '../../events/contract/oversized.ts'
import { type Inbox, inbox, type JournalTotals } from '../records/run-history.ts'
import type { StoredRun } from '../records/stored.ts'
import { idPart, lockNote, noteId, readNote } from '../transaction/notes.ts'
import type { Operation } from '../transaction/operation.ts'
import type { Turn } from '../transaction/turn.ts'
import { saveRun } from './run-state.ts'

// A run's journal and messages are notes. The run's lock covers them all, and the run holds their totals.

export function entryId(runId: string, position: number): string {
  return noteId('journal', `${idPart(runId)}/${String(position).padStart(7, '0')}`)
}

export function inboxId(runId: string): string {
  return noteId('inbox', idPart(runId))
}

export function messageId(runId: string, number: number): string {
  return noteId('message', `${idPart(runId)}/${number}`)
}

export function totalsOf({ journal }: StoredRun): JournalTotals {
  return journal ?? { length: 0, steps: 0, bytes: 0 }
}

export function hasRoomFor(run: StoredRun, bytes: number): boolean {
  return totalsOf(run).bytes + bytes <= MAX_JOURNAL_BYTES
}

/** Appends to the journal of a locked run, and saves the run. `steps` is 1 for the first entry of a step or wait. */
export function appendEntry(turn: Turn, run: StoredRun, entry: JournalEntry, steps: 0 | 1 = 0): void {
  const totals = totalsOf(run)
  turn.records.put('notes', { id: entryId(run.id, totals.length), value: entry })
  run.journal = {
    ...totals,
    length: totals.length + 1,
    steps: totals.steps + steps,
    bytes: totals.bytes + bytesOf(entry),
  }
  saveRun(turn, run)
}

/** The inbox of a locked run. It is `undefined` if its note is damaged. */
export function* lockInbox({ records }: Turn, run: StoredRun): Operation<Inbox | undefined> {
  if (!run.journal?.hasInbox) return { unread: [], nextNumber: 0, keys: [] }
  return inbox.safeParse(yield* lockNote(records, 'inbox', idPart(run.id))).data
}

/** The ids of all the notes that belong to a run. */
export function* noteIdsOf({ records }: Turn, run: StoredRun): Operation<string[]> {
  const { length, hasInbox } = totalsOf(run)
  const entries = Array.from({ length }, (_, position) => entryId(run.id, position))
  if (!hasInbox) return entries
  const { unread = [] } = inbox.safeParse(yield* readNote(records, 'inbox', idPart(run.id))).data ?? {}
  return [...entries, ...unread.map(({ number }) => messageId(run.id, number)), inboxId(run.id)]
}

/** Deletes the journal and the messages of a locked run that is being deleted. */
export function* removeJournal(turn: Turn, run: StoredRun): Operation {
  if (!run.journal) return
  const ids = yield* noteIdsOf(turn, run)
  for (const id of ids) turn.records.removeUnread('notes', id)
  turn.records.countWork(ids.length, run.journal.bytes)
}
