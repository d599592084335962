import { HeartError, quote } from '../../events/contract/errors.ts'
import type { Answer, Checked } from '../../events/contract/protocol.ts'
import { type Actor, requireOperator } from '../access/authority.ts'
import { liftHolds } from '../queues/lift-holds.ts'
import { countOpenRuns } from '../queues/queues.ts'
import type { StoredJob } from '../records/stored.ts'
import { removeNote } from '../transaction/notes.ts'
import type { Operation } from '../transaction/operation.ts'
import type { Turn } from '../transaction/turn.ts'
import { liveWorkers } from './workers.ts'

// An operator's commands on a whole job. They run in an exclusive transaction, so that no other Heart starts a run of a
// job that has just been paused, or creates one for a job that is being forgotten.

export function* pauseJob(turn: Turn, actor: Actor, name: string): Operation<Answer<'admin.pauseJob'>> {
  requireOperator(actor, 'pause a job')
  return { outcome: (yield* setPaused(turn, name, true)) ? 'paused' : 'unchanged' }
}

export function* resumeJob(
  turn: Turn,
  actor: Actor,
  request: Checked<'admin.resumeJob'>,
): Operation<Answer<'admin.resumeJob'>> {
  requireOperator(actor, 'resume a job')
  const wasPaused = yield* setPaused(turn, request.id, false)
  const wasHeld = request.liftHolds && (yield* liftHolds(turn, request.id))
  return { outcome: wasPaused || wasHeld ? 'resumed' : 'unchanged' }
}

/** Pauses or resumes a job. Returns whether that changed anything. */
export function* setPaused(turn: Turn, name: string, paused: boolean): Operation<boolean> {
  const job = yield* lockJob(turn, name)
  if (Boolean(job.paused) === paused) return false
  turn.records.put('jobs', Object.assign(job, { paused: paused || undefined }))
  turn.queueChanges.jobs.add(name)
  return true
}

export function* forgetJob(turn: Turn, actor: Actor, name: string): Operation<Answer<'admin.forgetJob'>> {
  requireOperator(actor, 'forget a job')
  yield* lockJob(turn, name)
  const use = yield* useOf(turn, name)
  if (use) throw new HeartError('VALIDATION_FAILED', `Job ${quote(name)} cannot be forgotten, because ${use}`)
  turn.records.remove('jobs', name)
  turn.queueChanges.jobs.add(name)
  yield* removeNote(turn.records, 'schema', name)
  return {}
}

function* lockJob({ records }: Turn, name: string): Operation<StoredJob> {
  const job = yield* records.lock('jobs', name)
  if (job) return job
  throw new HeartError(
    'NOT_FOUND',
    `There is no job ${quote(name)}. \`heart status\` lists the jobs that are declared.`,
  )
}

/** What still needs a job, and what to do about it, as the end of a sentence. */
function* useOf(turn: Turn, name: string): Operation<string | undefined> {
  const { records } = turn
  const worker = (yield* liveWorkers(turn)).find(({ jobs }) => jobs.includes(name))
  if (worker) return `live worker ${quote(worker.id)} of app ${quote(worker.app)} lists it. Stop that worker first.`
  const first = { match: { column: 'job', values: [name] }, order: { column: 'position' }, limit: 1 }
  const [heartbeat] = yield* records.findRows('heartbeats', first)
  if (heartbeat) return `it has the heartbeat ${quote(String(heartbeat.id))}. Cancel its heartbeats first.`
  const jobs = yield* records.find('jobs', { order: { column: 'id' } })
  const dependent = jobs.find(({ id, onFailure }) => onFailure === name && id !== name)
  if (dependent) return `job ${quote(dependent.id)} names it as its \`onFailure\`. Change or forget that job first.`
  const unfinished = yield* countOpenRuns(turn, name)
  return unfinished
    ? `${unfinished} of its runs ${unfinished > 1 ? 'are' : 'is'} unfinished. Cancel them, or let them end.`
    : undefined
}
