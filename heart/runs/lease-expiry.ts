import { MAX_BATCH } from '../../events/contract/limits.ts'
import type { Answer, Checked } from '../../events/contract/protocol.ts'
import { findLeased, requireLeased } from '../access/authority.ts'
import type { StoredRun } from '../records/stored.ts'
import { endRun, requeue, saveRun, TOO_LATE } from '../state/run-state.ts'
import { retryDelay } from '../timing/retry-delay.ts'
import type { Step } from '../transaction/operation.ts'
import type { Turn } from '../transaction/turn.ts'
import { saveWorker } from './workers.ts'

/** A run fails at its fifth lost lease. It has that last one to itself, so that it takes no other run with it. */
export const MAX_LOSSES = 5

export function* renew(turn: Turn, { worker: id, runs, waiting }: Checked<'work.renew'>): Step<Answer<'work.renew'>> {
  const worker = yield* turn.ledger.get('workers', id)
  if (worker) saveWorker(turn, worker)
  const lost: string[] = []
  for (const [index, credentials] of [...runs, ...waiting].entries()) {
    const run = yield* findLeased(turn, credentials)
    if (!run) {
      lost.push(credentials.id)
      continue
    }
    run.lease.expiresAt = turn.now + run.lease.length
    if (index < runs.length) run.lease.unconfirmed = undefined
    saveRun(turn, run)
  }
  return { known: worker !== undefined, lost }
}

export function* settle(turn: Turn, request: Checked<'work.settle'>): Step<Answer<'work.settle'>> {
  const run = yield* requireLeased(turn, request.run)
  run.deadline = undefined
  const { outcome, permanent, error = { message: 'The run failed.' } } = request
  if (outcome === 'completed') {
    yield* endRun(turn, run, 'completed')
  } else if (outcome === 'handed-back') {
    yield* requeue(turn, run, run.dueAt, { reason: 'handed-back' })
  } else {
    const policy = (yield* turn.ledger.peek('jobs', run.job))?.retry
    const delay = permanent ? undefined : retryDelay(policy, run.attempts, Boolean(run.origin?.plan.recurrence))
    const duration = Math.max(0, turn.now - (run.startedAt ?? turn.now))
    if (delay === undefined) yield* endRun(turn, run, 'failed', error)
    else yield* requeue(turn, run, turn.now + delay, { reason: 'error', error, duration })
  }
  return { state: run.state }
}

export function* progress(turn: Turn, { run, data }: Checked<'work.progress'>): Step<Answer<'work.progress'>> {
  turn.report(yield* requireLeased(turn, run), { type: 'JobProgress', data })
  return {}
}

/** Puts back, at no cost to them, the runs that were leased by polls whose replies never reached the worker. */
export function* releaseUnheard(turn: Turn, { worker, poll, heard = poll }: Checked<'work.lease'>): Step {
  if (heard >= poll - 1) return
  const running = yield* turn.ledger.find('runs', {
    match: { column: 'state', values: ['running'] },
    order: { column: 'position' },
  })
  for (const { id, lease } of running) {
    if (lease?.worker !== worker || lease.poll <= heard || lease.poll >= poll) continue
    const run = yield* findLeased(turn, { id, lease: lease.token })
    if (run) yield* requeue(turn, run, run.dueAt, { reason: 'handed-back' })
  }
}

/**
 * Takes back expired leases, and cancels runs that are too late to start.
 * Workers could not renew before `reachableSince`, so each lease has its whole length from then.
 */
export function* expireRuns(turn: Turn, reachableSince: number): Step {
  const runs = yield* turn.ledger.find('runs', {
    order: { column: 'wakeAt', to: turn.now },
    limit: MAX_BATCH,
    lock: 'skip',
  })
  for (const run of runs) {
    const graceEnd = reachableSince + (run.lease?.length ?? 0)
    if (run.damaged !== undefined) yield* endRun(turn, run, 'failed', { message: 'The stored run cannot be read.' })
    else if (!run.lease) yield* endRun(turn, run, 'cancelled', TOO_LATE)
    else if (graceEnd <= turn.now) yield* loseLease(turn, run)
    else turn.wakeBy(graceEnd)
  }
  if (runs.length === MAX_BATCH && runs.some(({ lease }) => !lease)) turn.wakeBy(turn.now)
}

function* loseLease(turn: Turn, run: StoredRun): Step {
  run.deadline = undefined
  if (!run.lease?.unconfirmed) run.losses = (run.losses ?? 0) + 1
  const { logger } = turn.settings
  const about = { jobId: run.id, job: run.job, worker: run.lease?.worker, losses: run.losses }
  if ((run.losses ?? 0) < MAX_LOSSES) {
    turn.afterCommit.push(() => logger.warn(about, 'A lease expired; the run goes back in the queue'))
    return yield* requeue(turn, run, run.dueAt, { reason: 'lease-lost' })
  }
  const message = `The run lost its lease ${MAX_LOSSES} times. It may crash or block its worker.`
  turn.afterCommit.push(() => logger.error(about, message))
  yield* endRun(turn, run, 'failed', { code: 'LEASE_LOST', message })
}
