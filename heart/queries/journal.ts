import { compiled } from '../../events/contract/compiled.ts'
import { HeartError, quote } from '../../events/contract/errors.ts'
import { type JournalEntry, journalEntry } from '../../events/contract/journal.ts'
import { MAX_BATCH, takeWhileFits } from '../../events/contract/limits.ts'
import type { Answer, Checked } from '../../events/contract/protocol.ts'
import { leaseLost, noSuchRun } from '../../events/contract/refusals.ts'
import { holdsLease } from '../access/authority.ts'
import { fromRow } from '../records/row-codec.ts'
import type { StoredRun } from '../records/stored.ts'
import { entryId, totalsOf } from '../state/journal.ts'
import type { Operation } from '../transaction/operation.ts'
import { readRows } from '../transaction/pages.ts'
import type { Turn } from '../transaction/turn.ts'
import { readVisible } from './lookups.ts'

type JournalPage = Answer<'admin.journal'>

export function* getJournal(turn: Turn, request: Checked<'admin.journal'>): Operation<JournalPage> {
  const run = yield* readVisible(turn, 'runs', request)
  if (!run) throw noSuchRun(request.id)
  return yield* readJournal(turn, run, request.from)
}

/** A worker may read the journal of a run whose lease it holds. */
export function* getOwnJournal(turn: Turn, request: Checked<'work.journal'>): Operation<JournalPage> {
  const run = yield* turn.records.read('runs', request.run.id)
  if (!run || !holdsLease(run, request.run)) throw leaseLost(request.run.id)
  return yield* readJournal(turn, run, request.from)
}

/** As many entries as fit in a reply. A damaged one is refused: leaving it out would make its step run again. */
function* readJournal(turn: Turn, run: StoredRun, from: number): Operation<JournalPage> {
  const { length } = totalsOf(run)
  if (from >= length) return { entries: [], length }
  const { items: rows } = yield* readRows(turn.records.transaction, {
    table: 'notes',
    order: { column: 'id', from: entryId(run.id, from), to: entryId(run.id, length - 1) },
    limit: 2 * MAX_BATCH,
    bytes: turn.replyRoom,
  })
  const entries: JournalEntry[] = []
  for (const row of rows) {
    const entry = compiled(journalEntry).safeParse(fromRow('notes', row)?.value).data
    if (!entry || row.id !== entryId(run.id, from + entries.length)) break
    entries.push(entry)
  }
  if (entries.length) return { entries: takeWhileFits(entries, turn.replyRoom), length }
  // Retention may have removed the run and its journal since the run was read.
  if (!(yield* turn.records.count('runs', { match: { column: 'id', values: [run.id] } }))) throw noSuchRun(run.id)
  throw new HeartError(
    'VALIDATION_FAILED',
    `The saved steps of run ${quote(run.id)} cannot be read: entry ${from} is damaged.`,
  )
}
