import type { Answer, Checked } from '../../events/contract/protocol.ts'
import { millis } from '../../events/contract/time.ts'
import { getNote, setNote } from '../transaction/notes.ts'
import type { Step } from '../transaction/operation.ts'
import type { Turn } from '../transaction/turn.ts'
import { eventsOf, findEntries, peekHead } from './event-log.ts'

/** Gives a durable sink its name, or renews it, and moves its cursor. A name has one holder at a time. */
export function* holdCursor(turn: Turn, request: Checked<'log.cursor'>): Step<Answer<'log.cursor'>> {
  const { name, holder, release } = request
  const head = yield* peekHead(turn)
  const cursor = (yield* getNote(turn.ledger, 'cursor', name)) ?? {}
  const isHolder = cursor.holder === holder
  if (!isHolder && (release || (cursor.heldUntil ?? 0) > turn.now)) return { held: false, log: head.name }
  const moved = isHolder && request.log === head.name && request.seq !== undefined
  const seq = moved ? Math.min(request.seq ?? 0, head.seq) : (cursor.seq ?? (yield* beforeOldest(turn, head.seq)))
  yield* setNote(
    turn.ledger,
    'cursor',
    name,
    release ? { seq } : { seq, holder, heldUntil: turn.now + millis(request.lease) },
  )
  return { held: !release, seq, log: head.name }
}

/** A new name starts at the oldest event kept. */
function* beforeOldest(turn: Turn, head: number): Step<number> {
  const [oldest] = yield* findEntries(turn, { order: { column: 'id' }, limit: 1 })
  return oldest ? Number(oldest.id) - eventsOf(oldest).length : head
}
