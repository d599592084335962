import type { StoredJob, StoredRun, StoredWorker } from '../records/stored.ts'
import { otherCalledRuns } from '../state/conversation-lock.ts'
import type { Operation } from '../transaction/operation.ts'
import type { Turn } from '../transaction/turn.ts'

/** A run's place in the order of creation, which breaks ties in due time. A run that is not stored yet comes last. */
export function positionOf({ position }: StoredRun): number {
  return position ?? Number.MAX_SAFE_INTEGER
}

/** The ready runs that this turn has created but not yet written. Leasing one now saves a second write and a read. */
function newRuns({ records, now }: Turn): StoredRun[] {
  return records.unwritten('runs').filter(({ readyAt }) => readyAt !== undefined && readyAt <= now)
}

/**
 * The names of the worker's jobs that have ready runs, with the job whose run has waited longest first. Each name maps
 * to whether the store has ready runs of that job: false means that this turn created them all, and has not written
 * them.
 */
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

/** The `gate` value for the running runs of a job with a `concurrency` limit, by which an index can count them. */
export function gateOf(job: StoredJob | undefined): string | undefined {
  return job?.concurrency === undefined ? undefined : `job:${job.id}`
}

/** How many more runs of a job this worker may start. */
function* roomFor(turn: Turn, { app, jobs }: StoredWorker, name: string): Operation<number> {
  const serves = jobs.includes(name) && (yield* turn.records.read('jobs', name))?.app === app
  return serves ? yield* roomUnderLimit(turn, name) : 0
}

/** How many more runs of a job its `concurrency` allows. */
export function* roomUnderLimit({ records }: Turn, name: string): Operation<number> {
  const job = yield* records.read('jobs', name)
  const gate = gateOf(job)
  if (gate === undefined) return Number.POSITIVE_INFINITY
  // Lock the job, so that two Hearts cannot both count its running runs and both fill the last slot.
  yield* records.lock('jobs', name)
  const search = { match: { column: 'gate', values: [gate] }, order: { column: 'position' } }
  return (job?.concurrency ?? 0) - (yield* records.count('runs', search))
}

/**
 * Locks and returns a job's oldest ready runs: up to `wanted`, no more than the job's `concurrency` allows, and not many
 * more than fit into `room` bytes of a reply.
 */
export function* readyRuns(
  turn: Turn,
  worker: StoredWorker,
  { job, hasStored, wanted, room }: { job: string; hasStored: boolean; wanted: number; room: number },
): Operation<StoredRun[]> {
  const limit = Math.min(wanted, yield* roomFor(turn, worker, job))
  if (limit <= 0) return []
  const match = { column: 'job', values: [job] }
  const search = { match, order: { column: 'readyAt', to: turn.now }, limit, lock: 'skip', writtenOnly: true } as const
  const fresh = newRuns(turn).filter((run) => run.job === job)
  // `hasStored` may be out of date: any search of runs since it was computed may have written this turn's new runs to
  // the store. So also search the store if no unwritten run is left.
  const stored =
    hasStored || !fresh.length ? (yield* turn.records.findPage('runs', { ...search, bytes: 2 * room })).items : []
  return [...stored, ...fresh].sort((a, b) => a.dueAt - b.dueAt).slice(0, limit)
}

/**
 * An older run of the same conversation that this worker can start, and that must go before `run`.
 * The poll's search for ready runs misses such a run if it was still waiting for the conversation lock at the time, or
 * if it is queued behind other runs of its job.
 */
export function* runAheadOf(turn: Turn, worker: StoredWorker, run: StoredRun): Operation<StoredRun | undefined> {
  for (const other of (yield* otherCalledRuns(turn, run)).sort((a, b) => positionOf(a) - positionOf(b))) {
    const isReady = other.readyAt !== undefined && other.readyAt <= turn.now
    if (isReady && positionOf(other) < positionOf(run) && (yield* roomFor(turn, worker, other.job)) > 0) return other
  }
  return undefined
}
