import type { Answer, Checked } from '../../events/contract/protocol.ts'
import { requireLeased } from '../access/authority.ts'
import { endRun, requeue } from '../state/run-state.ts'
import { retryDelay } from '../timing/retry-delay.ts'
import type { Operation } from '../transaction/operation.ts'
import type { Turn } from '../transaction/turn.ts'

/** Records how a worker's attempt ended: the run completes, fails for good, or is requeued for another attempt. */
export function* settle(turn: Turn, request: Checked<'work.settle'>): Operation<Answer<'work.settle'>> {
  const run = yield* requireLeased(turn, request.run)
  run.deadline = undefined
  const { outcome, permanent, error = { message: 'The run failed.' } } = request
  if (outcome === 'completed') {
    yield* endRun(turn, run, 'completed')
  } else if (outcome === 'handed-back') {
    yield* requeue(turn, run, run.dueAt, { reason: 'handed-back' })
  } else {
    const policy = (yield* turn.records.read('jobs', run.job))?.retry
    const delay = permanent ? undefined : retryDelay(policy, run.attempts, Boolean(run.origin?.plan.recurrence))
    const duration = Math.max(0, turn.now - (run.startedAt ?? turn.now))
    if (delay === undefined) yield* endRun(turn, run, 'failed', error)
    else yield* requeue(turn, run, turn.now + delay, { reason: 'error', error, duration })
  }
  return { state: run.state }
}
