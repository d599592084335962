import type { By } from '../../events/contract/events.ts'
import type { Answer } from '../../events/contract/protocol.ts'
import type { Actor } from '../access/authority.ts'
import { releaseBudget } from '../access/budgets.ts'
import { originOf, skipOverdue } from '../state/heartbeat-state.ts'
import type { Operation } from '../transaction/operation.ts'
import type { Turn } from '../transaction/turn.ts'
import { type CurrentHeartbeat, dropped, isDropped, lockCurrentHeartbeat, supersede } from './current-heartbeat.ts'

/** Cancels a heartbeat by its id. A run that has already fired is left to finish. */
export function* cancel(turn: Turn, actor: Actor, id: string): Operation<Answer<'admin.cancel'>> {
  const { run } = actor
  const existing = yield* lockCurrentHeartbeat(turn, actor, id)
  if (isDropped(actor, id)) {
    const origin = run?.heartbeatId === id ? originOf(run) : undefined
    if (origin) turn.logEvents(origin, dropped(origin))
    return { outcome: 'absent' }
  }
  // A heartbeat with a budget has its id linked to its workflow, so that publishing the id again does not reset the
  // spending. A cancel from outside any run removes that link. A run's cancel keeps it, or the run could cancel and
  // publish again to escape its budget.
  if (!run) yield* releaseBudget(turn, id)
  return {
    outcome: remove(turn, id, { ...existing, runs: existing.runs.filter((open) => open.id !== run?.id) }, actor.by),
  }
}

/** Removes a heartbeat, and marks its unfinished runs as superseded, so that they cannot schedule it again. */
export function remove(
  turn: Turn,
  id: string,
  { stored, runs }: Omit<CurrentHeartbeat, 'current'>,
  by: By,
): 'cancelled' | 'absent' {
  const owner = stored ?? runs[0]
  const outcome = owner ? 'cancelled' : 'absent'
  if (stored) skipOverdue(turn, stored)
  if (stored) turn.records.remove('heartbeats', id)
  supersede(turn, runs, undefined)
  turn.logEntries.push({
    heartbeatId: id,
    userId: owner?.userId ?? by.userId,
    events: [{ type: 'CancelHeartbeat', outcome, by }],
  })
  return outcome
}
