import type { Answer, Checked } from '../../events/contract/protocol.ts'
import { requireLeased } from '../access/authority.ts'
import type { Operation } from '../transaction/operation.ts'
import type { Turn } from '../transaction/turn.ts'

/** Publishes a run's progress to live observers. Nothing is stored. */
export function* progress(turn: Turn, { run, data }: Checked<'work.progress'>): Operation<Answer<'work.progress'>> {
  turn.reportJobEvent(yield* requireLeased(turn, run), { type: 'JobProgress', data })
  return {}
}
