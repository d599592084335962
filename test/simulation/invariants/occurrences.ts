import { isDeepStrictEqual } from 'node:util'
import { iso, MINUTE } from '../../../events/contract/time.ts'
import { fractionOf } from '../../../events/runtime/ids.ts'
import { type Evidence, groupBy } from './evidence.ts'

/** The workload's cron patterns all fire at fixed intervals, so the model needs no cron parser. */
const CRON_PERIODS = { '* * * * *': MINUTE, '*/2 * * * *': 2 * MINUTE }

/** A model of one heartbeat. It follows the documented rules, and is written independently of the Heart's code. */
interface Timer {
  tag: string
  state: string
  recurrence: object | undefined
  /** `runAt`, as it was last published from outside any run. */
  runAt: string | undefined
  period: number | undefined
  /** How long `spread` delays each of this heartbeat's fires, in ms. */
  offset: number
  until: number
  /** The time of the first occurrence that no event has accounted for yet. */
  next: number
}

function offsetOf({ id, spread = 0 }): number {
  return Math.floor(fractionOf(id) * spread)
}

function firstNotDue({ next, period, offset }: Timer, now: number): number {
  const instant = now - offset
  return !period || next > instant ? next : next + (Math.floor((instant - next) / period) + 1) * period
}

function published(view, previous: Timer | undefined, fromRun: boolean, now: number): Timer {
  const { recurrence, runAt, after, input } = view
  const period = recurrence && (recurrence.every ?? CRON_PERIODS[recurrence.cron])
  const start = runAt ? Date.parse(runAt) : after === undefined ? undefined : now + after
  const offset = offsetOf(view)
  const timer = {
    ...{ tag: input.tag, state: view.state, recurrence, period, offset, runAt: fromRun ? previous?.runAt : runAt },
    until: view.until ? Date.parse(view.until) : Number.POSITIVE_INFINITY,
  }
  if (recurrence && !fromRun && isDeepStrictEqual([previous?.recurrence, previous?.runAt], [recurrence, runAt])) {
    const revived = previous.state === 'ended' && view.state !== 'ended'
    return { ...timer, next: revived ? firstNotDue({ ...previous, offset }, now) : previous.next }
  }
  return {
    ...timer,
    next: recurrence?.cron ? Math.ceil((start ?? now + 1) / period) * period : (start ?? now + period),
  }
}

function isOverdue(timer: Timer | undefined, now: number): boolean {
  return timer?.state === 'active' && timer.period > 0 && timer.next <= Math.min(now - timer.offset, timer.until)
}

/** How many occurrences an event accounts for. */
function occurrencesIn(event): number {
  if (event.type === 'HeartbeatSkipped') return event.reason === 'superseded' ? 0 : event.count
  const fired = event.type === 'HeartbeatFired' && !event.triggeredBy
  return fired || (event.type === 'HeartbeatFireFailed' && !event.willRetry) ? event.missed + 1 : 0
}

/**
 * Replays the log against the model. Each event that accounts for occurrences must start at the heartbeat's next one,
 * so that no occurrence is left out or counted twice.
 */
function* replay(timers: Map<string, Timer>, { commits }: Evidence) {
  let fromRun = false
  for (const { events, now } of commits) {
    for (const event of events) {
      const { type, heartbeatId: id, seq } = event
      const timer = timers.get(id)
      const breach = (why: string) => `Event ${seq} (${event.message}) ${why}.`
      if (/Cancel|Paused/.test(type) && isOverdue(timer, now)) yield breach('passes over an occurrence that is due')
      if (type === 'HeartbeatRequested') fromRun = event.by.runId !== undefined
      else if (type === 'CancelHeartbeat') timers.delete(id)
      else if (type === 'HeartbeatScheduled' || type === 'HeartbeatRebound') {
        const view = event.current ?? event.heartbeat
        const placed = published(view, timer, fromRun, now)
        const due = iso(placed.next + placed.offset)
        if (Boolean(timer) !== (type === 'HeartbeatRebound'))
          yield breach('is wrong about whether the heartbeat already existed')
        // A window may only make it later.
        if (view.window ? view.nextRunAt < due : view.nextRunAt && view.nextRunAt !== due)
          yield breach(`should be due at ${due}`)
        if (timer?.state === 'paused' && view.state === 'active') yield breach('reactivated a paused heartbeat')
        if (isOverdue(timer, now) && placed.next !== timer.next) yield breach('passes over an occurrence that is due')
        timers.set(id, placed)
      } else if (timer && type === 'HeartbeatPaused') timer.state = 'paused'
      else if (timer && type === 'HeartbeatEnded') timer.state = 'ended'
      else if (timer && type === 'HeartbeatResumed')
        Object.assign(timer, { state: 'active', next: firstNotDue(timer, now) })
      else if (occurrencesIn(event)) {
        const last = Date.parse(event.scheduledFor)
        const first = last - (occurrencesIn(event) - 1) * (timer?.period ?? 0)
        const mayBe = /missed|window/.test(event.reason) ? ['active', 'paused'] : ['active']
        if (!mayBe.includes(timer?.state)) yield breach(`is of a heartbeat that is ${timer?.state ?? 'gone'}`)
        else if (first !== timer.next) yield breach(`starts at ${iso(first)}, and ${iso(timer.next)} was next`)
        if (timer?.period) timer.next = last + timer.period
        else timers.delete(id)
      }
    }
  }
}

export function* occurrencesAddUp(evidence: Evidence) {
  const timers = new Map<string, Timer>()
  yield* replay(timers, evidence)

  const stored = new Map(evidence.heartbeats.map((heartbeat) => [heartbeat.id, heartbeat]))
  for (const id of new Set([...timers.keys(), ...stored.keys()])) {
    const [timer, row] = [timers.get(id), stored.get(id)]
    const expected = timer && `${timer.tag}, ${timer.state}, next for ${iso(timer.next)}`
    const found = row && `${row.plan.input.tag}, ${row.state}, next for ${iso(row.nextFor)}`
    if (expected !== found) yield `Heartbeat ${id} should be ${expected ?? 'gone'}, and is ${found ?? 'gone'}.`
  }

  for (const { step, events, runs } of evidence.commits) {
    const describe = (id, heartbeatId, time) => `${id} of ${heartbeatId} for ${time}`
    const logged = events
      .filter(({ jobId }) => jobId)
      .map((one) => describe(one.jobId, one.heartbeatId, one.scheduledFor))
    const inserted = runs
      .filter(({ before, after }) => !before && after.heartbeatId)
      .map(({ after }) => describe(after.id, after.heartbeatId, iso(after.scheduledFor)))
    if (!isDeepStrictEqual(logged.sort(), inserted.sort()))
      yield `Step ${step} logged the runs [${logged}], and submitted [${inserted}].`
  }
}

/**
 * Fires and run starts are compared with the latest time that the clock has shown, not with its current time: an
 * occurrence that was due before the clock stepped back is not early.
 */
export function* nothingIsEarly({ history, commits, leases }: Evidence) {
  for (const { events, latest, now, runs, order } of commits) {
    for (const event of events.filter(occurrencesIn)) {
      const offset = event.type === 'HeartbeatSkipped' ? 0 : offsetOf(event.heartbeat)
      if (Date.parse(event.scheduledFor) + offset > latest)
        yield `Event ${event.seq} came early, at ${iso(now)}: ${event.message}.`
    }
    for (const { after } of runs)
      if (after.lease && leases.get(after.id + after.lease.token).granted.order === order && after.dueAt > now)
        yield `Run ${after.id} was leased at ${iso(now)}, and is due at ${iso(after.dueAt)}.`
  }
  for (const [runId, [first]] of groupBy(history.executions, (execution) => execution.runId))
    if (first.scheduledFor > first.started.latest) yield `Run ${runId} started before ${iso(first.scheduledFor)}.`
}
