import type { Answer, Checked } from '../../events/contract/protocol.ts'
import type { Actor } from '../access/authority.ts'
import { removeRun } from '../state/run-removal.ts'
import type { Operation } from '../transaction/operation.ts'
import type { Turn } from '../transaction/turn.ts'
import { lockFailedRun } from './failed-run.ts'

/** Deletes a failed run. Its children stay, and retention no longer keeps them for its sake. */
export function* discard(
  turn: Turn,
  actor: Actor,
  request: Checked<'admin.discard'>,
): Operation<Answer<'admin.discard'>> {
  yield* removeRun(turn, yield* lockFailedRun(turn, actor, request, 'discard'))
  // A later request of this turn may enqueue the same id. Unless the row is gone by then, the new run would be written
  // as an update of it, and keep the old input.
  yield* turn.records.flush()
  return {}
}
