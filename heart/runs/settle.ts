import type { Answer, Checked } from '../../events/contract/protocol.ts'
import { requireLeased } from '../access/authority.ts'
import type { AttemptEnding, StoredRun } from '../records/stored.ts'
import { endRun, requeue } from '../state/run-endings.ts'
import { saveRun } from '../state/run-state.ts'
import { overlapOf } from '../timing/fire-decision.ts'
import { retryDelay } from '../timing/retry-delay.ts'
import { startOf } from '../timing/schedule-decision.ts'
import type { Operation } from '../transaction/operation.ts'
import type { Turn } from '../transaction/turn.ts'
import { mayResume, restoreLease } from './lapsed-lease.ts'

/**
 * Records how a worker's attempt ended.
 *
 * An aborted handler may still be executing. If its run keeps other runs from starting, it goes on doing so: the ending
 * is kept in the lease, until the worker reports again or the lease expires.
 */
export function* settle(turn: Turn, request: Checked<'work.settle'>): Operation<Answer<'work.settle'>> {
  const { run: credentials, stillExecuting, retry, ...outcome } = request
  const ending = { ...outcome, retry: retry && { at: startOf(retry, turn.now) ?? turn.now, hold: retry.hold } }
  const run = yield* requireLeased(turn, credentials)
  const hasLapsed = run.lapsed?.token === credentials.lease
  // The run is back in the queue already. The lost lease stays counted, since its attempt came to nothing.
  if (hasLapsed && ending.outcome === 'handed-back') {
    saveRun(turn, Object.assign(run, { lapsed: undefined }))
    return { state: 'pending' }
  }
  const keepsPlace = stillExecuting && (!hasLapsed || (yield* mayResume(turn, run)))
  if (hasLapsed) yield* restoreLease(turn, run)
  if (run.lease && keepsPlace && excludesOthers(run)) {
    Object.assign(run.lease, { ending, expiresAt: turn.now + run.lease.length })
    saveRun(turn, run)
  } else {
    yield* endAttempt(turn, run, ending)
  }
  return { state: run.state }
}

/** Whether a running run counts against a limit, holds a conversation, or holds back its heartbeat's next run. */
function excludesOthers({ gate, conversationId, origin }: StoredRun): boolean {
  return (
    gate !== undefined || conversationId !== undefined || (origin !== undefined && overlapOf(origin.plan) !== 'allow')
  )
}

/** Completes a running run, fails it for good, or requeues it for another attempt. */
export function* endAttempt(turn: Turn, run: StoredRun, ending: AttemptEnding): Operation {
  const { outcome, permanent, error = { message: 'The run failed.' } } = ending
  run.deadline = undefined
  if (outcome === 'handed-back') return yield* requeue(turn, run, run.dueAt, { reason: 'handed-back' })
  if (outcome === 'completed') return yield* endRun(turn, run, 'completed')
  const policy = (yield* turn.records.read('jobs', run.job))?.retry
  const delay = permanent ? undefined : retryDelay(policy, run.attempts, Boolean(run.origin?.plan.recurrence))
  if (delay === undefined) return yield* endRun(turn, run, 'failed', error)
  const duration = Math.max(0, turn.now - (run.startedAt ?? turn.now))
  run.lapsed = undefined
  yield* requeue(turn, run, turn.now + delay, { reason: 'error', error, duration })
}
