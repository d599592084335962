import type { StoredHeartbeat, StoredRun } from '../records/stored.ts'
import type { Operation } from '../transaction/operation.ts'
import type { Turn } from '../transaction/turn.ts'
import { releaseConversationLock } from './conversation-lock.ts'

/** Saves a run, and derives the indexed columns `readyAt`, `wakeAt`, `keptSince` and `openFor` from its state. */
export function saveRun(turn: Turn, run: StoredRun): void {
  const { state } = run
  const pending = state === 'pending'
  // No worker may take these. A scan admits the first kind, and ends the second, which only an import leaves pending.
  const awaitsScan = pending && (run.unadmitted || run.cancelled)
  run.readyAt = pending && !awaitsScan && run.gate === undefined ? run.dueAt : undefined
  if (awaitsScan) run.wakeAt = run.heldUntil ?? turn.now
  else run.wakeAt = pending && run.deadline !== undefined ? run.deadline + 1 : run.lease?.expiresAt
  run.keptSince = state === 'completed' || state === 'cancelled' ? (run.keptSince ?? run.endedAt) : undefined
  run.openFor = pending || state === 'running' ? run.heartbeatId : undefined
  turn.wakeBy(run.wakeAt)
  turn.readyBy(run.readyAt)
  turn.records.put('runs', run)
  turn.openRuns.note(run)
}

/** The run that a heartbeat submits for an occurrence. */
export function runOf(turn: Turn, heartbeat: StoredHeartbeat, scheduledFor: number, dueAt: number): StoredRun {
  const { id: heartbeatId, job, userId, workflowId, scope, plan, anchor, fires, failures, declaredBy } = heartbeat
  return {
    id: turn.newId(),
    job,
    userId,
    workflowId,
    heartbeatId,
    state: 'pending',
    scope,
    input: plan.input,
    conversationId: plan.conversationId,
    origin: { plan: { ...plan, input: undefined }, anchor, fires, failures, declaredBy },
    createdAt: turn.now,
    scheduledFor,
    dueAt,
    attempts: 0,
  }
}

/** Clears a run's lease and gate, and releases its conversation's lock, so that the runs waiting for it can start. */
export function* release(turn: Turn, run: StoredRun): Operation {
  if (run.gate !== undefined) turn.readyBy(turn.now)
  run.lease = undefined
  run.gate = undefined
  saveRun(turn, run)
  if (run.conversationId === undefined) return
  for (const next of yield* releaseConversationLock(turn, run)) {
    next.gate = undefined
    saveRun(turn, next)
  }
}
