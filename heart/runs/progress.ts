import type { Answer, Checked } from '../../events/contract/protocol.ts'
import { requireLeased } from '../access/authority.ts'
import type { Step } from '../transaction/operation.ts'
import type { Turn } from '../transaction/turn.ts'

export function* progress(turn: Turn, { run, data }: Checked<'work.progress'>): Step<Answer<'work.progress'>> {
  turn.report(yield* requireLeased(turn, run), { type: 'JobProgress', data })
  return {}
}
