import type { heartbeat, run, Wire } from '../../events/contract/records.ts'
import { iso, optionalIso } from '../../events/contract/time.ts'
import type { StoredHeartbeat, StoredRun } from './stored.ts'

export type HeartbeatView = Wire<typeof heartbeat>

/** When a heartbeat's next occurrence is due. */
export function dueTime({ nextFor, offset = 0 }: StoredHeartbeat): number {
  return nextFor + offset
}

/** A heartbeat as users see it, at this moment. */
export function heartbeatView(heartbeat: StoredHeartbeat): HeartbeatView {
  const { id, job, plan, userId, scope, workflowId, state } = heartbeat
  const nextRunAt = state === 'ended' ? undefined : iso(dueTime(heartbeat))
  return { id, job, ...plan, nextRunAt, userId, scope, workflowId, state }
}

export function runView(stored: StoredRun): Wire<typeof run> {
  const { id, job, input, userId, scope, workflowId, conversationId, heartbeatId, attempts, error, state } = stored
  return {
    ...{ id, job, input, userId, scope, workflowId, conversationId, heartbeatId, attempts, error, state },
    scheduledFor: iso(stored.scheduledFor),
    dueAt: iso(stored.dueAt),
    startedAt: optionalIso(stored.startedAt),
    endedAt: optionalIso(stored.endedAt),
  }
}
