import type { Answer, Checked } from '../../events/contract/protocol.ts'
import { requireLeased } from '../access/authority.ts'
import { saveRun } from '../state/run-state.ts'
import type { Operation } from '../transaction/operation.ts'
import type { Turn } from '../transaction/turn.ts'

/** Publishes a run's progress to live observers, and keeps the latest with the run. */
export function* progress(turn: Turn, request: Checked<'work.progress'>): Operation<Answer<'work.progress'>> {
  const { data } = request
  const run = yield* requireLeased(turn, request.run)
  turn.reportJobEvent(run, { type: 'JobProgress', data })
  if (data !== undefined)
    saveRun(turn, Object.assign(run, { lastProgress: data, progressReports: (run.progressReports ?? 0) + 1 }))
  return {}
}
