import type { Answer, Checked } from '../../events/contract/protocol.ts'
import { requireLeased } from '../access/authority.ts'
import type { Operation } from '../transaction/operation.ts'
import type { Turn } from '../transaction/turn.ts'

export function* progress(turn: Turn, { run, data }: Checked<'work.progress'>): Operation<Answer<'work.progress'>> {
  turn.reportJobEvent(yield* requireLeased(turn, run), { type: 'JobProgress', data })
  return {}
}
