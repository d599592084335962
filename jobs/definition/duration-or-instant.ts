import { z } from 'zod'
import { HeartError, validate } from '../../events/contract/errors.ts'
import { type Duration, duration, instant } from '../../events/contract/time.ts'

const asInstant = z.object({ when: instant })
const asDuration = z.object({ when: duration })

/** Reads an argument that may be either, as a request says it. `taker` names what was given the argument. */
export function durationOrInstant(when: unknown, taker: string): { runAt?: string; after?: Duration } {
  const isInstant = when instanceof Date || (typeof when === 'string' && /^\s*\d{4}-/.test(when))
  if (isInstant) return { runAt: validate(asInstant, { when }, `instant for ${taker}`).when }
  if (typeof when === 'number' || typeof when === 'string')
    return { after: validate(asDuration, { when }, `duration for ${taker}, which also takes a Date`).when }
  throw new HeartError('VALIDATION_FAILED', `${taker} takes a duration, such as "30s", or an instant, such as a Date.`)
}
