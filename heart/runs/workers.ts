import { HeartError, quote } from '../../events/contract/errors.ts'
import type { Answer, Checked } from '../../events/contract/protocol.ts'
import { onFailureRecurs } from '../../events/contract/refusals.ts'
import type { JobDeclaration } from '../../events/contract/requests.ts'
import { DAY, millis } from '../../events/contract/time.ts'
import { checkRecurringJobs, reconcileRecurringJobs } from '../heartbeats/recurring-jobs.ts'
import { noteJobSaved } from '../queues/refiling.ts'
import type { StoredWorker } from '../records/stored.ts'
import { lockNote, noteId, removeNote, setNote } from '../transaction/notes.ts'
import type { Operation } from '../transaction/operation.ts'
import type { Turn } from '../transaction/turn.ts'

/**
 * How long a silent worker's record is kept. The time is generous, because a worker that finds its record gone declares
 * its jobs again, and could thereby overwrite the definitions from a newer deploy.
 */
const REMEMBERED_FOR = DAY

export function saveWorker(turn: Turn, worker: Omit<StoredWorker, 'seenAt' | 'expiresAt'>): void {
  turn.records.put('workers', { ...worker, seenAt: turn.now, expiresAt: turn.now + worker.lease + REMEMBERED_FOR })
}

/** The workers that have been heard from within their lease. */
export function* liveWorkers(turn: Turn): Operation<StoredWorker[]> {
  const workers = yield* turn.records.find('workers', { order: { column: 'id' } })
  return workers.filter(({ seenAt, lease }) => seenAt + lease > turn.now)
}

function* loadJobs({ records }: Turn, jobs: JobDeclaration[]): Operation {
  yield* records.lockAll(
    'jobs',
    jobs.map(({ name }) => name),
  )
  yield* records.lockAll(
    'notes',
    jobs.map(({ name }) => noteId('schema', name)),
  )
}

/** Checks that each job's `onFailure` can be enqueued: it is among `jobs`, or was declared earlier by any app. */
function* checkOnFailure(turn: Turn, jobs: JobDeclaration[]): Operation {
  const byName = new Map(jobs.map((job) => [job.name, job]))
  for (const { name, onFailure } of jobs) {
    if (onFailure === undefined) continue
    const target = byName.get(onFailure) ?? (yield* turn.records.read('jobs', onFailure))
    if (target?.recurring) throw onFailureRecurs(name, onFailure)
    if (target) continue
    const message = `Job ${quote(name)} has ${quote(onFailure)} as its \`onFailure\`, but no dispatcher has declared that job. Check the name, and list the job in \`jobs\`, or start its app first.`
    throw new HeartError('UNKNOWN_JOB', message)
  }
}

function* saveJob(
  turn: Turn,
  { name, schema, recurring, ...traits }: JobDeclaration,
  app: string | undefined,
): Operation {
  const before = yield* turn.records.lock('jobs', name)
  const job = { id: name, app, ...traits, recurring: recurring && true, paused: before?.paused }
  turn.records.put('jobs', job)
  yield* noteJobSaved(turn, job, before)
  yield* schema === undefined ? removeNote(turn.records, 'schema', name) : setNote(turn.records, 'schema', name, schema)
}

/**
 * Registers a starting worker, its jobs and its recurring jobs.
 * A worker from an older version of the app may execute runs, but changes nothing that a newer version has declared.
 */
export function* declare(
  turn: Turn,
  { app, version, worker, jobs }: Checked<'work.declare'>,
): Operation<Answer<'work.declare'>> {
  const { records } = turn
  checkRecurringJobs(app, jobs, turn.now)
  yield* loadJobs(turn, jobs)
  yield* checkOnFailure(turn, jobs)
  const live = yield* liveWorkers(turn)
  const owners = new Map<string, string | undefined>()
  for (const { name } of jobs) {
    const owner = (yield* records.lock('jobs', name))?.app
    owners.set(name, owner)
    if (owner === app || !live.some((rival) => rival.app === owner && rival.jobs.includes(name))) continue
    const message = `Job ${quote(name)} is served by live workers of app ${quote(owner ?? '')}. Rename the job, or stop them first.`
    throw new HeartError('FORBIDDEN', message)
  }

  yield* records.lock('workers', worker.id)
  saveWorker(turn, { ...worker, app, lease: millis(worker.lease), jobs: [...owners.keys()] })
  turn.readyBy(turn.now)
  const newest = (yield* lockNote(records, 'app', app))?.version
  const outdated = newest !== undefined && (version ?? Number.NEGATIVE_INFINITY) < newest
  for (const job of jobs) if (!outdated || owners.get(job.name) === undefined) yield* saveJob(turn, job, app)
  if (outdated) return { outdatedBy: newest }
  yield* reconcileRecurringJobs(turn, { app, version, jobs, owners })
  return {}
}

/** Registers the jobs of a dispatcher that has no worker. A job that a worker has declared is not overwritten. */
export function* describeJobs(turn: Turn, { jobs }: Checked<'admin.describe'>): Operation<Answer<'admin.describe'>> {
  yield* loadJobs(turn, jobs)
  yield* checkOnFailure(turn, jobs)
  for (const job of jobs)
    if ((yield* turn.records.lock('jobs', job.name))?.app === undefined) yield* saveJob(turn, job, undefined)
  return {}
}

export function* retire(turn: Turn, { worker }: Checked<'work.retire'>): Operation<Answer<'work.retire'>> {
  if (yield* turn.records.lock('workers', worker)) turn.records.remove('workers', worker)
  return {}
}
