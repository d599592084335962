import { isDeepStrictEqual } from 'node:util'
import type { StoredRun } from '../../../heart/records/stored.ts'
import type { Commit } from '../database.ts'
import { type Evidence, groupBy } from './evidence.ts'

/**
 * A run's requests are accepted only under its current lease, or under one that has expired while the run is still open
 * and no handler has started it since.
 */
export function* leasesHold({ history, commits, leases }: Evidence) {
  const current = new Map<string, StoredRun>()
  const executionsOf = groupBy(history.executions, ({ runId }) => runId)
  const leasesOfRun = groupBy(leases.values(), ({ runId }) => runId)
  const isValid = (id: string, token: string, { order }: Commit) => {
    const { state, lease } = current.get(id)
    if (lease?.token === token) return true
    const { granted, expiries, settled } = leases.get(id + token)
    const startedSince = (one) => one.lease !== token && granted.order < one.started.order && one.started.order < order
    const hasLapsed = expiries[0]?.at.order < order && !(settled?.order < order)
    return hasLapsed && /pending|running/.test(state) && !executionsOf.get(id)?.some(startedSince)
  }
  for (const commit of commits) {
    const at = `At step ${commit.step}`
    // `wake` names the lease that a run had before it was suspended, and only makes the run due.
    const accepted = commit.answered.filter(({ ok, run, verb }) => ok && run && verb !== 'wake')
    for (const { verb, run } of accepted)
      if (!isValid(run.id, run.lease, commit)) yield `${at}, a ${verb} of run ${run.id} was accepted on a stale lease.`
    const submitters = [
      ...commit.runs.flatMap(({ before, after }) => (before ? [] : (after.parentId ?? []))),
      ...commit.events.flatMap(({ type, by }) => (type === 'HeartbeatRequested' && by.runId) || []),
    ]
    for (const id of submitters)
      if (!leasesOfRun.get(id)?.some(({ token }) => isValid(id, token, commit)))
        yield `${at}, run ${id} submitted work without a lease.`
    for (const { before, after } of commit.runs) {
      const isReported = ({ lease, returned }) =>
        returned && accepted.some(({ verb, run }) => verb === 'settle' && run.id === after.id && run.lease === lease)
      if (after.state === 'completed' && before?.state !== 'completed' && !executionsOf.get(after.id)?.some(isReported))
        yield `${at}, run ${after.id} was completed, though the holder of its lease had not returned.`
      if (after.losses > (before?.losses ?? 0) && commit.now < before.lease.expiresAt)
        yield `${at}, run ${after.id} lost a lease that had not expired.`
      current.set(after.id, after)
    }
  }
  for (const [first, second] of groupBy(history.executions, ({ runId, lease }) => runId + lease).values())
    if (second) yield `Run ${first.runId} executed twice under one lease.`
}

function inherits(descendant, { userId, scope }): boolean {
  return descendant.userId === userId && Object.entries(scope).every(([key, value]) => descendant.scope[key] === value)
}

export function* identitiesHold({ history, commits, runs, log }: Evidence) {
  const identity = ({ userId, scope, workflowId }) => ({ userId, scope, workflowId })
  const descends = (descendant, parentId) =>
    inherits(descendant, runs.get(parentId)) && descendant.workflowId === runs.get(parentId).workflowId
  for (const execution of history.executions)
    if (!inherits(execution, execution.job === 'alert' ? runs.get(execution.runId) : execution.input))
      yield `Run ${execution.runId} executed with the wrong user or scope.`
  for (const { before, after } of commits.flatMap((commit) => commit.runs)) {
    if (before && !isDeepStrictEqual(identity(before), identity(after))) yield `Run ${after.id} changed its identity.`
    if (!before && after.parentId && !descends(after, after.parentId))
      yield `Run ${after.id} lacks the user, scope or workflow of its parent ${after.parentId}.`
  }
  for (const { type, seq, by, heartbeat } of log)
    if (type === 'HeartbeatRequested' && by.runId && !descends(heartbeat, by.runId))
      yield `The heartbeat of event ${seq} lacks the user, scope or workflow of run ${by.runId}, which published it.`
}

/**
 * A fire that the door refused can be stored as a failed run. That run counts against the budget only if a retry admits
 * it later, so only runs that were ever pending or running are counted.
 */
export function* budgetsHold({ commits, runs }: Evidence) {
  const changes = commits.flatMap((commit) => commit.runs)
  const admitted = new Set(
    changes.filter(({ after }) => /pending|running/.test(after.state)).map(({ after }) => after.id),
  )
  const budgeted = [...runs.values()].filter(({ id, input }) => admitted.has(id) && input.budget)
  for (const [workflowId, members] of groupBy(budgeted, (run) => run.workflowId)) {
    const { budget } = members[0].input
    if (members.length > budget) yield `Workflow ${workflowId} has ${members.length} runs, and a budget of ${budget}.`
  }
}
