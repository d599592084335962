import { bytesOf } from '../../events/contract/oversized.ts'
import type { Answer, Checked } from '../../events/contract/protocol.ts'
import { holdsLease } from '../access/authority.ts'
import { lockRun } from '../state/cleared-records.ts'
import { appendEntry } from '../state/journal.ts'
import { unsuspend } from '../state/waits.ts'
import type { Operation } from '../transaction/operation.ts'
import type { Turn } from '../transaction/turn.ts'
import { requireRoom } from './save.ts'

/**
 * Makes a run due again whose handler was dropped, and went on after all. The request may overtake the settle, which
 * then finds the journal longer than it was. If the run has executed since, nothing is left to do.
 */
export function* wake(turn: Turn, request: Checked<'work.wake'>): Operation<Answer<'work.wake'>> {
  const { run: credentials, place, delay } = request
  const run = yield* lockRun(turn, credentials.id)
  if (!run || run.cancelled || !(run.suspended === credentials.lease || holdsLease(run, credentials))) return {}
  const entry = { type: 'wentOn', place, delay } as const
  requireRoom(run, 0, bytesOf(entry))
  unsuspend(run, turn.now)
  appendEntry(turn, run, entry)
  return {}
}
