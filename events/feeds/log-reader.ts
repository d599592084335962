import type { Client } from '../client/client.ts'
import { compiled } from '../contract/compiled.ts'
import { type HeartbeatEvent, heartbeatEvent } from '../contract/events.ts'

/** The range of `seq`, both ends included, that retention removed before an observer had read it. */
export interface Gap {
  from: number
  to: number
}

/** A position in the log: the log's id, and the `seq` of the last event that has been handled. */
export interface Cursor {
  log: string
  seq: number
}

export interface LogPage {
  gap: Gap | undefined
  events: HeartbeatEvent[]
  /** The cursor to continue from once the page has been handled. */
  cursor: Cursor
  atHead: boolean
}

export async function readHead(client: Client): Promise<Cursor> {
  const { log, head } = await client.call('log.read', {})
  return { log, seq: head }
}

/** Reads a page of the events after a cursor. Events of a type that only a newer Heart knows are skipped. */
export async function readPage(client: Client, cursor: Cursor): Promise<LogPage> {
  const { log, head, events } = await client.call('log.read', { after: cursor.seq })
  // A new store has a log with another id: read it from the start. A store restored from a backup has the same id but a
  // shorter log: continue from its end.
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
