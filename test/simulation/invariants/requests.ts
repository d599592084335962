import type { Call } from '../history.ts'
import { type Evidence, groupBy } from './evidence.ts'

/** The values of `Call.error` with which a request may have been applied: no error, or an unknown outcome. */
const MAYBE_APPLIED = [undefined, 'HEART_UNAVAILABLE', 'STORE_FAILED']

/** The event that must have been logged, for each verb and outcome. */
const EVENTS = {
  'cancel cancelled': 'CancelHeartbeat',
  'pause paused': 'HeartbeatPaused',
  'resume resumed': 'HeartbeatResumed',
  'schedule scheduled': 'HeartbeatScheduled',
  'schedule rebound': 'HeartbeatRebound',
  'schedule dropped': 'HeartbeatSkipped',
}

const describeCall = ({ verb, id, caller, askedAt }: Call) => `${verb} ${id}, asked by ${caller} at step ${askedAt},`

function requestedEvents({ log }: Evidence) {
  return groupBy(
    log.filter(({ type }) => type === 'HeartbeatRequested'),
    ({ heartbeat }) => heartbeat.input.tag,
  )
}

/**
 * Counts each request's effects by its unique tag. There must be exactly one if the request was acknowledged, none if
 * it was refused, and at most one if its outcome is unknown.
 */
export function* requestsApplyOnce(evidence: Evidence) {
  const { history, runs } = evidence
  const requested = requestedEvents(evidence)
  const enqueued = groupBy(
    [...runs.values()].filter(({ heartbeatId }) => heartbeatId === undefined),
    ({ input }) => input.tag,
  )
  for (const call of history.calls) {
    if (call.error && !/^[A-Z_]+$/.test(call.error)) yield `${describeCall(call)} threw ${call.error}.`
    if (call.result && !committedMeanwhile(call, evidence))
      yield `${describeCall(call)} was acknowledged, and not committed.`
  }
  const tagged = history.calls.filter(({ request }) => request)
  // A tag can have several calls: a run that executes again enqueues its children again, with the same tags.
  for (const [tag, calls] of groupBy(tagged, ({ request }) => request.input.tag)) {
    const [first] = calls
    const effects = (first.verb === 'schedule' ? requested : enqueued).get(tag) ?? []
    const least = calls.some(({ result }) => result) ? 1 : 0
    const most = first.verb !== 'forge' && calls.some(({ error }) => MAYBE_APPLIED.includes(error)) ? 1 : 0
    if (effects.length < least || effects.length > most)
      yield `${describeCall(first)} took effect ${effects.length} times.`
  }
}

function committedMeanwhile(call: Call, { commits, runs }: Evidence): boolean {
  const { verb, id, result, askedAt, answeredAt } = call
  const before = commits.filter(({ step }) => step < answeredAt)
  if (verb === 'enqueue')
    return (
      runs.get(result)?.input.tag === call.request.input.tag &&
      before.some((commit) => commit.runs.some(({ after }) => after.id === result))
    )
  const meanwhile = before.filter(({ step }) => step > askedAt)
  const wasRetried = ({ before, after }) => before?.state === 'failed' && (verb === 'retryRuns' || after.id === id)
  const retried = meanwhile.flatMap((commit) => commit.runs).filter(wasRetried)
  const removed = meanwhile.flatMap((commit) => commit.removed)
  if (verb === 'retry' || verb === 'retryRuns') return retried.length >= (result.runs ?? 1)
  if (verb === 'discardRuns') return removed.length >= result.runs
  if (verb === 'discard') return removed.some((run) => run.id === id)
  if (verb === 'cancelRun') return result.outcome === 'ended' || runs.get(id).state === 'cancelled'
  const events = meanwhile.flatMap((commit) => commit.events).filter(({ heartbeatId }) => heartbeatId === id)
  if (verb === 'trigger') return runs.has(result) && events.some(({ jobId }) => jobId === result)
  const promised = EVENTS[`${verb} ${result.outcome}`]
  return !promised || events.some(({ type }) => type === promised)
}

export function* requestsKeepTheirOrder(evidence: Evidence) {
  const requested = requestedEvents(evidence)
  const schedules = evidence.history.calls.filter(({ verb, fromRun }) => verb === 'schedule' && !fromRun)
  for (const calls of groupBy(schedules, ({ caller, id }) => `${caller} ${id}`).values()) {
    let latest = 0
    for (const call of calls) {
      const seq = requested.get(call.request.input.tag)?.[0].seq ?? latest
      if (seq < latest)
        yield `${describeCall(call)} is event ${seq}, but an earlier request was applied after it, as event ${latest}.`
      latest = seq
    }
  }
}

/**
 * No run disappears unless it has failed, and is discarded or past its retention. No run is completed unless a handler
 * returned, and no completed or cancelled run restarts.
 */
export function* runsAreCarriedOut({ history, commits, runs }: Evidence) {
  for (const { step, now, removed, answered } of commits) {
    for (const { id, state, endedAt } of removed) {
      const isOld = state === 'failed' && endedAt + history.settings.failedKeptFor <= now
      if (!isOld && !answered.some((one) => one.verb === 'discard' && one.id === id && one.ok !== false))
        yield `Run ${id} was ${state}, and was deleted at step ${step}.`
    }
  }
  const returned = new Set(history.executions.filter((one) => one.returned).map(({ runId }) => runId))
  for (const { before, after } of commits.flatMap((commit) => commit.runs)) {
    if (!before && !runs.has(after.id)) yield `Run ${after.id} is gone.`
    if (/completed|cancelled/.test(before?.state) && after.state !== before.state)
      yield `Run ${after.id} was ${before.state}, and became ${after.state}.`
  }
  for (const { id, state, error } of runs.values()) {
    if (state === 'completed' && !returned.has(id)) yield `Run ${id} is completed, and no handler returned.`
    if (/failed|cancelled/.test(state) && !error) yield `Run ${id} is ${state}, and has no error to say why.`
  }
}
