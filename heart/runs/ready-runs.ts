import type { StoredJob, StoredRun, StoredWorker } from '../records/stored.ts'
import { otherCalledRuns } from '../state/conversation-lock.ts'
import type { Operation } from '../transaction/operation.ts'
import type { Turn } from '../transaction/turn.ts'

/** Where a run stands among those of its time. One that is not stored yet comes last. */
export function positionOf({ position }: StoredRun): number {
  return position ?? Number.MAX_SAFE_INTEGER
}

/** The runs that this very turn has made ready. One that is leased now is written once, and never read back. */
function newRuns({ records, now }: Turn): StoredRun[] {
  return records.unwritten('runs').filter(({ readyAt }) => readyAt !== undefined && readyAt <= now)
}

/** A worker's jobs that have runs ready, the one whose run has waited longest first, and whether the store has any of them. */
export function* jobsWithRuns(turn: Turn, { jobs }: StoredWorker): Operation<Map<string, boolean>> {
  const firstOfEach = {
    match: { column: 'job', values: jobs },
    order: { column: 'readyAt' },
    limit: 1,
    writtenOnly: true,
  }
  const heads = jobs.length ? yield* turn.records.findRows('runs', firstOfEach) : []
  heads.sort((a, b) => Number(a.readyAt) - Number(b.readyAt) || Number(a.position) - Number(b.position))
  const names = new Map<string, boolean>()
  for (const { job, readyAt } of heads) {
    if (Number(readyAt) <= turn.now) names.set(String(job), true)
    else turn.wakeBy(Number(readyAt))
  }
  for (const { job } of newRuns(turn)) if (!names.has(job) && jobs.includes(job)) names.set(job, false)
  return names
}

/** What a job's running runs are counted by, if it limits them. */
export function gateOf(job: StoredJob | undefined): string | undefined {
  return job?.concurrency === undefined ? undefined : `job:${job.id}`
}

/** How many more runs of a job this worker may start. */
function* roomFor({ records }: Turn, { app, jobs }: StoredWorker, name: string): Operation<number> {
  const job = jobs.includes(name) ? yield* records.read('jobs', name) : undefined
  if (job?.app !== app) return 0
  const gate = gateOf(job)
  if (gate === undefined) return Number.POSITIVE_INFINITY
  // The job's lock makes Hearts count its running runs one after another.
  yield* records.lock('jobs', name)
  const search = { match: { column: 'gate', values: [gate] }, order: { column: 'position' } }
  return (job.concurrency ?? 0) - (yield* records.count('runs', search))
}

/** Locks the first runs of a job, as many as are wanted and the worker may start. */
export function* readyRuns(
  turn: Turn,
  worker: StoredWorker,
  { job, hasStored, wanted }: { job: string; hasStored: boolean; wanted: number },
): Operation<StoredRun[]> {
  const limit = Math.min(wanted, yield* roomFor(turn, worker, job))
  if (limit <= 0) return []
  const match = { column: 'job', values: [job] }
  const search = { match, order: { column: 'readyAt', to: turn.now }, limit, lock: 'skip', writtenOnly: true } as const
  const fresh = newRuns(turn).filter((run) => run.job === job)
  // If its new runs are no longer among the unwritten, a search or a count has stored them since.
  const stored = hasStored || !fresh.length ? yield* turn.records.find('runs', search) : []
  return [...stored, ...fresh].sort((a, b) => a.dueAt - b.dueAt).slice(0, limit)
}

/**
 * The run that has waited for this one's conversation since before it, and that the worker can start in its stead.
 * The search missed that run if it left its gate meanwhile, or stands behind others of its job.
 */
export function* runAheadOf(turn: Turn, worker: StoredWorker, run: StoredRun): Operation<StoredRun | undefined> {
  for (const other of (yield* otherCalledRuns(turn, run)).sort((a, b) => positionOf(a) - positionOf(b))) {
    const isReady = other.readyAt !== undefined && other.readyAt <= turn.now
    if (isReady && positionOf(other) < positionOf(run) && (yield* roomFor(turn, worker, other.job)) > 0) return other
  }
  return undefined
}
