import type { Answer } from '../../events/contract/protocol.ts'
import type { Actor } from '../access/authority.ts'
import { releaseBudget } from '../access/budgets.ts'
import { removeHeartbeat } from '../state/heartbeat-removal.ts'
import { originOf } from '../state/heartbeat-state.ts'
import type { Operation } from '../transaction/operation.ts'
import type { Turn } from '../transaction/turn.ts'
import { dropped, isDropped, lockCurrentHeartbeat } from './current-heartbeat.ts'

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
  const runs = existing.runs.filter((open) => open.id !== run?.id)
  return { outcome: removeHeartbeat(turn, id, { stored: existing.stored, runs }, actor.by) }
}
