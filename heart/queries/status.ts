import { MAX_BATCH, MAX_JOBS } from '../../events/contract/limits.ts'
import type { Answer } from '../../events/contract/protocol.ts'
import { COUNT_CAP } from '../../events/contract/status.ts'
import { HOUR, iso, SECOND } from '../../events/contract/time.ts'
import { readLogHead } from '../log/event-log.ts'
import type { StoredWorker } from '../records/stored.ts'
import { liveWorkers } from '../runs/workers.ts'
import { listNotes } from '../transaction/notes.ts'
import type { Operation } from '../transaction/operation.ts'
import type { Turn } from '../transaction/turn.ts'
import { activity } from './activity.ts'

type Status = Answer<'admin.status'>

export function* status(turn: Turn): Operation<Status> {
  const { records, now } = turn
  const count = (table: 'heartbeats' | 'runs', state: string): Operation<number> =>
    records.count(table, {
      match: { column: 'state', values: [state] },
      order: { column: 'position' },
      limit: COUNT_CAP,
    })
  const workers = yield* liveWorkers(turn)
  const [overdue] = yield* records.findRows('heartbeats', { order: { column: 'wakeAt', to: now }, limit: 1 })
  const head = yield* readLogHead(turn)
  const { minutes } = yield* activity(turn, { since: iso(now - HOUR) })
  return {
    now: iso(now),
    hearts: yield* liveHearts(turn),
    workers: workers.map(({ id, app, host, concurrency, seenAt, abandoned }) => ({
      id,
      app,
      host,
      concurrency,
      seenAt: iso(seenAt),
      abandoned,
    })),
    jobs: yield* jobStatus(turn, workers),
    heartbeats: {
      active: yield* count('heartbeats', 'active'),
      paused: yield* count('heartbeats', 'paused'),
      ended: yield* count('heartbeats', 'ended'),
      lateness: now - Number(overdue?.wakeAt ?? now),
      refused: minutes.reduce((sum, { refused }) => sum + refused, 0),
    },
    runs: {
      pending: yield* count('runs', 'pending'),
      running: yield* count('runs', 'running'),
      failed: yield* count('runs', 'failed'),
    },
    sinks: (yield* listNotes(records, 'cursor', MAX_BATCH)).map(([name, { seq = 0, heldUntil = 0 }]) => ({
      name,
      attached: heldUntil > now,
      lag: Math.max(0, head.seq - seq),
    })),
  }
}

export function* liveHearts({ records, now }: Turn): Operation<Status['hearts']> {
  return (yield* listNotes(records, 'heart', MAX_BATCH))
    .filter(([, { seenAt }]) => seenAt + PRESENT_FOR > now)
    .map(([id, { host, startedAt, seenAt }]) => ({ id, host, startedAt: iso(startedAt), seenAt: iso(seenAt) }))
}

function* jobStatus({ records, now }: Turn, workers: StoredWorker[]): Operation<Status['jobs']> {
  const jobs = yield* records.find('jobs', { order: { column: 'id' }, limit: MAX_JOBS })
  if (!jobs.length) return []
  const ready = { column: 'readyAt', to: now }
  const heads = yield* records.findRows('runs', {
    match: { column: 'job', values: jobs.map(({ id }) => id) },
    order: ready,
    limit: 1,
  })
  const oldest = new Map(heads.map(({ job, readyAt }) => [job, Number(readyAt)]))
  const statuses: Status['jobs'] = []
  for (const { id: name, app } of jobs) {
    const search = { match: { column: 'job', values: [name] }, order: ready, limit: COUNT_CAP }
    statuses.push({
      name,
      app,
      served: workers.some((worker) => worker.app === app && worker.jobs.includes(name)),
      backlog: oldest.has(name) ? yield* records.count('runs', search) : 0,
      lateness: now - (oldest.get(name) ?? now),
    })
  }
  return statuses
}

/** A Heart that has not reported for this long is taken to be gone. */
export const PRESENT_FOR = 15 * SECOND
export const REPORT_EVERY = PRESENT_FOR / 3
