import { HeartError } from '../../events/contract/errors.ts'
import { MAX_BATCH } from '../../events/contract/limits.ts'
import type { Answer, Checked } from '../../events/contract/protocol.ts'
import { type Listing, readPage } from '../queries/lists.ts'
import type { Operation } from '../transaction/operation.ts'
import type { Turn } from '../transaction/turn.ts'

/** The version of an export's lines. Every later release reads it. */
export const EXPORT_FORMAT = 1

type Section = [kind: string, table: Parameters<typeof readPage>[1], listing: Listing]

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
  const page = yield* readPage(turn, table, { ...listing, cursor: place, limit: MAX_BATCH }, (record) => ({
    kind,
    format: EXPORT_FORMAT,
    // These fields only have a meaning in this store.
    record: { ...record, position: undefined, activeSince: undefined, filed: undefined },
  }))
  const nextSection = index + 1 < sections.length ? String(index + 1) : undefined
  return { lines: page.items, cursor: page.cursor === undefined ? nextSection : `${index}:${page.cursor}` }
}
