import { expect, test } from 'vitest'
import { withoutInputs } from '../../stethoscope/without-inputs.ts'

test('inputs are also left out of an event that only a newer Heart knows', () => {
  const event = { type: 'HeartbeatMerged', input: 'secret', heartbeat: null, into: { id: 'h', input: 'secret' } }

  expect(withoutInputs(event)).toEqual({ type: 'HeartbeatMerged', heartbeat: null, into: { id: 'h' } })
})
