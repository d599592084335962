import type { Answer, Checked } from '../../events/contract/protocol.ts'
import { millis } from '../../events/contract/time.ts'
import { lockNote, setNote } from '../transaction/notes.ts'
import type { Operation } from '../transaction/operation.ts'
import type { Turn } from '../transaction/turn.ts'
import { eventsOf, findEntries, readLogHead } from './event-log.ts'

/**
 * Claims or renews a reader's right to deliver events to the sink called `name`, and saves the sink's log position.
 * Only one reader, the `holder`, has that right at a time, even if several processes run the same sink.
 */
export function* holdCursor(turn: Turn, request: Checked<'log.cursor'>): Operation<Answer<'log.cursor'>> {
  const { name, holder, release } = request
  const head = yield* readLogHead(turn)
  const cursor = (yield* lockNote(turn.records, 'cursor', name)) ?? {}
  const isHolder = cursor.holder === holder
  if (!isHolder && (release || (cursor.heldUntil ?? 0) > turn.now)) return { held: false, log: head.name }
  const moved = isHolder && request.log === head.name && request.seq !== undefined
  const seq = moved ? Math.min(request.seq ?? 0, head.seq) : (cursor.seq ?? (yield* beforeOldest(turn, head.seq)))
  yield* setNote(
    turn.records,
    'cursor',
    name,
    release ? { seq } : { seq, holder, heldUntil: turn.now + millis(request.lease) },
  )
  return { held: !release, seq, log: head.name }
}

/** The cursor of a new sink: just before the oldest event that is still kept. */
function* beforeOldest(turn: Turn, head: number): Operation<number> {
  const [oldest] = yield* findEntries(turn, { order: { column: 'id' }, limit: 1 })
  return oldest ? Number(oldest.id) - eventsOf(oldest).length : head
}
