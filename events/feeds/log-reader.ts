import type { Client } from '../client/client.ts'
import { compiled } from '../contract/compiled.ts'
import { type HeartbeatEvent, heartbeatEvent } from '../contract/events.ts'

/** Events that retention removed before a listener read them: those from `from` to `to`, inclusive. */
export interface Gap {
  from: number
  to: number
}

/** A place in the log: the last event that has been handled. */
export interface Cursor {
  log: string
  seq: number
}

export interface LogPage {
  gap: Gap | undefined
  events: HeartbeatEvent[]
  /** Where the reader stands once it has handled the page. */
  cursor: Cursor
  atHead: boolean
}

export async function readHead(client: Client): Promise<Cursor> {
  const { log, head } = await client.call('log.read', {})
  return { log, seq: head }
}

/** The events after a cursor. An event of a kind that only a newer Heart knows is passed over. */
export async function readPage(client: Client, cursor: Cursor): Promise<LogPage> {
  const { log, head, events } = await client.call('log.read', { after: cursor.seq })
  // A Heart with a new store has begun another log, and a store that was restored has a shorter one.
  if (log !== cursor.log) return readPage(client, { log, seq: 0 })
  if (head < cursor.seq) return { gap: undefined, events: [], cursor: { log, seq: head }, atHead: true }
  const first = events[0]?.seq ?? head + 1
  const last = events.at(-1)?.seq ?? head
  return {
    gap: first > cursor.seq + 1 ? { from: cursor.seq + 1, to: first - 1 } : undefined,
    events: events.flatMap((event) => compiled(heartbeatEvent).safeParse(event).data ?? []),
    cursor: { log, seq: last },
    atHead: last >= head,
  }
}
