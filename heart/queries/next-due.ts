import type { Operation } from '../transaction/operation.ts'
import type { Turn } from '../transaction/turn.ts'
import type { Search } from '../transaction/unit-of-work.ts'

/** The first time later than `after` at which a heartbeat fires, a run expires, or a run of one of `jobs` is ready. */
export function* nextDue({ records }: Turn, jobs: string[], after: number): Operation<number> {
  const first = (column: string): Search => ({ order: { column, from: after + 1 }, limit: 1 })
  const waking = [
    ...(yield* records.findRows('heartbeats', first('wakeAt'))),
    ...(yield* records.findRows('runs', first('wakeAt'))),
  ]
  const ready = jobs.length
    ? yield* records.findRows('runs', { match: { column: 'job', values: jobs }, ...first('readyAt') })
    : []
  return Math.min(...waking.map(({ wakeAt }) => Number(wakeAt)), ...ready.map(({ readyAt }) => Number(readyAt)))
}
