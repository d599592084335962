import type { Answer } from '../../events/contract/protocol.ts'
import { iso } from '../../events/contract/time.ts'
import { type Actor, requireSameBounds } from '../access/authority.ts'
import { countRun } from '../access/budgets.ts'
import { pass, type Verdict } from '../access/door.ts'
import { runOf, saveRun } from '../state/run-state.ts'
import type { Step } from '../transaction/operation.ts'
import type { Turn } from '../transaction/turn.ts'
import { noSuchHeartbeat } from './current-heartbeat.ts'

/** One extra run now. The schedule does not move. */
export function* trigger(
  turn: Turn,
  actor: Actor,
  id: string,
  verdict: Verdict | undefined,
): Step<Answer<'admin.trigger'>> {
  const heartbeat = yield* turn.ledger.get('heartbeats', id)
  if (!heartbeat) throw noSuchHeartbeat(id)
  yield* requireSameBounds(turn, actor, heartbeat, 'trigger heartbeats')
  const run = { ...runOf(turn, heartbeat, turn.now, turn.now), damaged: heartbeat.damaged }
  const workflow = yield* turn.ledger.get('workflows', heartbeat.workflowId)
  yield* pass(turn, run, workflow, verdict)
  countRun(turn, workflow)
  saveRun(turn, run)
  turn.record(heartbeat, {
    type: 'HeartbeatFired',
    jobId: run.id,
    scheduledFor: iso(turn.now),
    missed: 0,
    triggeredBy: actor.by,
  })
  return { jobId: run.id }
}
