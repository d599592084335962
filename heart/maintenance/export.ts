import { HeartError } from '../../events/contract/errors.ts'
import { MAX_BATCH } from '../../events/contract/limits.ts'
import type { Answer, Checked } from '../../events/contract/protocol.ts'
import { loadClearedNotes, wasClearedUnmarked } from '../access/cleared-notes.ts'
import { clearingOf, clearingsOf, isBudgetCleared, loadClearings } from '../access/clearings.ts'
import { runAsCleared } from '../queries/as-cleared.ts'
import { type Listing, readPage } from '../queries/lists.ts'
import type { Stored, StoredHeartbeat, StoredRun, StoredWorkflow } from '../records/stored.ts'
import { type Notes, noteId, readNote } from '../transaction/notes.ts'
import type { Operation } from '../transaction/operation.ts'
import type { Turn } from '../transaction/turn.ts'

/** The version of an export's lines. Every later release reads it. */
export const EXPORT_FORMAT = 1

/** These fields only have a meaning in this store. */
const LOCAL_FIELDS = { position: undefined, activeSince: undefined, filed: undefined, sparedUpTo: undefined }

type Table = Parameters<typeof readPage>[1]
type Section = [kind: string, table: Table, listing: Listing]

const runs = (state: string): Section => ['run', 'runs', { filters: [['state', state]] }]
const notes = (kind: string): Section => ['note', 'notes', { filters: [], idPrefix: `${kind}:` }]

/**
 * The order of an export.
 * Each record follows those that it depends on, so a running Heart can import it line by line.
 */
const sections: Section[] = [
  ['job', 'jobs', { filters: [], byId: true }],
  notes('schema'),
  notes('app'),
  ['workflow', 'workflows', { filters: [], byId: true }],
  notes('budget'),
  runs('failed'),
  runs('running'),
  runs('pending'),
  ['heartbeat', 'heartbeats', { filters: [], byId: true }],
]

/**
 * One page of an export, which holds all that another store needs to take over.
 * The cursor is `<section>:<position>`.
 */
export function* exportPage(turn: Turn, { cursor = '0' }: Checked<'admin.export'>): Operation<Answer<'admin.export'>> {
  const [, number, place] = /^(\d)(?::(.*))?$/s.exec(cursor) ?? []
  const index = Number(number)
  if (!sections[index])
    throw new HeartError(
      'VALIDATION_FAILED',
      'This cursor is not from an export. Pass the one that the last page gave.',
    )
  const [kind, table, listing] = sections[index]
  yield* loadClearings(turn)
  // The page is measured as whole lines, with room for the mark that a failed run may gain below.
  const page = yield* readPage(turn, table, { ...listing, cursor: place, limit: MAX_BATCH }, (record) => ({
    kind,
    format: EXPORT_FORMAT,
    record,
    dismissed: true,
  }))
  const stored = page.items.map(({ record }) => record)
  const records = yield* afterClearings(turn, table, stored)
  const lines = records.map((record) => ({ kind, format: EXPORT_FORMAT, record: { ...record, ...LOCAL_FIELDS } }))
  const nextSection = index + 1 < sections.length ? String(index + 1) : undefined
  return { lines, cursor: page.cursor === undefined ? nextSection : `${index}:${page.cursor}` }
}

/** Clearings are not exported, so the records are exported as the clearings leave them. */
function* afterClearings(turn: Turn, table: Table, records: Stored<Table>[]): Operation<Stored<Table>[]> {
  if (table === 'heartbeats') return (records as StoredHeartbeat[]).filter((one) => !clearingOf(turn, one))
  if (table === 'runs') return yield* runsAfterClearings(turn, records as StoredRun[])
  if (table === 'workflows') return yield* workflowsAfterClearings(turn, records as StoredWorkflow[])
  if (table === 'jobs') return records
  const isReleased = ({ id, value }: Stored<'notes'>): boolean =>
    id.startsWith(noteId('budget', '')) && isBudgetCleared(turn, value as Notes['budget'])
  return (records as Stored<'notes'>[]).filter((note) => !isReleased(note))
}

function* runsAfterClearings(turn: Turn, stored: StoredRun[]): Operation<StoredRun[]> {
  const kept = stored.map((run) => runAsCleared(turn, run)).filter(({ state }) => state !== 'cancelled')
  const failed = kept.filter(({ state }) => state === 'failed')
  yield* loadClearedNotes(turn, failed)
  for (const run of failed) if (yield* wasClearedUnmarked(turn, run)) run.dismissed = true
  return kept
}

function* workflowsAfterClearings(turn: Turn, workflows: StoredWorkflow[]): Operation<StoredWorkflow[]> {
  const users = new Set(clearingsOf(turn).unfinished.map(({ value }) => value))
  for (const workflow of workflows) {
    if (workflow.rootId === undefined || !users.has(workflow.userId)) continue
    const root = yield* readNote(turn.records, 'budget', workflow.rootId)
    if (root && isBudgetCleared(turn, root)) workflow.rootId = undefined
  }
  return workflows
}
