import type { HeartbeatEvent } from '../events/contract/events.ts'
import type { Heartbeat } from '../events/contract/records.ts'

function bare({ input: _input, ...heartbeat }: Heartbeat): Heartbeat {
  return heartbeat
}

/** Inputs are users' data, and do not belong in a log. */
export function withoutInputs(event: HeartbeatEvent): HeartbeatEvent {
  if (event.type === 'HeartbeatRebound')
    return { ...event, displaced: bare(event.displaced), current: bare(event.current) }
  return 'heartbeat' in event ? { ...event, heartbeat: bare(event.heartbeat) } : event
}
