import type { HeartbeatEvent } from '../events/contract/events.ts'

function omitInput(value: unknown): unknown {
  if (typeof value !== 'object' || value === null || !('input' in value)) return value
  const { input: _input, ...rest } = value
  return rest
}

/**
 * The event without the job input of any record in it, in whichever field, since a newer Heart may add one.
 * Inputs are users' data, and do not belong in a log.
 */
export function withoutInputs(event: HeartbeatEvent): HeartbeatEvent {
  const fields = Object.entries(event).filter(([key]) => key !== 'input')
  return Object.fromEntries(fields.map(([key, value]) => [key, omitInput(value)])) as HeartbeatEvent
}
