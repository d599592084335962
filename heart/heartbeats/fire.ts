import { type Failure, failureOf, messageOf } from '../../events/contract/errors.ts'
import type { Delay, PreviousRun } from '../../events/contract/events.ts'
import { iso, millis, SECOND } from '../../events/contract/time.ts'
import { ADMIT_TIMEOUT } from '../access/admit-hook.ts'
import { countRun } from '../access/budgets.ts'
import { clearingOf } from '../access/clearings.ts'
import { type AdmitAnswer, AdmitNeeded, checkDoor, type Refusal } from '../access/door.ts'
import type { EventBody } from '../records/event-bodies.ts'
import type { StoredHeartbeat, StoredRun } from '../records/stored.ts'
import { dueTime } from '../records/views.ts'
import { clearHeartbeat, lockOpenRuns } from '../state/cleared-records.ts'
import { countFailure, endIfOver, pause, saveHeartbeat, skipped } from '../state/heartbeat-state.ts'
import { endRun, saveRefusedRun } from '../state/run-endings.ts'
import { runOf, saveRun } from '../state/run-state.ts'
import { delayOf, type Outage, previousRunOf, waitDelaying } from '../timing/delay.ts'
import {
  decideFire,
  type FireDecision,
  occurrenceAfter,
  overlapOf,
  type Skip,
  withFewLongCounts,
} from '../timing/fire-decision.ts'
import { jitterShare, retryDelay } from '../timing/retry-delay.ts'
import { noteId, readNote } from '../transaction/notes.ts'
import { type Operation, together } from '../transaction/operation.ts'
import { BY_SYSTEM, type Turn } from '../transaction/turn.ts'

/**
 * A fire that is waiting for `admit`. Its heartbeat is postponed meanwhile (`heldUntil`), so that no Heart fires it a
 * second time.
 */
export interface PendingFire {
  heartbeatId: string
  nextFor: number
  foundAt: number
  admitNeeded: AdmitNeeded
}

/** How far ahead of this Heart's clock another Heart's may be. */
const CLOCKS_DIFFER_BY = 5 * SECOND
const OVERTAKEN = 'Not tried again, since the next occurrence came due. Its last error: '

/**
 * Fires up to `limit` due heartbeats that no other Heart is firing. Returns the fires that have to wait for `admit`.
 */
export function* fireDue(turn: Turn, limit: number): Operation<PendingFire[]> {
  const { records, now } = turn
  const { items: found, hasMore } = yield* records.findPage('heartbeats', {
    order: { column: 'wakeAt', to: now },
    limit,
    lock: 'skip',
  })
  const due = withFewLongCounts(found, now)
  yield* loadForFiring(turn, due)
  const pending: PendingFire[] = []
  for (const heartbeat of due) {
    const waiting = yield* fireOrAsk(turn, heartbeat, now)
    if (waiting) pending.push(waiting)
  }
  if (hasMore || due.length < found.length) turn.wakeBy(now)
  return pending
}

/**
 * Finishes the fires for which `admit` has answered.
 * A heartbeat that was paused, re-timed or fired since is left alone.
 */
export function* fireAdmitted(
  turn: Turn,
  fires: (PendingFire & { admitAnswer: AdmitAnswer })[],
): Operation<PendingFire[]> {
  // Scan again at once: the limit on calls of `admit` may have left other due heartbeats unfired.
  turn.wakeBy(turn.now)
  const match = { column: 'id', values: [...new Set(fires.map(({ heartbeatId }) => heartbeatId))] }
  yield* loadForFiring(turn, yield* turn.records.find('heartbeats', { match, lock: 'wait' }))
  const pending: PendingFire[] = []
  for (const { heartbeatId, nextFor, foundAt, admitAnswer } of fires) {
    const heartbeat = yield* turn.records.lock('heartbeats', heartbeatId)
    if (heartbeat?.state !== 'active' || heartbeat.nextFor !== nextFor || dueTime(heartbeat) > foundAt) continue
    const waiting = yield* fireOrAsk(turn, heartbeat, foundAt, admitAnswer)
    if (waiting) pending.push(waiting)
  }
  return pending
}

function* loadForFiring(turn: Turn, heartbeats: StoredHeartbeat[]): Operation {
  const { records, openRuns } = turn
  const needOpenRuns = heartbeats.filter((one) => overlapOf(one.plan) !== 'allow' || clearingOf(turn, one))
  yield* together(
    openRuns.load(needOpenRuns.map(({ id }) => id)),
    records.lockAll(
      'workflows',
      heartbeats.map(({ workflowId }) => workflowId),
    ),
    records.readAll(
      'jobs',
      heartbeats.map(({ job }) => job),
    ),
    records.readAll('notes', heartbeats.length ? [noteId('uptime', 'hearts')] : []),
  )
}

function* fireOrAsk(
  turn: Turn,
  heartbeat: StoredHeartbeat,
  foundAt: number,
  admitAnswer?: AdmitAnswer,
): Operation<PendingFire | undefined> {
  if (yield* clearHeartbeat(turn, heartbeat)) return undefined
  try {
    yield* fire(turn, heartbeat, foundAt, admitAnswer)
    return undefined
  } catch (thrown) {
    if (!(thrown instanceof AdmitNeeded)) throw thrown
    saveHeartbeat(turn, Object.assign(heartbeat, { waiting: undefined, heldUntil: turn.now + ADMIT_TIMEOUT + SECOND }))
    return { heartbeatId: heartbeat.id, nextFor: heartbeat.nextFor, foundAt, admitNeeded: thrown }
  }
}

/**
 * Fires or skips one due heartbeat. Advancing the heartbeat, inserting the run and logging the event share one
 * transaction, so each occurrence is submitted exactly once.
 */
function* fire(
  turn: Turn,
  heartbeat: StoredHeartbeat,
  foundAt: number,
  admitAnswer: AdmitAnswer | undefined,
): Operation {
  const overlap = overlapOf(heartbeat.plan)
  const open = overlap === 'allow' ? [] : yield* lockOpenRuns(turn, heartbeat.id)
  const overtaken = overlap === 'skip' ? open.filter(waitsToRetry) : []
  const blocking = open.filter((run) => !overtaken.includes(run))
  const outages = yield* pastOutages(turn)
  let decision: FireDecision | 'wait'
  try {
    if (heartbeat.damaged !== undefined) throw new Error('its stored data is damaged')
    decision = decideFire(heartbeat, { now: foundAt, busy: blocking.length > 0, outages })
  } catch (error) {
    return pauseUnreadable(turn, heartbeat, error)
  }
  if (decision === 'wait') return waitFor(turn, heartbeat, open, previousRunOf(blocking))

  const events = decision.skip ? [skipEvent(heartbeat, decision.skip, blocking, outages)] : []
  if (!decision.fire) return moveOn(turn, heartbeat, decision.next, events)

  const { scheduledFor } = decision.fire
  const fired = fireFields(turn, heartbeat, decision.fire, outages)
  const run = runOf(turn, heartbeat, scheduledFor, scheduledFor + (heartbeat.offset ?? 0))
  const workflow = yield* turn.records.lock('workflows', heartbeat.workflowId)
  const refusal = yield* checkDoor(turn, run, workflow, admitAnswer)
  if (refusal) return yield* refuse(turn, heartbeat, { next: decision.next, events, fired, run, refusal })

  const { maxLateness } = heartbeat.plan
  if (maxLateness !== undefined) run.deadline = run.dueAt + millis(maxLateness)
  heartbeat.fires = (heartbeat.fires ?? 0) + 1
  if (run.origin) run.origin.fires = heartbeat.fires
  countRun(turn, workflow)
  saveRun(turn, run)
  events.push({ type: 'HeartbeatFired', jobId: run.id, ...fired })
  moveOn(turn, heartbeat, decision.next, events)
  for (const old of overtaken)
    yield* endRun(turn, old, 'failed', { ...old.error, message: OVERTAKEN + old.error?.message })
}

/**
 * Whether a run waits to try again after a failure, so that the next occurrence may take its place. A run that threw
 * `RetryAfter` or waited has not failed, and a new run in its place would execute before the time that it asked for.
 */
function waitsToRetry({ state, attempts, postponed }: StoredRun): boolean {
  return state === 'pending' && attempts > 0 && !postponed
}

/** The outages on record, less any that lie in the future because the clock has been set back since. */
function* pastOutages({ records, now }: Turn): Operation<Outage[]> {
  const uptime = yield* readNote(records, 'uptime', 'hearts')
  return uptime?.outages.filter(({ to }) => to < now + CLOCKS_DIFFER_BY) ?? []
}

function skipEvent(heartbeat: StoredHeartbeat, skip: Skip, blocking: StoredRun[], outages: Outage[]): EventBody {
  const delay = delayOf(heartbeat, heartbeat.nextFor, skip.last, outages)
  return skipped(skip, skip.reason === 'overlap' ? { previousRun: previousRunOf(blocking), ...delay } : delay)
}

/** The fields that `HeartbeatFired` and `HeartbeatFireFailed` share. */
type FireFields = Delay & { scheduledFor: string; missed: number; lateness?: number }

function fireFields(
  { now }: Turn,
  heartbeat: StoredHeartbeat,
  { scheduledFor, missed }: NonNullable<FireDecision['fire']>,
  outages: Outage[],
): FireFields {
  const delay = delayOf(heartbeat, missed ? heartbeat.nextFor : scheduledFor, scheduledFor, outages)
  const lateness = Math.max(0, now - scheduledFor - (heartbeat.offset ?? 0))
  const isLate = lateness >= SECOND || delay.outage || delay.previousRun
  return { scheduledFor: iso(scheduledFor), missed, ...(isLate && { lateness }), ...delay }
}

/**
 * Advances a recurrence to `next`, and logs `events`.
 * A one-shot is removed, unless it reached `until` or `maxFires`: then it is kept in the state `ended`.
 */
function moveOn(turn: Turn, heartbeat: StoredHeartbeat, next: number | undefined, events: EventBody[]): void {
  heartbeat.nextFor = next ?? heartbeat.nextFor
  heartbeat.heldUntil = undefined
  heartbeat.waiting = undefined
  heartbeat.blocked = waitDelaying(heartbeat, heartbeat.nextFor)
  const ending = endIfOver(heartbeat)
  turn.logEvents(heartbeat, ...events, ...ending)
  if (next === undefined && !ending.length) turn.records.remove('heartbeats', heartbeat.id)
  else saveHeartbeat(turn, heartbeat)
}

/**
 * Takes the heartbeat off the schedule until one of its unfinished runs ends. With `overlap: 'skip'` it is also looked
 * at for each occurrence meanwhile, to learn whether that one overlaps, or overtakes a run that waits for a retry.
 */
function waitFor(turn: Turn, heartbeat: StoredHeartbeat, open: StoredRun[], by: PreviousRun): void {
  const { plan, offset = 0 } = heartbeat
  const recheckAt = overlapOf(plan) === 'skip' ? occurrenceAfter(heartbeat, turn.now) + offset : undefined
  const blocked = { at: turn.now, by, recheckAt }
  saveHeartbeat(turn, Object.assign(heartbeat, { waiting: true, blocked, heldUntil: undefined }))
  for (const run of open) saveRun(turn, Object.assign(run, { awaited: true }))
}

interface RefusedFire {
  next: number | undefined
  events: EventBody[]
  fired: FireFields
  run: StoredRun
  refusal: Refusal
}

/**
 * Handles a fire that the door refused. A recurrence moves on to its next occurrence.
 * A one-shot is tried again later if `admit` gave no answer, and is otherwise kept as a failed run.
 */
function* refuse(
  turn: Turn,
  heartbeat: StoredHeartbeat,
  { next, events, fired, run, refusal }: RefusedFire,
): Operation {
  const failed = fireFailed(turn, heartbeat, fired, failureOf(refusal))
  if (next !== undefined) {
    moveOn(turn, heartbeat, next, [...events, failed])
    if (refusal.code !== 'BUDGET_EXHAUSTED') countFailure(turn, heartbeat)
    else if (heartbeat.state === 'active') pause(turn, heartbeat, BY_SYSTEM, 'budget')
    return
  }
  const silences = (heartbeat.silences ?? 0) + 1
  const policy = (yield* turn.records.read('jobs', heartbeat.job))?.retry
  const share = jitterShare(heartbeat.id, silences)
  const delay = refusal.unanswered ? retryDelay(policy, silences, false, share) : undefined
  if (delay === undefined) {
    saveRefusedRun(turn, run, refusal)
    moveOn(turn, heartbeat, undefined, [{ ...failed, jobId: run.id }])
  } else {
    saveHeartbeat(turn, Object.assign(heartbeat, { silences, heldUntil: turn.now + delay }))
    turn.logEvents(heartbeat, { ...failed, willRetry: true })
  }
}

/** Pauses a heartbeat whose stored data or recurrence cannot be read, so that it does not block the others. */
function pauseUnreadable(turn: Turn, heartbeat: StoredHeartbeat, error: unknown): void {
  const message = `The stored heartbeat cannot be read (${messageOf(error)}). Publish it again, then resume it.`
  const fired = { scheduledFor: iso(heartbeat.nextFor), missed: 0 }
  turn.logEvents(heartbeat, fireFailed(turn, heartbeat, fired, { code: 'VALIDATION_FAILED', message }))
  pause(turn, heartbeat, BY_SYSTEM, 'unreadable')
}

function fireFailed(
  turn: Turn,
  { id: heartbeatId, job }: StoredHeartbeat,
  fired: FireFields,
  failure: Failure,
): Extract<EventBody, { type: 'HeartbeatFireFailed' }> {
  turn.afterCommit.push(() => turn.settings.logger.warn({ heartbeatId, job, failure }, 'A heartbeat could not fire'))
  return { type: 'HeartbeatFireFailed', ...fired, failure, willRetry: false }
}
