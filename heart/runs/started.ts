import type { Answer, Checked } from '../../events/contract/protocol.ts'
import { leaseLost } from '../../events/contract/refusals.ts'
import { findLeased } from '../access/authority.ts'
import type { Operation } from '../transaction/operation.ts'
import type { Turn } from '../transaction/turn.ts'

/**
 * Counts a run against its rates from now, rather than from its lease. Runs take varying times to reach their handlers,
 * so leases that keep to a rate could otherwise become starts that do not.
 */
export function* started(turn: Turn, request: Checked<'work.started'>): Operation<Answer<'work.started'>> {
  // A run that was cancelled on its way to the worker has started all the same.
  const run = yield* findLeased(turn, request.run)
  if (!run) throw leaseLost(request.run.id)
  const leasedAt = run.lease?.token === request.run.lease ? run.startedAt : run.lapsed?.startedAt
  if (leasedAt !== undefined && leasedAt < turn.now) turn.queueChanges.adjustments.push({ run, leasedAt })
  return {}
}
