import type { Execution } from '../handlers.ts'
import { mayHaveLostLease, outOfTouch, POLL_RETRY } from './contact.ts'
import { type Evidence, groupBy } from './evidence.ts'
import type { Lease } from './lease-records.ts'
import { definitionsBetween } from './levels.ts'

/**
 * Whether a handler returned without having been aborted. One that never reads its `signal` cannot tell, so it counts if
 * it was within its timeout, and its worker was not stopping.
 */
function succeeded(
  { returned, manner, aborted, started, ended, job, host }: Execution,
  { history }: Evidence,
): boolean {
  if (!returned || manner !== 'never reads its signal') return returned && !aborted
  const isStop = (trouble) => trouble.kind === 'down' && trouble.host === host && trouble.from < ended.elapsed
  return ended.elapsed < started.elapsed + history.settings.jobs[job].timeout && !history.troubles.some(isStop)
}

/**
 * Whether a handler's success came too late to be recorded, because one of these happened before its report reached the
 * store:
 * - its process ended;
 * - another worker told the Heart that it was starting the run;
 * - the run was cancelled, or the Heart ended it, as it does when the run's user is removed;
 * - its lease expired, it could not be told or was not told in time, and another run took its conversation or its room
 *   under a limit.
 */
function wasOvertaken(execution: Execution, { history, commits, leases, cancels, runs }: Evidence): boolean {
  const { runId, host, job, conversationId, manner } = execution
  const { granted, reported, expiries } = leases.get(runId + execution.lease)
  if ((!reported && host.dead) || cancels.get(runId)?.order <= (reported?.order ?? Number.POSITIVE_INFINITY))
    return true
  const definitions = definitionsBetween(commits, job, granted.order, reported?.order)
  const isBeforeReport = (commit) => commit?.order > granted.order && !(commit.order > reported?.order)
  const wasUnaware =
    manner === 'never reads its signal' ||
    history.saidToExecute.get(runId + execution.lease)?.order > expiries[0]?.at.order
  const endsRun = ({ after }) => after.id === runId && /failed|cancelled/.test(after.state)
  const startsElsewhere = (other: Lease) =>
    other.runId === runId && other.worker !== host && isBeforeReport(other.confirmed)
  const takesItsPlace = (other: Lease) => {
    const rival = runs.get(other.runId)
    const excludes =
      (conversationId !== undefined && rival.conversationId === conversationId) ||
      (rival.job === job && definitions.some(({ concurrency, per }) => concurrency ?? per?.concurrency))
    // A deploy that lowers a limit gives the room to runs that had it all along.
    const since = definitions.length > 1 && expiries.length ? 0 : expiries[0]?.at.order
    return excludes && rival.id !== runId && other.granted.order >= since && !(other.granted.order > reported?.order)
  }
  return (
    commits.some((commit) => isBeforeReport(commit) && commit.runs.some(endsRun)) ||
    [...leases.values()].some((other) => startsElsewhere(other) || (wasUnaware && takesItsPlace(other)))
  )
}

/** When a handler succeeds, its run is completed and never starts again, even if its lease had run out. */
export function* successIsKept(evidence: Evidence) {
  for (const [runId, executions] of groupBy(evidence.history.executions, (execution) => execution.runId)) {
    const { state } = evidence.runs.get(runId)
    for (const [index, execution] of executions.entries()) {
      const next = executions[index + 1]
      if ((!next && state === 'completed') || !succeeded(execution, evidence) || wasOvertaken(execution, evidence))
        continue
      const success = `Run ${runId} returned on ${execution.host.name} at step ${execution.ended.step}`
      yield `${success}, and ${next ? `started again on ${next.host.name} at step ${next.started.step}` : `is ${state}`}.`
    }
  }
}

/**
 * A handler is told that its lease is lost, or the Heart expires that lease, only when the worker has been out of touch
 * for too long.
 */
export function* briefTroubleCostsNothing({ history, leases, cancels }: Evidence) {
  for (const { runId, lease, host, aborted } of history.executions) {
    const losses = leases.get(runId + lease).expiries.map(({ at }) => at)
    const [first] = [...losses, ...(aborted?.reason === 'lease lost' ? [aborted] : [])].sort(
      (a, b) => a.order - b.order,
    )
    // A worker stops renewing the lease of a run that it has aborted as cancelled.
    if (first && !(cancels.get(runId)?.order < first.order) && !mayHaveLostLease(history, host, first.elapsed))
      yield `${host.name} lost run ${runId} at step ${first.step}.`
  }
}

/**
 * A lease under which no handler started, such as one in a reply that never arrived, is charged as lost only if its
 * worker was out of touch for all of it, but for the time that a new poll takes. A worker cannot name a lease that it
 * never heard of, so there are two exceptions: the network repeated the poll, which core NATS never does, or the poll
 * was served after the worker had replaced it, and that reply was lost.
 */
export function* chargesAreDeserved({ history, leases }: Evidence) {
  const started = new Set(history.executions.map(({ runId, lease }) => runId + lease))
  for (const [key, { runId, worker, poll, nextPoll, granted, expiries }] of leases) {
    const wasLateAndLost = nextPoll?.sent.order < granted.order && !poll.wasAnswered
    if (started.has(key) || poll.wasRepeated || wasLateAndLost) continue
    for (const { at, extended, charged } of expiries) {
      const spansLease = ({ from, to }) =>
        from <= Math.min(extended.elapsed + POLL_RETRY, at.elapsed) && to >= at.elapsed
      if (charged && !outOfTouch(history, worker, POLL_RETRY).some(spansLease))
        yield `Run ${runId} was charged a lost lease at step ${at.step}, and ${worker.name} had not started it.`
    }
  }
}
