import type { StoredRun } from '../../../heart/records/stored.ts'
import type { Execution } from '../handlers.ts'
import type { Moment } from '../timeline.ts'
import { mayHaveLostLease } from './contact.ts'
import { type Evidence, groupBy } from './evidence.ts'

/** Whether `execution` is allowed to be executing still, when `next` starts. */
type Excuse = (execution: Execution, next: Execution, evidence: Evidence) => boolean

function isExecuting({ started, ended, host }: Execution, { order }: Moment): boolean {
  return started.order < order && order < ((ended ?? host.died)?.order ?? Number.POSITIVE_INFINITY)
}

/** The handler has gone on for a whole lease since it was aborted. One that never reads `signal` cannot say when that was. */
const wasGivenUpOn: Excuse = ({ manner, aborted, started, job, host }, next, { history }) => {
  const { lease, jobs } = history.settings
  const aLeaseAgo = next.started.elapsed - lease
  if (manner !== 'never reads its signal') return aborted?.elapsed <= aLeaseAgo
  return started.elapsed + jobs[job].timeout <= aLeaseAgo || mayHaveLostLease(history, host, started.elapsed, aLeaseAgo)
}

/** The handler does not obey its `signal`, and its worker has been stopped, or out of touch for too long. */
const couldNotBeStopped: Excuse = ({ manner, started, host }, next, { history }) =>
  manner !== 'obeys its signal' && mayHaveLostLease(history, host, started.elapsed, next.started.elapsed)

/** The handler's lease has expired, and its process is blocked or frozen, or was until a tenth of a lease ago. */
const wasHeldUp: Excuse = ({ runId, lease, host }, next, { history, leases }) => {
  const { order, elapsed } = next.started
  const isRecentPause = ({ kind, from, to, ...trouble }) =>
    kind === 'pause' &&
    trouble.host === host &&
    from <= elapsed &&
    elapsed <= to + Math.ceil(history.settings.lease / 10)
  return leases.get(runId + lease).expiries.some(({ at }) => at.order < order) && history.troubles.some(isRecentPause)
}

/** The Heart's clock stepped forward and ended either handler's lease, which would otherwise still be running. */
const wasCutShort: Excuse = (execution, next, { history, leases }) =>
  [execution, next]
    .flatMap(({ runId, lease }) => leases.get(runId + lease).expiries)
    .some(
      ({ at, extended }) =>
        at.order < next.started.order && next.started.elapsed <= extended.elapsed + history.settings.lease,
    )

/** A limit that the Heart keeps among workers depends on leases. A worker keeps its own limit by itself. */
const AMONG_WORKERS = [wasGivenUpOn, couldNotBeStopped, wasHeldUp, wasCutShort]
const WITHIN_A_WORKER = [wasGivenUpOn]

/** Describes each start that made more than `limit` of these handlers execute at once, not counting the excused. */
function* excesses(executions: Execution[], limit: number, excuses: Excuse[], evidence: Evidence) {
  for (const next of executions) {
    const others = executions.filter(
      (other) => isExecuting(other, next.started) && !excuses.some((excuse) => excuse(other, next, evidence)),
    )
    if (others.length < limit) continue
    const names = others.map(({ runId, host }) => `${runId} on ${host.name}`).join(', ')
    yield `run ${next.runId} started on ${next.host.name} at step ${next.started.step}, beside ${names}`
  }
}

export function* conversationsTakeTurns(evidence: Evidence) {
  const conversing = evidence.history.executions.filter(({ conversationId }) => conversationId !== undefined)
  for (const [id, executions] of groupBy(conversing, ({ conversationId }) => conversationId))
    for (const excess of excesses(executions, 1, AMONG_WORKERS, evidence)) yield `In conversation ${id}, ${excess}.`
}

export function* limitsHold(evidence: Evidence) {
  const { executions, settings } = evidence.history
  for (const [name, { concurrency }] of Object.entries(settings.jobs)) {
    const ofJob = concurrency ? executions.filter(({ job }) => job === name) : []
    for (const excess of excesses(ofJob, concurrency, AMONG_WORKERS, evidence))
      yield `Job ${name} has a concurrency of ${concurrency}, and ${excess}.`
  }
  for (const [worker, slots] of evidence.slots) {
    const ofWorker = executions.filter(({ host }) => host === worker)
    for (const excess of excesses(ofWorker, slots, WITHIN_A_WORKER, evidence))
      yield `The worker has a concurrency of ${slots}, and ${excess}.`
  }
}

/** Whatever handlers do, no commit leaves more runs `running` than a conversation or a job's limit allows. */
export function* runningRunsFit({ history, commits }: Evidence) {
  const running = new Map<string, StoredRun>()
  for (const { step, runs } of commits) {
    for (const { after } of runs) {
      if (after.state === 'running') running.set(after.id, after)
      else running.delete(after.id)
    }
    for (const { after } of runs.filter((run) => run.after.state === 'running')) {
      const { id, job, conversationId } = after
      const others = [...running.values()].filter((other) => other.id !== id)
      if (conversationId !== undefined && others.some((other) => other.conversationId === conversationId))
        yield `At step ${step}, run ${id} is running beside another run of conversation ${conversationId}.`
      if (others.filter((other) => other.job === job).length >= history.settings.jobs[job].concurrency)
        yield `At step ${step}, run ${id} is running beyond the concurrency of job ${job}.`
    }
  }
}
