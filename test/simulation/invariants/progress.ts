import { SECOND } from '../../../events/contract/time.ts'
import type { StoredRun } from '../../../heart/records/stored.ts'
import type { Commit } from '../database.ts'
import type { Moment } from '../timeline.ts'
import { isTroubled, LATENCY } from './contact.ts'
import { type Evidence, groupBy } from './evidence.ts'
import type { Lease } from './lease-records.ts'
import { LEVELS } from './levels.ts'

/** To spread a backlog over its period, a Heart may count a start from up to this much later, in ms. */
const MOST_SPREAD = 800

/**
 * A model of which runs could start. It follows the documented rules, and reads none of the queues' notes. Where the rules
 * leave a doubt, as after a step of the clock, it takes a run to be blocked.
 */
class Model {
  readonly #open = new Map<string, StoredRun>()
  readonly #runs: Evidence['runs']
  readonly #leasesOfJob: Map<string, Lease[]>
  #commit: Commit | undefined

  constructor({ leases, runs }: Evidence) {
    this.#runs = runs
    this.#leasesOfJob = groupBy(leases.values(), (lease) => lease.job)
  }

  apply(commit: Commit): void {
    this.#commit = commit
    for (const { id } of commit.removed) this.#open.delete(id)
    for (const { after } of commit.runs) {
      if (after.state === 'pending' || after.state === 'running') this.#open.set(after.id, after)
      else this.#open.delete(after.id)
    }
  }

  /** Those of these runs, or of all, that could start at a moment after the last commit applied. */
  startable(at: Moment, ids = [...this.#open.keys()]): string[] {
    if (this.#commit?.isRefiling) return []
    return ids.filter((id) => {
      const run = this.#open.get(id)
      return run?.state === 'pending' && this.#isFree(run, at) && this.#hasItsTurn(run, at)
    })
  }

  /** Within a conversation, a job's runs wait for the first of them, whatever that waits for. */
  #hasItsTurn({ conversationId, job }: StoredRun, at: Moment): boolean {
    if (conversationId === undefined) return true
    const members = [...this.#open.values()].filter((other) => other.conversationId === conversationId)
    return members.every(
      (other) => other.state === 'pending' && (other.job !== job || other.dueAt > at.latest || this.#isFree(other, at)),
    )
  }

  #isFree(run: StoredRun, { order, now }: Moment): boolean {
    const job = this.#commit.jobs.get(run.job)
    if (run.suspended || run.dueAt > now || run.deadline < now || run.unadmitted || job.paused) return false
    return LEVELS.every(({ name, keyOf, limitsOf }) => {
      const { concurrency, rate } = limitsOf(job)
      const shares = (other: StoredRun) => other.job === run.job && keyOf(other, job) === keyOf(run, job)
      const running = [...this.#open.values()].filter((other) => other.state === 'running' && shares(other))
      if (running.length >= concurrency) return false
      const countsFor = Number(rate?.every) + Math.min(Number(rate?.every), MOST_SPREAD)
      let starts = 0
      for (const { runId, granted, startReported, settled, hold, lifted } of this.#leasesOfJob.get(run.job) ?? []) {
        if (granted.order > order) break
        const start = startReported?.order <= order ? startReported : granted
        const counts = start.latest + countsFor > now
        const holds = hold?.of === name && settled.order <= order && hold.until > now && !(lifted?.order <= order)
        if (!(counts || holds) || !shares(this.#runs.get(runId))) continue
        if (holds || ++starts >= rate.limit) return false
      }
      return true
    })
  }
}

/** A stretch of a poll's wait, and what it means if a run could start throughout it. */
interface Wait {
  from: Moment
  to: Moment
  complaint(run: StoredRun): string | undefined
}

function isSteady(from: Moment, to: Moment): boolean {
  const passed = to.elapsed - from.elapsed
  return to.now - from.now === passed && to.hurried - from.hurried === passed
}

/** The moment `by` ms before `to`, after every commit of that ms. The clock must not have stepped since. */
function earlier(to: Moment, by: number, commits: Commit[]): Moment {
  const elapsed = to.elapsed - by
  const order = (commits.findLast((commit) => commit.elapsed <= elapsed)?.order ?? 0) + 0.5
  return { ...to, order, elapsed, now: to.now - by }
}

/**
 * The polls that got no run. Whatever the faults, none may miss a run that could start a scan before it was
 * sent. With no fault, none may miss a run that could start a round trip before its end, since that must wake the poll.
 */
function* emptyWaits({ history, commits }: Evidence): Iterable<Wait> {
  for (const [key, { worker, limit, sent, emptied, wasRepeated }] of history.polls) {
    const next = history.polls.get(key.replace(/\d+$/, (number) => String(Number(number) + 1)))
    if (!emptied || !limit || wasRepeated || next?.sent.order < emptied.order || !isSteady(sent, emptied)) continue
    const isCalm =
      emptied.elapsed - sent.elapsed > LATENCY &&
      !isTroubled(history, worker, sent.elapsed, emptied.elapsed, SECOND) &&
      !history.missedWakes.some((time) => time > sent.elapsed - SECOND && time < emptied.elapsed)
    // A poll whose wait runs out in a stall gets one look at the first jobs, whose runs may have left them just then.
    const dequeues = ({ order, runs }: Commit) =>
      order > sent.order && order < emptied.order && runs.some(({ before, after }) => before?.readyAt && !after.readyAt)
    if (!isCalm && commits.some(dequeues)) continue
    const from = isCalm ? earlier(emptied, LATENCY, commits) : earlier(sent, SECOND + LATENCY, commits)
    if (history.clockSteps.some((time) => time >= from.elapsed && time <= sent.elapsed)) continue
    yield { from, to: emptied, complaint: () => `${worker.name} was told at step ${emptied.step} that there was none` }
  }
}

/** The polls that got a run. A run of a conversation may take the slot of a later one, so such commits are left out. */
function* servedWaits({ leases, runs }: Evidence): Iterable<Wait> {
  const converses = ({ runId }: Lease) => runs.get(runId).conversationId !== undefined
  const conversing = new Set([...leases.values()].filter(converses).map(({ granted }) => granted))
  for (const { runId, poll, granted } of leases.values()) {
    const priorityOf = ({ job }: StoredRun) => granted.jobs.get(job).priority ?? 0
    const leased = runs.get(runId)
    if (conversing.has(granted) || !isSteady(poll.sent, granted)) continue
    const complaint = (run: StoredRun) =>
      priorityOf(run) > priorityOf(leased)
        ? `run ${runId} of a lower priority was leased at step ${granted.step}`
        : undefined
    yield { from: poll.sent, to: granted, complaint }
  }
}

export function* startableRunsStart(evidence: Evidence) {
  const model = new Model(evidence)
  const waits = [...emptyWaits(evidence), ...servedWaits(evidence)]
  const events = [
    ...evidence.commits.map((commit) => ({ order: commit.order, commit })),
    ...waits.map((begins) => ({ order: begins.from.order, begins })),
    ...waits.map((ends) => ({ order: ends.to.order, ends })),
  ].sort((a, b) => a.order - b.order) as { commit?: Commit; begins?: Wait; ends?: Wait }[]
  /** For each wait under way, the runs that could have started at any moment of it. */
  const waiting = new Map<Wait, string[]>()
  for (const { commit, begins, ends } of events) {
    if (begins) waiting.set(begins, model.startable(begins.from))
    if (commit) model.apply(commit)
    if (commit) for (const [wait, ids] of waiting) waiting.set(wait, model.startable(commit, ids))
    if (!ends) continue
    for (const id of waiting.get(ends)) {
      const complaint = ends.complaint(evidence.runs.get(id))
      if (complaint) yield `Run ${id} could start, and ${complaint}.`
    }
    waiting.delete(ends)
  }
}
