import { noteId, readNote } from '../transaction/notes.ts'
import type { Operation } from '../transaction/operation.ts'
import type { Turn } from '../transaction/turn.ts'
import type { Search } from '../transaction/unit-of-work.ts'

/** The first time later than `after` at which a heartbeat fires, a run expires, or one of `jobs` can start a run. */
export function* nextDue({ records }: Turn, jobs: string[], after: number): Operation<number> {
  const first = (column: string): Search => ({ order: { column, from: after + 1 }, limit: 1 })
  const waking = [
    ...(yield* records.findRows('heartbeats', first('wakeAt'))),
    ...(yield* records.findRows('runs', first('wakeAt'))),
  ]
  const times = waking.map(({ wakeAt }) => Number(wakeAt))
  const queues = jobs.map((job) => noteId('queue', job))
  yield* records.readAll('notes', queues)
  for (const job of jobs) times.push((yield* readNote(records, 'queue', job))?.readyAt ?? after)
  return Math.min(...times.filter((time) => time > after))
}
