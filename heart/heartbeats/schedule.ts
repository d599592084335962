import { HeartError } from '../../events/contract/errors.ts'
import type { Answer, Checked } from '../../events/contract/protocol.ts'
import { budgetFromRun } from '../../events/contract/refusals.ts'
import { narrowScope } from '../../events/contract/values.ts'
import { type Actor, requireOrchestrator, scopeFor } from '../access/authority.ts'
import { lockBudget, setBudget } from '../access/budgets.ts'
import { spareMark } from '../access/clearings.ts'
import { mayChange } from '../access/isolation.ts'
import { checkLimit, checkQuotas } from '../access/quotas.ts'
import type { EventBody } from '../records/event-bodies.ts'
import type { StoredHeartbeat } from '../records/stored.ts'
import { heartbeatView } from '../records/views.ts'
import { calendarOf, missingCalendar } from '../state/calendars.ts'
import { lockHeartbeat } from '../state/cleared-records.ts'
import { supersede } from '../state/heartbeat-removal.ts'
import { endIfOver, originOf, saveHeartbeat, skipOverdue } from '../state/heartbeat-state.ts'
import { openingHoursOf } from '../timing/opening-hours.ts'
import { place, requireOpening } from '../timing/placement.ts'
import { decideSchedule, type ScheduleIntent } from '../timing/schedule-decision.ts'
import type { Operation } from '../transaction/operation.ts'
import type { Turn } from '../transaction/turn.ts'
import { dropped, isDropped, lockCurrentHeartbeat, oneShotOf } from './current-heartbeat.ts'

type Scheduled = Answer<'admin.schedule'>
export type ScheduleRequest = Omit<Checked<'work.schedule'>, 'run'> & { run?: unknown; verb?: unknown }

export function* schedule(turn: Turn, actor: Actor, request: ScheduleRequest): Operation<Scheduled> {
  const { id, job, scope, headers, limit, userId: _user, run: _run, verb: _verb, ...plan } = request
  const { run } = actor
  if (run) yield* requireOrchestrator(turn, actor, 'schedule heartbeats')
  if (run && plan.budget) throw budgetFromRun()
  const source = !run ? 'outside' : run.heartbeatId === id ? 'own-run' : 'other-run'
  return yield* publish(turn, actor, { id, job, plan, scope: scopeFor(actor, scope), headers, source, limit })
}

/**
 * Publishes a run's own heartbeat again, for a new time. The job and plan come from the stored heartbeat, if the same
 * user still has one under this id. Otherwise, as after a one-shot's fire, they come from the copy kept in the run.
 */
export function* reschedule(turn: Turn, actor: Actor, request: Checked<'work.reschedule'>): Operation<Scheduled> {
  yield* requireOrchestrator(turn, actor, 'reschedule itself')
  const origin = actor.run && originOf(actor.run)
  if (!origin) {
    const message = 'This run was enqueued, so it has no heartbeat to reschedule. Publish a ScheduleHeartbeat instead.'
    throw new HeartError('VALIDATION_FAILED', message)
  }
  const stored = yield* lockHeartbeat(turn, origin.id)
  const base = stored?.userId === actor.userId && mayChange(turn, actor, stored) ? stored : origin
  const { id, job, plan, declaredBy } = base
  const { runAt, after, input = plan.input } = request
  let scope = scopeFor(actor, request.scope)
  // If someone has replaced the heartbeat's job, scope or input since this run fired, keep the replacement's scope.
  if (workOf(base) !== workOf(origin)) scope = request.input === undefined ? base.scope : narrowScope(base.scope, scope)
  return yield* publish(turn, actor, {
    id,
    job,
    plan: { ...plan, runAt, after, input },
    scope,
    headers: request.headers ?? base.headers,
    declaredBy,
    source: 'reschedule',
  })
}

function workOf({ job, scope, plan }: StoredHeartbeat): string {
  return JSON.stringify([job, scope, plan.input])
}

/** Stores a heartbeat in place of any with the same id, and logs it. Every kind of scheduling ends here. */
export function* publish(
  turn: Turn,
  actor: Actor,
  asked: Omit<ScheduleIntent, 'userId' | 'workflowId' | 'at'> & Pick<ScheduleRequest, 'limit'>,
): Operation<Scheduled> {
  const { id, job, plan, scope, headers, declaredBy, source } = asked
  const { userId, by, at } = actor
  const { stored, runs, current } = yield* lockCurrentHeartbeat(turn, actor, id)
  const workflowId = actor.run?.workflowId ?? (yield* workflowFor(turn, id, userId, stored))
  // A fired one-shot has no record, so `current` is rebuilt from its unfinished run. But a request from the outbox can
  // arrive after its run has ended. In that case, rebuild the heartbeat from the run that made the request.
  const own = actor.run?.heartbeatId === id ? actor.run : undefined
  const visible = current && mayChange(turn, actor, current) ? current : undefined
  const previous = visible ?? (own && (source === 'reschedule' ? originOf(own) : oneShotOf(own)))
  const intent = { id, job, plan, scope, headers, declaredBy, source, userId, workflowId, at }
  const { heartbeat, keepsTime } = decideSchedule(intent, previous, turn.now)
  if (plan.window) {
    const isChanged = !keepsTime || JSON.stringify(plan.window) !== JSON.stringify(previous?.plan.window)
    yield* placeInWindow(turn, heartbeat, { isNew: isChanged && source !== 'reschedule' && !declaredBy })
  }
  const requested: EventBody = { type: 'HeartbeatRequested', by }
  if (isDropped(actor, id))
    return { outcome: 'dropped', heartbeat: turn.logEvents(heartbeat, requested, dropped(heartbeat)) }
  if (declaredBy === undefined) yield* checkQuotas(turn, heartbeat, stored)
  if (asked.limit) yield* checkLimit(turn, heartbeat, asked.limit)

  if (!keepsTime || stored?.userId !== userId) supersede(turn, runs, actor.run)
  if (plan.budget && source === 'outside') yield* setBudget(turn, heartbeat, plan.budget)
  const placed: EventBody = stored
    ? { type: 'HeartbeatRebound', displaced: heartbeatView(stored) }
    : { type: 'HeartbeatScheduled' }
  if (stored && !keepsTime) skipOverdue(turn, stored)
  else if (stored && stored.nextFor < heartbeat.nextFor) skipOverdue(turn, stored, heartbeat.nextFor - 1)
  const ending = endIfOver(heartbeat)
  heartbeat.sparedUpTo = spareMark(turn)
  saveHeartbeat(turn, heartbeat)
  return {
    outcome: stored ? 'rebound' : 'scheduled',
    heartbeat: turn.logEvents(heartbeat, requested, placed, ...ending),
  }
}

/**
 * An unknown calendar is refused, except for a recurring job: its dispatcher has to start before it can set one.
 * The calendar is locked, since the search that follows a change to it would miss a heartbeat that is not committed yet.
 */
function* placeInWindow(turn: Turn, heartbeat: StoredHeartbeat, { isNew }: { isNew: boolean }): Operation {
  const { id, plan, nextFor, declaredBy } = heartbeat
  const calendar = yield* calendarOf(turn, plan, 'lock')
  const missing = missingCalendar(plan, calendar)
  if (missing && declaredBy === undefined) throw new HeartError(missing.code, missing.message)
  if (missing)
    turn.afterCommit.push(() =>
      turn.settings.logger.warn(
        { heartbeatId: id, calendar: plan.window?.calendar },
        'A recurring job cannot fire until its calendar is set',
      ),
    )
  const hours = openingHoursOf(plan, calendar)
  if (isNew) requireOpening(plan, nextFor, hours)
  place(heartbeat, hours, turn.now)
}

/**
 * The workflow for a heartbeat published from outside a run. If the same user published the id before, that workflow
 * continues, so that its spending is not reset. It is found in the `budget` note, which outlives a fired one-shot, or
 * else in the stored heartbeat. Otherwise a new workflow starts.
 */
function* workflowFor(turn: Turn, id: string, userId: string, stored: StoredHeartbeat | undefined): Operation<string> {
  const root = yield* lockBudget(turn, id)
  return [root, stored].find((earlier) => earlier?.userId === userId)?.workflowId ?? turn.newId()
}
