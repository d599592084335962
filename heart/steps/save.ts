import { MAX_STEPS } from '../../events/contract/limits.ts'
import { bytesOf } from '../../events/contract/oversized.ts'
import type { Answer, Checked } from '../../events/contract/protocol.ts'
import { journalFull, tooManySteps } from '../../events/contract/refusals.ts'
import { requireLeased } from '../access/authority.ts'
import type { StoredRun } from '../records/stored.ts'
import { appendEntry, hasRoomFor, totalsOf } from '../state/journal.ts'
import { endDueWaits } from '../state/waits.ts'
import type { Operation } from '../transaction/operation.ts'
import type { Turn } from '../transaction/turn.ts'

/** Appends a worker's entries to the journal of a run whose lease it holds. */
export function* save(turn: Turn, request: Checked<'work.save'>): Operation<Answer<'work.save'>> {
  const { entries } = request
  const run = yield* requireLeased(turn, request.run)
  if (entries.length) requireRoom(run, entries.filter(({ type }) => type === 'stepEnded').length, bytesOf(entries))
  endDueWaits(turn, run)
  const position = totalsOf(run).length
  for (const entry of entries) appendEntry(turn, run, entry, entry.type === 'stepEnded' ? 1 : 0)
  return { position, length: totalsOf(run).length }
}

/** Throws unless the run may keep this many further steps and bytes. */
export function requireRoom(run: StoredRun, steps: number, bytes: number): void {
  if (totalsOf(run).steps + steps > MAX_STEPS) throw tooManySteps()
  if (!hasRoomFor(run, bytes)) throw journalFull(run.id)
}
