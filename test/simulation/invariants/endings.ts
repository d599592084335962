import { isDeepStrictEqual } from 'node:util'
import { SECOND } from '../../../events/contract/time.ts'
import type { StoredRun } from '../../../heart/records/stored.ts'
import type { Commit } from '../database.ts'
import { isTroubled } from './contact.ts'
import type { Evidence } from './evidence.ts'

const OWNERS = { removeUser: 'userId', cancelWorkflow: 'workflowId' }

/** Each commit with the runs that existed before it, and whose user it removed or whose workflow it cancelled. */
function* clearingsIn(commits: Commit[]) {
  const runs = new Map<string, StoredRun>()
  for (const commit of commits) {
    const requests = commit.answered.filter(({ verb, ok }) => ok && verb in OWNERS)
    const older = requests.length ? [...runs.keys()] : []
    for (const { after } of commit.runs) runs.set(after.id, after)
    const cleared = requests.flatMap(({ verb, id, abort }) =>
      older.flatMap((runId) => (runs.get(runId)[OWNERS[verb]] === id ? { run: runs.get(runId), abort } : [])),
    )
    yield { commit, cleared }
  }
}

/** By run id, the first commit that marked the run as cancelled by request, or told a caller that it was. */
export function cancelsOf(commits: Commit[]): Map<string, Commit> {
  const cancels = new Map<string, Commit>()
  for (const { commit, cleared } of clearingsIn(commits)) {
    const told = commit.answered.filter(({ verb, reply }) => verb === 'cancelRun' && reply?.outcome === 'cancelled')
    const aborted = cleared.flatMap(({ run, abort }) => (abort && run.state === 'running' ? run : []))
    const marked = commit.runs.flatMap(({ after }) => (after.cancelled ? after : []))
    for (const { id } of [...told, ...aborted, ...marked]) if (!cancels.has(id)) cancels.set(id, commit)
  }
  return cancels
}

/** Once its workflow is cancelled or its user removed, a run gets no child to execute, even if it is retried. */
export function* clearedWorkStaysCleared({ commits }: Evidence) {
  const dismissed = new Set<string>()
  for (const { commit, cleared } of clearingsIn(commits)) {
    for (const { before, after } of commit.runs)
      if (!before && dismissed.has(after.parentId) && after.state !== 'cancelled')
        yield `At step ${commit.step}, cleared run ${after.parentId} enqueued run ${after.id}.`
    for (const { run } of cleared) dismissed.add(run.id)
  }
}

/** After its cancel, a run gets no lease, has no request accepted but its report, is aborted, and ends as cancelled. */
export function* cancelledRunsStop({ history, commits, cancels, leases, runs }: Evidence) {
  const isCancelledBefore = (id: string, { order }: Commit) => cancels.get(id)?.order < order
  for (const id of cancels.keys())
    if (runs.get(id).state !== 'cancelled') yield `Run ${id} was cancelled, and is ${runs.get(id).state}.`
  for (const { runId, granted } of leases.values())
    if (cancels.get(runId)?.order <= granted.order) yield `Cancelled run ${runId} was leased at step ${granted.step}.`
  for (const commit of commits)
    for (const { verb, run, ok } of commit.answered)
      if (ok && run && !/settle|started/.test(verb) && isCancelledBefore(run.id, commit))
        yield `At step ${commit.step}, a ${verb} of cancelled run ${run.id} was accepted.`
  for (const { runId, host, manner, started, aborted, ended } of history.executions) {
    if (!cancels.has(runId) || manner === 'never reads its signal') continue
    const from = Math.max(cancels.get(runId).elapsed, started.elapsed)
    const isLate = !((aborted ?? ended)?.elapsed <= from + SECOND)
    // A worker asks about cancels one request at a time, so a lost one holds up the next until it has been repeated.
    if (isLate && !isTroubled(history, host, from, from + SECOND, 3 * SECOND))
      yield `Run ${runId} was cancelled at step ${cancels.get(runId).step}, and was not aborted within a second.`
  }
}

/**
 * The commit that fails a run enqueues one `alert` for it, unless its job has no `onFailure`, it is an alert itself, or it
 * was dismissed. No other commit enqueues one, and none starts before `admit` has agreed.
 */
export function* failuresAreReportedOnce({ history, commits, leases, runs }: Evidence) {
  const { jobs, hasAdmitHook } = history.settings
  const isReported = ({ job, dismissed }: StoredRun) => job !== 'alert' && jobs[job]?.onFailure && !dismissed
  const identity = ({ userId, scope, workflowId }: StoredRun) => ({ userId, scope, workflowId })
  for (const [position, { step, runs: changes, answered }] of commits.entries()) {
    const alerts = changes.flatMap(({ before, after }) => (!before && after.job === 'alert' ? after : []))
    const failed = changes.flatMap(({ before, after }) =>
      after.state === 'failed' && before?.state !== 'failed' ? after : [],
    )
    // A run that is retried or discarded in the commit that fails it is never seen as failed.
    const hidden = answered.filter(({ verb, ok }) => ok !== false && /^(retry|discard)$/.test(verb)).map(({ id }) => id)
    // One that is dismissed in that commit may have failed first.
    for (const { before, after } of changes)
      if (after.dismissed && !before?.dismissed && failed.includes(after)) hidden.push(after.id)
    for (const run of failed.filter(isReported)) {
      const index = alerts.findIndex(({ input }) => input.runId === run.id)
      const [alert] = index < 0 ? [] : alerts.splice(index, 1)
      // A heartbeat may fire before its job has been declared.
      if (!alert && !commits[position - 1]?.jobs.has(run.job)) continue
      const says = alert?.input.job === run.job && alert.input.error.message === run.error.message
      if (!says || !isDeepStrictEqual(identity(alert), identity(run)))
        yield `Run ${run.id} failed at step ${step}, and ${alert ? 'its alert is of something else' : 'has no alert'}.`
    }
    for (const { id, input } of alerts)
      if (!hidden.includes(input.runId)) yield `At step ${step}, alert ${id} was enqueued for no new failure.`
  }
  for (const { runId, granted } of hasAdmitHook ? leases.values() : []) {
    const { job, input } = runs.get(runId)
    if (
      job === 'alert' &&
      !history.admittedAlerts.some((one) => one.runId === input.runId && one.at.order < granted.order)
    )
      yield `Alert ${runId} was leased at step ${granted.step}, and \`admit\` had not agreed.`
  }
}
