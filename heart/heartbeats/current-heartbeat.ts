import { HeartError, quote } from '../../events/contract/errors.ts'
import { iso } from '../../events/contract/time.ts'
import type { Actor } from '../access/authority.ts'
import { requireOwnership } from '../access/isolation.ts'
import type { EventBody } from '../records/event-bodies.ts'
import type { StoredHeartbeat, StoredRun } from '../records/stored.ts'
import { lockHeartbeat, lockOpenRuns } from '../state/cleared-records.ts'
import { originOf } from '../state/heartbeat-state.ts'
import type { Operation } from '../transaction/operation.ts'
import type { Turn } from '../transaction/turn.ts'

/** Everything that exists under a heartbeat's id: its record, and its unfinished runs that are not superseded. */
export interface CurrentHeartbeat {
  stored: StoredHeartbeat | undefined
  runs: StoredRun[]
  /**
   * The heartbeat that a request acts on: `stored`, if there is one. A one-shot's record is deleted when it fires, but
   * it can be paused or replaced until its run ends. For that time, this is rebuilt from the copy in the run.
   */
  current: StoredHeartbeat | undefined
}

export function* lockCurrentHeartbeat(turn: Turn, actor: Actor, id: string): Operation<CurrentHeartbeat> {
  const stored = yield* lockHeartbeat(turn, id)
  const runs = (yield* lockOpenRuns(turn, id)).filter((run) => !run.superseded)
  if (!isDropped(actor, id)) requireOwnership(turn, actor, stored ?? runs[0], `Heartbeat ${quote(id)}`)
  return { stored, runs, current: stored ?? oneShotOf(runs[0]) }
}

/**
 * A one-shot heartbeat is deleted when it fires, but can still be paused or replaced until its run ends. For that, this
 * function rebuilds the heartbeat from the copy in its run. A recurrence is never rebuilt: firing does not delete its
 * record, so a missing one was removed on purpose.
 */
export function oneShotOf(run: StoredRun | undefined): StoredHeartbeat | undefined {
  return run && !run.origin?.plan.recurrence ? originOf(run) : undefined
}

/**
 * Whether to ignore a run's request for the heartbeat `id`. It is ignored if the run is dismissed, or if `id` is the
 * run's own heartbeat and someone else has cancelled or re-timed it since the fire: the run must not undo that change.
 */
export function isDropped({ run, dismissed }: Actor, id: string): boolean {
  return Boolean(dismissed || (run?.superseded && run.heartbeatId === id))
}

/**
 * The event to log when a request for this heartbeat is ignored, because it came from a superseded or dismissed run.
 */
export function dropped(heartbeat: StoredHeartbeat): EventBody {
  return { type: 'HeartbeatSkipped', scheduledFor: iso(heartbeat.nextFor), count: 1, reason: 'superseded' }
}

export function noSuchHeartbeat(id: string): HeartError {
  return new HeartError(
    'NOT_FOUND',
    `There is no heartbeat ${quote(id)}. A one-shot is gone once it has fired. Use \`explain\` to see its history.`,
  )
}
