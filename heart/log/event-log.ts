import type { Broadcast } from '../../events/bus/bus.ts'
import { eventSubject, type heartbeatEvent } from '../../events/contract/events.ts'
import { fitting, MAX_BATCH } from '../../events/contract/limits.ts'
import type { Answer, Checked } from '../../events/contract/protocol.ts'
import type { Wire } from '../../events/contract/records.ts'
import { iso } from '../../events/contract/time.ts'
import type { Query, Row } from '../../store/store.ts'
import { describe, type Entry, type Fact } from '../records/event-bodies.ts'
import { getNote, type Notes, peekNote, setNote } from '../transaction/notes.ts'
import { resultOf, type Step } from '../transaction/operation.ts'
import type { Turn } from '../transaction/turn.ts'

/** On the bus an event also names its log, so that a listener never takes a new log's `seq` for the old one's. */
export type LoggedEvent = Wire<typeof heartbeatEvent> & { log?: string | undefined }

/** Rows are read a few at a time, since each may hold two inputs of the largest size. */
const ROWS_AT_ONCE = 100

export function findEntries(turn: Turn, search: Omit<Query, 'table'>): Step<Row[]> {
  return resultOf(turn.ledger.transaction.find({ table: 'events', ...search }))
}

/** The log's head, locked until the commit. A store that has none yet gets one. */
export function* holdHead(turn: Turn): Step<Notes['log']> {
  const head = yield* getNote(turn.ledger, 'log', 'head')
  if (head) return head
  const [last] = yield* findEntries(turn, { order: { column: 'id', descending: true }, limit: 1 })
  const begun = { name: turn.newId(), seq: Number(last?.id ?? 0) }
  yield* setNote(turn.ledger, 'log', 'head', begun)
  return begun
}

export function* peekHead(turn: Turn): Step<Notes['log']> {
  return (yield* peekNote(turn.ledger, 'log', 'head')) ?? { name: '', seq: 0 }
}

/**
 * Numbers and writes a turn's events, as its last step, and returns them as messages.
 * The head stays locked until the commit, so events commit in the order of `seq` and no cursor can pass one.
 */
export function* appendEntries(turn: Turn): Step<Broadcast[]> {
  if (!turn.entries.length) return []
  const at = iso(turn.now)
  const texts = turn.entries.map(({ userId, heartbeat, facts }) => JSON.stringify({ userId, heartbeat, facts }))
  const { name, seq: head } = yield* holdHead(turn)
  const messages: Broadcast[] = []
  const rows = turn.entries.map((entry, index): Row => {
    for (const fact of entry.facts) {
      const seq = head + messages.length + 1
      messages.push({
        subject: eventSubject(fact.type),
        body: () => JSON.stringify(eventOf(entry, fact, seq, at, name)),
      })
    }
    return {
      id: head + messages.length,
      at: turn.now,
      heartbeatId: entry.heartbeatId ?? null,
      data: texts[index] ?? '',
    }
  })
  yield* resultOf(turn.ledger.transaction.insert('events', rows))
  yield* setNote(turn.ledger, 'log', 'head', { name, seq: head + messages.length })
  yield* turn.ledger.flush()
  return messages
}

function eventOf(entry: Entry, fact: Fact, seq: number, at: string, log?: string): LoggedEvent {
  const { heartbeatId, userId, heartbeat } = entry
  const about = fact.type === 'HeartbeatRebound' ? { current: heartbeat } : { heartbeat }
  const common = { type: fact.type, at, message: describe(fact, entry), snapshot: null, heartbeatId, userId, seq, log }
  return Object.assign(common, fact, about) as LoggedEvent
}

/** A row's events. One that cannot be read has none, and so shows as a gap. */
export function eventsOf(row: Row): LoggedEvent[] {
  try {
    const entry: Entry = { ...JSON.parse(String(row.data)), heartbeatId: row.heartbeatId ?? undefined }
    const first = Number(row.id) - entry.facts.length + 1
    return entry.facts.map((fact, index) => eventOf(entry, fact, first + index, iso(Number(row.at))))
  } catch {
    return []
  }
}

/** As many events as a reply holds. One too large for this bus goes without its inputs, so that readers get past it. */
export function fittingEvents<Event extends object>(events: Event[], room: number): Event[] {
  const page = fitting(events, room)
  if (page.length !== 1 || Buffer.byteLength(JSON.stringify(page)) <= room) return page
  return JSON.parse(JSON.stringify(page, (key, value) => (key === 'input' ? undefined : value)))
}

export function* readLog(turn: Turn, { after, limit = MAX_BATCH }: Checked<'log.read'>): Step<Answer<'log.read'>> {
  const { name: log, seq: head } = yield* peekHead(turn)
  const events: LoggedEvent[] = []
  let from = (after ?? head) + 1
  let bytes = 0
  while (from <= head && events.length < limit && bytes < turn.replyRoom) {
    const rows = yield* findEntries(turn, { order: { column: 'id', from, to: head }, limit: ROWS_AT_ONCE })
    events.push(...rows.flatMap(eventsOf).filter(({ seq }) => seq >= from))
    for (const row of rows) bytes += String(row.data).length
    from = Number(rows.at(-1)?.id ?? head) + 1
  }
  const unbroken = events.filter(({ seq }, index) => index < limit && seq === (events[0]?.seq ?? 0) + index)
  return { log, head, events: fittingEvents(unbroken, turn.replyRoom) }
}
