import { HeartError, quote } from '../../events/contract/errors.ts'
import { iso } from '../../events/contract/time.ts'
import { type Actor, requireOwnership } from '../access/authority.ts'
import type { EventBody } from '../records/event-bodies.ts'
import type { StoredHeartbeat, StoredRun } from '../records/stored.ts'
import { originOf } from '../state/heartbeat-state.ts'
import { saveRun } from '../state/run-state.ts'
import type { Operation } from '../transaction/operation.ts'
import type { Turn } from '../transaction/turn.ts'

/** Everything that exists under a heartbeat's id: its record, and its unfinished runs that are not superseded. */
export interface CurrentHeartbeat {
  stored: StoredHeartbeat | undefined
  runs: StoredRun[]
  /**
   * The stored heartbeat.
   * A one-shot's record is removed when it fires, so it is then rebuilt from its unfinished run.
   */
  current: StoredHeartbeat | undefined
}

export function* lockCurrentHeartbeat(turn: Turn, actor: Actor, id: string): Operation<CurrentHeartbeat> {
  const stored = yield* turn.records.lock('heartbeats', id)
  const runs = (yield* turn.openRuns.of(id)).filter((run) => !run.superseded)
  const owner = stored ?? runs[0]
  if (owner && !isDropped(actor, id)) requireOwnership(turn, actor, owner.userId, `Heartbeat ${quote(id)}`)
  return { stored, runs, current: stored ?? oneShotOf(runs[0]) }
}

/**
 * A one-shot heartbeat is deleted when it fires, but can still be paused or replaced until its run ends. For that, this
 * rebuilds the heartbeat from the copy in its run. A recurrence is never rebuilt: it is only missing if it was
 * cancelled.
 */
export function oneShotOf(run: StoredRun | undefined): StoredHeartbeat | undefined {
  return run && !run.origin?.plan.recurrence ? originOf(run) : undefined
}

/**
 * Whether a run's request for this id is ignored. That is so if the run's workflow was cancelled, or if someone else
 * has cancelled or re-timed the run's own heartbeat since it fired: the run must not undo that change.
 */
export function isDropped({ run, dismissed }: Actor, id: string): boolean {
  return Boolean(dismissed || (run?.superseded && run.heartbeatId === id))
}

/** The event that records a request which `isDropped`. */
export function dropped(heartbeat: StoredHeartbeat): EventBody {
  return { type: 'HeartbeatSkipped', scheduledFor: iso(heartbeat.nextFor), count: 1, reason: 'superseded' }
}

/** Marks runs so that their later requests for their own heartbeat are dropped. */
export function supersede(turn: Turn, runs: StoredRun[], except: StoredRun | undefined): void {
  for (const run of runs) if (run.id !== except?.id) saveRun(turn, Object.assign(run, { superseded: true }))
}

export function noSuchHeartbeat(id: string): HeartError {
  return new HeartError(
    'NOT_FOUND',
    `There is no heartbeat ${quote(id)}. A one-shot is gone once it has fired. Use \`explain\` to see its history.`,
  )
}
