import type { Client } from '../client/client.ts'
import { type HeartbeatEvent, heartbeatEvent } from '../contract/events.ts'
import { tolerant } from '../contract/tolerant.ts'

/** A range of `seq`, both ends included, that an observer cannot get: retention removed it, or it is damaged. */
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

/** Reads a page of the events after a cursor. Each `seq` up to the page's cursor is in its gap or among its events. */
export async function readPage(client: Client, cursor: Cursor): Promise<LogPage> {
  const { log, head, events } = await client.call('log.read', { after: cursor.seq })
  // A new store has a log with another id: read it from the start. A store restored from a backup has the same id but a
  // shorter log: continue from its end.
  if (log !== cursor.log) return readPage(client, { log, seq: 0 })
  if (head < cursor.seq) return { gap: undefined, events: [], cursor: { log, seq: head }, atHead: true }
  const readable = firstReadable(events)
  const last = readable.at(-1)?.seq ?? events.at(-1)?.seq ?? head
  const first = readable[0]?.seq ?? last + 1
  return {
    gap: first > cursor.seq + 1 ? { from: cursor.seq + 1, to: first - 1 } : undefined,
    events: readable,
    cursor: { log, seq: last },
    atHead: last >= head,
  }
}

/** The first unbroken stretch of events that can be read. A damaged event after it becomes the next page's gap. */
function firstReadable(items: unknown[]): HeartbeatEvent[] {
  const events: HeartbeatEvent[] = []
  for (const item of items) {
    const event = tolerant(heartbeatEvent).safeParse(item).data
    if (event) events.push(event)
    else if (events.length) break
  }
  return events
}
