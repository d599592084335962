import type { Answer, Checked } from '../../events/contract/protocol.ts'
import { iso } from '../../events/contract/time.ts'
import { type Actor, requireSameUserAndBudget } from '../access/authority.ts'
import { countRun } from '../access/budgets.ts'
import { type AdmitAnswer, passDoor } from '../access/door.ts'
import { lockHeartbeat } from '../state/cleared-records.ts'
import { runOf, saveRun } from '../state/run-state.ts'
import type { Operation } from '../transaction/operation.ts'
import type { Turn } from '../transaction/turn.ts'
import { noSuchHeartbeat } from './current-heartbeat.ts'

/** Submits one extra run of a heartbeat now. The heartbeat's schedule does not change. */
export function* trigger(
  turn: Turn,
  actor: Actor,
  { id, headers }: Checked<'admin.trigger'>,
  admitAnswer: AdmitAnswer | undefined,
): Operation<Answer<'admin.trigger'>> {
  const heartbeat = yield* lockHeartbeat(turn, id)
  if (!heartbeat) throw noSuchHeartbeat(id)
  yield* requireSameUserAndBudget(turn, actor, heartbeat, 'trigger heartbeats')
  const run = { ...runOf(turn, heartbeat, turn.now, turn.now), damaged: heartbeat.damaged }
  run.headers = headers ?? run.headers
  const workflow = yield* turn.records.lock('workflows', heartbeat.workflowId)
  yield* passDoor(turn, run, workflow, admitAnswer)
  countRun(turn, workflow)
  saveRun(turn, run)
  turn.logEvents(heartbeat, {
    type: 'HeartbeatFired',
    jobId: run.id,
    scheduledFor: iso(turn.now),
    missed: 0,
    triggeredBy: actor.by,
  })
  return { jobId: run.id }
}
