import { isCommand, SUBJECT_PREFIX } from './protocol.ts'

// What becomes of a reply or an event that is larger than the bus's largest message.

/** A heartbeat in a reply or an event, as far as its size goes. */
interface Bulky {
  input?: unknown
  scope: object
}

/** A reply or an event, with the places in which it can hold heartbeats. */
interface Carrier {
  heartbeat?: Bulky | undefined
  displaced?: Bulky | undefined
  current?: Bulky | undefined
  replies?: Carrier[] | undefined
}

export function bytesOf(value: unknown): number {
  return Buffer.byteLength(JSON.stringify(value) ?? '')
}

function heartbeatsIn({ heartbeat, displaced, current, replies = [] }: Carrier): Bulky[] {
  return [heartbeat, displaced, current, ...replies.flatMap(heartbeatsIn)].filter((one) => one !== undefined)
}

/**
 * A copy of a reply or an event, cut down until it has at most `room` bytes, if that is possible. The inputs of its
 * heartbeats are left out, largest first. If that is not enough, their scopes are emptied.
 */
export function trimmed<Value extends object>(value: Value, room: number): Value {
  const copy: Value = JSON.parse(JSON.stringify(value))
  let excess = bytesOf(copy) - room
  for (const [field, empty] of [
    ['input', undefined],
    ['scope', {}],
  ] as const) {
    const sized = heartbeatsIn(copy).map((heartbeat) => ({ heartbeat, bytes: bytesOf(heartbeat[field]) }))
    for (const { heartbeat, bytes } of sized.sort((a, b) => b.bytes - a.bytes)) {
      if (excess <= 0) return copy
      Object.assign(heartbeat, { [field]: empty })
      excess -= bytes - bytesOf(empty)
    }
  }
  return copy
}

/**
 * What to send in place of a reply that has more than `room` bytes. Sending nothing would look like an absent Heart.
 *
 * A query is refused. A command has been applied by now, so its reply is trimmed and still reports its outcome.
 */
export function standInFor(subject: string, reply: string, room: number): string {
  const verb = subject.slice(SUBJECT_PREFIX.length)
  const wasApplied = (isCommand(verb) || verb.endsWith('.batch')) && reply.startsWith('{"ok":true')
  if (wasApplied) {
    const shorter = JSON.stringify(trimmed(JSON.parse(reply), room))
    if (Buffer.byteLength(shorter) <= room) return shorter
  }
  const what = wasApplied ? 'The request was handled, but its reply' : `The reply to ${verb}`
  const message = `${what} has ${Buffer.byteLength(reply)} bytes, and NATS's max_payload leaves room for ${room}. Raise max_payload.`
  return JSON.stringify({ ok: false, error: { code: 'LIMIT_EXCEEDED', message } })
}
