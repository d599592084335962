import { isDeepStrictEqual } from 'node:util'
import { MAX_BATCH } from '../../events/contract/limits.ts'
import type { StoredJob } from '../records/stored.ts'
import { saveRun } from '../state/run-state.ts'
import { lockNote, readNote, setNote } from '../transaction/notes.ts'
import type { Operation } from '../transaction/operation.ts'
import type { Turn } from '../transaction/turn.ts'
import { keyOf } from './names.ts'
import { makeRoom } from './queues.ts'

// Runs have to be filed again when their job's `per` changes, and for the first time when a store comes from a release
// without queues. The running runs are filed at once, since limits depend on their counts. The pending ones may be very
// many, and are filed in batches. One that comes up for a lease before that is checked then.

const SWEEP = 'pending'

/** Call this after saving a job's definition. `before` is the one that it replaced. */
export function* noteJobSaved(turn: Turn, job: StoredJob, before: StoredJob | undefined): Operation {
  const { records } = turn
  if (isSame(job, before)) return
  turn.queueChanges.jobs.add(job.id)
  const anyRun = { match: { column: 'job', values: [job.id] }, order: { column: 'position' }, limit: 1 }
  if (isSame(job.per, before?.per) || !(yield* records.count('runs', anyRun))) return
  yield* refileRunning(turn, [job.id])
  const { jobs } = (yield* lockNote(records, 'sweep', SWEEP)) ?? {}
  yield* setNote(records, 'sweep', SWEEP, { from: 0, jobs: [...new Set(jobs).add(job.id)] })
  turn.wakeBy(turn.now)
}

/** Whether the store may have open runs that have never been filed. Nothing may be leased until it has none. */
export function* hasUnfiledRuns(turn: Turn): Operation<boolean> {
  const sweep = yield* readNote(turn.records, 'sweep', SWEEP)
  return !sweep || (sweep.from !== undefined && !sweep.jobs)
}

/** Files the next batch of runs, if any are waiting for that. */
export function* refileSome(turn: Turn): Operation {
  const { records } = turn
  const seen = yield* readNote(records, 'sweep', SWEEP)
  if (seen && seen.from === undefined) return
  const stored = yield* lockNote(records, 'sweep', SWEEP)
  if (!stored) yield* refileRunning(turn, undefined)
  const { from, jobs } = stored ?? { from: 0 }
  const next = from === undefined ? undefined : yield* refilePage(turn, 'pending', from, jobs)
  yield* setNote(records, 'sweep', SWEEP, next === undefined ? {} : { from: next, jobs })
  if (next !== undefined) turn.wakeBy(turn.now)
}

/** Compares values as they are stored, where an undefined field is an absent one. */
function isSame(a: unknown, b: unknown): boolean {
  return isDeepStrictEqual(JSON.parse(JSON.stringify(a ?? null)), JSON.parse(JSON.stringify(b ?? null)))
}

function* refileRunning(turn: Turn, jobs: string[] | undefined): Operation {
  for (let from: number | undefined = 0; from !== undefined; ) from = yield* refilePage(turn, 'running', from, jobs)
}

/** Files the runs of `jobs`, or of all jobs, in one page. Returns the position at which the next page starts. */
function* refilePage(
  turn: Turn,
  state: string,
  from: number,
  jobs: string[] | undefined,
): Operation<number | undefined> {
  const { records, queueChanges } = turn
  const search = { match: { column: 'state', values: [state] }, order: { column: 'position', from }, limit: MAX_BATCH }
  const rows = yield* records.findRows('runs', search)
  const ids = rows.filter(({ job }) => jobs?.includes(String(job)) ?? true).map(({ id }) => String(id))
  yield* records.lockAll('runs', ids)
  for (const id of ids) {
    const run = yield* records.lock('runs', id)
    if (!run) continue
    // In a store of an earlier release, not even a damaged run has been counted.
    if (!jobs && !run.filed) queueChanges.noteFiled(run, undefined)
    saveRun(turn, run)
    if (run.filed) run.filed = { ...run.filed, key: keyOf(run, yield* records.read('jobs', run.job)) }
    // Even if the run stays where it is, a changed limit may have freed its key.
    queueChanges.adjustments.push({ run })
    yield* makeRoom(turn)
  }
  return rows.length < MAX_BATCH ? undefined : Number(rows.at(-1)?.position) + 1
}
