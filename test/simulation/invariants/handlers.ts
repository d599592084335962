import { SECOND } from '../../../events/contract/time.ts'
import type { Execution } from '../handlers.ts'
import { LONGEST_RATE_PERIOD } from '../settings.ts'
import type { Moment } from '../timeline.ts'
import { isTroubled, LATENCY, mayHaveLostLease } from './contact.ts'
import { type Evidence, groupBy } from './evidence.ts'
import { definitionsBetween, LEVELS } from './levels.ts'

/** Whether `execution` is allowed to be executing still, when `next` starts. */
type Excuse = (execution: Execution, next: Execution, evidence: Evidence) => boolean

function isExecuting({ started, ended, host }: Execution, { order }: Moment): boolean {
  return started.order < order && order < ((ended ?? host.died)?.order ?? Number.POSITIVE_INFINITY)
}

/** The handler has gone on for a whole lease since it was aborted. One that never reads `signal` cannot say when that was. */
const wasGivenUpOn: Excuse = ({ runId, manner, aborted, started, job, host }, next, { history, cancels }) => {
  const { lease, jobs } = history.settings
  const aLeaseAgo = next.started.elapsed - lease
  if (manner !== 'never reads its signal') return aborted?.elapsed <= aLeaseAgo
  if (Math.max(started.elapsed, cancels.get(runId)?.elapsed) <= aLeaseAgo) return true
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

/** Those of these handlers that were executing when `next` started, and had no excuse. */
function beside(next: Execution, executions: Execution[], excuses: Excuse[], evidence: Evidence): Execution[] {
  return executions.filter(
    (other) => isExecuting(other, next.started) && !excuses.some((excuse) => excuse(other, next, evidence)),
  )
}

function describeStart(next: Execution, others: Execution[]): string {
  const names = others.map(({ runId, host }) => `${runId} on ${host.name}`).join(', ')
  return `run ${next.runId} started on ${next.host.name} at step ${next.started.step}, beside ${names}`
}

/** Describes each start that made more than `limit` of these handlers execute at once. */
function* excesses(executions: Execution[], limit: number, excuses: Excuse[], evidence: Evidence) {
  for (const next of executions) {
    const others = beside(next, executions, excuses, evidence)
    if (others.length >= limit) yield describeStart(next, others)
  }
}

/**
 * For a handler and some of its job's that started before it, what each level allows: the handlers that share the level
 * with it, and the limits of every definition in force since the first of them all was leased.
 */
function* sharing(next: Execution, earlier: Execution[], { commits, leases, runs }: Evidence) {
  if (!earlier.length) return
  const since = Math.min(...[next, ...earlier].map(({ runId, lease }) => leases.get(runId + lease).granted.order))
  const definitions = definitionsBetween(commits, next.job, since, next.started.order)
  for (const { name, keyOf, limitsOf } of LEVELS) {
    const shares = ({ runId }: Execution) =>
      definitions.every((job) => keyOf(runs.get(runId), job) === keyOf(runs.get(next.runId), definitions[0]))
    yield { level: name, others: earlier.filter(shares), limits: definitions.map(limitsOf) }
  }
}

export function* conversationsTakeTurns(evidence: Evidence) {
  const conversing = evidence.history.executions.filter(({ conversationId }) => conversationId !== undefined)
  for (const [id, executions] of groupBy(conversing, ({ conversationId }) => conversationId))
    for (const excess of excesses(executions, 1, AMONG_WORKERS, evidence)) yield `In conversation ${id}, ${excess}.`
}

export function* limitsHold(evidence: Evidence) {
  const { executions } = evidence.history
  for (const [job, ofJob] of groupBy(executions, (execution) => execution.job))
    for (const next of ofJob)
      for (const { level, others, limits } of sharing(next, beside(next, ofJob, AMONG_WORKERS, evidence), evidence))
        if (limits.every(({ concurrency }) => others.length >= concurrency))
          yield `The ${level} of ${job} was at its concurrency, and ${describeStart(next, others)}.`
  for (const [worker, slots] of evidence.slots) {
    const ofWorker = executions.filter(({ host }) => host === worker)
    for (const excess of excesses(ofWorker, slots, WITHIN_A_WORKER, evidence))
      yield `The worker has a concurrency of ${slots}, and ${excess}.`
  }
}

/**
 * Handlers keep to a rate as leases do, though some take longer than others to start. A start that is held up, or whose
 * report is, may count only from its lease. So those are left out.
 */
export function* handlersKeepToRates(evidence: Evidence) {
  const { history, leases } = evidence
  const isPrompt = ({ runId, lease, host, started }: Execution) => {
    const { elapsed } = leases.get(runId + lease).granted
    return (
      started.elapsed - elapsed <= LATENCY && !isTroubled(history, host, elapsed, started.elapsed + LATENCY, SECOND)
    )
  }
  for (const [job, executions] of groupBy(history.executions.filter(isPrompt), (execution) => execution.job)) {
    for (const [index, next] of executions.entries()) {
      const age = ({ started }: Execution) => next.started.hurried - started.hurried
      const recent = executions.slice(0, index).filter((other) => age(other) < LONGEST_RATE_PERIOD)
      for (const { level, others, limits } of sharing(next, recent, evidence)) {
        const every = Math.min(...limits.map(({ rate }) => Number(rate?.every ?? 0)))
        const counted = others.filter((other) => age(other) < every)
        if (limits.every(({ rate }) => counted.length >= rate?.limit))
          yield `The ${level} of ${job} had used its rate, and ${describeStart(next, counted)}.`
      }
    }
  }
}
