import type { Answer, Checked } from '../../events/contract/protocol.ts'
import { requireLeased } from '../access/authority.ts'
import type { Operation } from '../transaction/operation.ts'
import type { Turn } from '../transaction/turn.ts'

/**
 * Counts a run against its rates from now, rather than from its lease. Runs take varying times to reach their handlers,
 * so leases that keep to a rate could otherwise become starts that do not.
 */
export function* started(turn: Turn, request: Checked<'work.started'>): Operation<Answer<'work.started'>> {
  const run = yield* requireLeased(turn, request.run)
  const leasedAt = run.lease?.token === request.run.lease ? run.startedAt : run.lapsed?.startedAt
  if (leasedAt !== undefined && leasedAt < turn.now) turn.queueChanges.adjustments.push({ run, leasedAt })
  return {}
}
