import { SECOND } from '../../events/contract/time.ts'
import { ADMIT_TIMEOUT } from '../access/admit-hook.ts'
import { type AdmitAnswer, AdmitNeeded, checkDoor, type Refusal } from '../access/door.ts'
import type { StoredRun } from '../records/stored.ts'
import { lockRun } from '../state/cleared-records.ts'
import { saveRefusedRun } from '../state/run-endings.ts'
import { saveRun } from '../state/run-state.ts'
import { jitterShare, retryDelay } from '../timing/retry-delay.ts'
import type { Operation } from '../transaction/operation.ts'
import type { Turn } from '../transaction/turn.ts'

// The run of an `onFailure` job is created in the transaction that fails another run, where `admit` cannot be called.
// So it is stored as `unadmitted`, and a later scan passes it through the door. While `admit` is asked, the run is
// postponed (`heldUntil`), so that no other Heart asks too. If this Heart dies meanwhile, the run comes due again.

/** An `unadmitted` run that is waiting for `admit`. */
export interface PendingRun {
  runId: string
  admitNeeded: AdmitNeeded
}

/** Passes due `unadmitted` runs through the door. Returns up to `mostCalls` of them that have to wait for `admit`. */
export function* admitDue(turn: Turn, runs: StoredRun[], mostCalls: number): Operation<PendingRun[]> {
  const pending: PendingRun[] = []
  for (const run of runs) {
    // A run that stayed due would keep the scan from reaching the expired leases behind it.
    if (pending.length >= mostCalls) saveRun(turn, Object.assign(run, { heldUntil: turn.now + SECOND }))
    else pending.push(...(yield* admitOrAsk(turn, run, undefined)))
  }
  return pending
}

/** Applies what `admit` has answered. A run that was cancelled or admitted since is left alone. */
export function* admitAnswered(
  turn: Turn,
  answers: (PendingRun & { admitAnswer: AdmitAnswer })[],
): Operation<PendingRun[]> {
  // Scan again at once: the limit on calls of `admit` may have left due heartbeats unfired.
  turn.wakeBy(turn.now)
  yield* turn.records.lockAll(
    'runs',
    answers.map(({ runId }) => runId),
  )
  const pending: PendingRun[] = []
  for (const { runId, admitAnswer } of answers) {
    const run = yield* lockRun(turn, runId)
    if (run?.state === 'pending' && run.unadmitted) pending.push(...(yield* admitOrAsk(turn, run, admitAnswer)))
  }
  return pending
}

function* admitOrAsk(turn: Turn, run: StoredRun, admitAnswer: AdmitAnswer | undefined): Operation<PendingRun[]> {
  try {
    yield* applyVerdict(turn, run, yield* checkDoor(turn, run, undefined, admitAnswer))
    return []
  } catch (thrown) {
    if (!(thrown instanceof AdmitNeeded)) throw thrown
    saveRun(turn, Object.assign(run, { heldUntil: turn.now + ADMIT_TIMEOUT + SECOND }))
    return [{ runId: run.id, admitNeeded: thrown }]
  }
}

/** As for a one-shot heartbeat, an `admit` that gave no answer is asked again, as often as the job's `retry` allows. */
function* applyVerdict(turn: Turn, run: StoredRun, refusal: Refusal | undefined): Operation {
  const silences = (run.silences ?? 0) + 1
  const policy = (yield* turn.records.read('jobs', run.job))?.retry
  const delay = refusal?.unanswered ? retryDelay(policy, silences, false, jitterShare(run.id, silences)) : undefined
  if (delay !== undefined) return saveRun(turn, Object.assign(run, { silences, heldUntil: turn.now + delay }))
  Object.assign(run, { unadmitted: undefined, heldUntil: undefined, silences: undefined })
  if (refusal) saveRefusedRun(turn, run, refusal)
  else saveRun(turn, run)
}
