import type { HeartbeatEvent } from '../events/contract/events.ts'
import type { Heartbeat } from '../events/contract/records.ts'

function omitInput({ input: _input, ...heartbeat }: Heartbeat): Heartbeat {
  return heartbeat
}

/** The event without the job input of any heartbeat in it. Inputs are users' data, and do not belong in a log. */
export function withoutInputs(event: HeartbeatEvent): HeartbeatEvent {
  if (event.type === 'HeartbeatRebound')
    return { ...event, displaced: omitInput(event.displaced), current: omitInput(event.current) }
  return 'heartbeat' in event ? { ...event, heartbeat: omitInput(event.heartbeat) } : event
}
