import { HeartError, quote } from '../../events/contract/errors.ts'
import type { Answer, Checked } from '../../events/contract/protocol.ts'
import type { JobDeclaration } from '../../events/contract/requests.ts'
import { DAY, millis } from '../../events/contract/time.ts'
import { checkRecurringJobs, reconcileRecurringJobs } from '../heartbeats/recurring-jobs.ts'
import type { StoredWorker } from '../records/stored.ts'
import { getNote, noteId, removeNote, setNote } from '../transaction/notes.ts'
import type { Step } from '../transaction/operation.ts'
import type { Turn } from '../transaction/turn.ts'

/** A silent worker is remembered this long, so that one that comes back does not declare an old list of jobs anew. */
const REMEMBERED_FOR = DAY

export function saveWorker(turn: Turn, worker: Omit<StoredWorker, 'seenAt' | 'expiresAt'>): void {
  turn.ledger.put('workers', { ...worker, seenAt: turn.now, expiresAt: turn.now + worker.lease + REMEMBERED_FOR })
}

/** The workers that have been heard from within their lease. */
export function* liveWorkers(turn: Turn): Step<StoredWorker[]> {
  const workers = yield* turn.ledger.find('workers', { order: { column: 'id' } })
  return workers.filter(({ seenAt, lease }) => seenAt + lease > turn.now)
}

function* loadJobs({ ledger }: Turn, jobs: JobDeclaration[]): Step {
  yield* ledger.load(
    'jobs',
    jobs.map(({ name }) => name),
  )
  yield* ledger.load(
    'notes',
    jobs.map(({ name }) => noteId('schema', name)),
  )
}

function* saveJob(turn: Turn, { name, schema, recurring, ...traits }: JobDeclaration, app: string | undefined): Step {
  turn.ledger.put('jobs', { id: name, app, ...traits, recurring: recurring && true })
  yield* schema === undefined ? removeNote(turn.ledger, 'schema', name) : setNote(turn.ledger, 'schema', name, schema)
}

/** A worker's start, in one step. An older version of its app serves runs, and changes nothing that a newer declared. */
export function* declare(
  turn: Turn,
  { app, version, worker, jobs }: Checked<'work.declare'>,
): Step<Answer<'work.declare'>> {
  const { ledger } = turn
  checkRecurringJobs(app, jobs)
  yield* loadJobs(turn, jobs)
  const live = yield* liveWorkers(turn)
  const owners = new Map<string, string | undefined>()
  for (const { name } of jobs) {
    const owner = (yield* ledger.get('jobs', name))?.app
    owners.set(name, owner)
    if (owner === app || !live.some((rival) => rival.app === owner && rival.jobs.includes(name))) continue
    const message = `Job ${quote(name)} is served by live workers of app ${quote(owner ?? '')}. Rename the job, or stop them first.`
    throw new HeartError('FORBIDDEN', message)
  }

  yield* ledger.get('workers', worker.id)
  saveWorker(turn, { ...worker, app, lease: millis(worker.lease), jobs: [...owners.keys()] })
  turn.readyBy(turn.now)
  const newest = (yield* getNote(ledger, 'app', app))?.version
  const outdated = newest !== undefined && (version ?? Number.NEGATIVE_INFINITY) < newest
  for (const job of jobs) if (!outdated || owners.get(job.name) === undefined) yield* saveJob(turn, job, app)
  if (outdated) return { outdatedBy: newest }
  yield* reconcileRecurringJobs(turn, { app, version, jobs, owners })
  return {}
}

/** The jobs of a dispatcher that runs none. What workers have declared stands. */
export function* describeJobs(turn: Turn, { jobs }: Checked<'admin.describe'>): Step<Answer<'admin.describe'>> {
  yield* loadJobs(turn, jobs)
  for (const job of jobs)
    if ((yield* turn.ledger.get('jobs', job.name))?.app === undefined) yield* saveJob(turn, job, undefined)
  return {}
}

export function* retire(turn: Turn, { worker }: Checked<'work.retire'>): Step<Answer<'work.retire'>> {
  if (yield* turn.ledger.get('workers', worker)) turn.ledger.remove('workers', worker)
  return {}
}
