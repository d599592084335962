import { type Operation, together } from '../transaction/operation.ts'
import type { JobQueue } from './job-queue.ts'
import type { KeyQueue } from './key-queue.ts'
import type { Queues } from './queues.ts'
import { share } from './share.ts'

/** One slot, and the key that gets it. */
export interface Pick {
  job: JobQueue
  key: KeyQueue
  /** The key's first due runs. All the picks of a key share this list. */
  candidates: ReturnType<KeyQueue['dueRuns']>
}

/**
 * Shares free slots between jobs, and then each job's slots between its keys.
 * There are fewer picks than slots if a job or a key turns out to have fewer due runs than it was given slots.
 */
export function* pick(queues: Queues, jobs: JobQueue[], slots: number): Operation<Pick[]> {
  const jobOrder = share(slots, jobs)
  const slotsOfJob = [...tally(jobOrder)]
  yield* together(...slotsOfJob.map(([job, count]) => job.ready.load(count)))
  yield* queues.openKeys(
    slotsOfJob.flatMap(([job, count]) => job.firstReadyKeys(count).map((key): [JobQueue, string] => [job, key])),
  )
  const keyOrders = new Map(slotsOfJob.map(([job, count]) => [job, share(count, job.contendersFor(count)).reverse()]))

  const wanted = [...tally([...keyOrders.values()].flat())].map(
    ([key, count]) => [key, key.candidatesFor(count)] as const,
  )
  yield* together(...wanted.map(([key, count]) => key.runs.load(count)))
  const candidates = new Map(wanted.map(([key, count]) => [key, key.dueRuns(count)]))
  return jobOrder.flatMap((job) => {
    const key = keyOrders.get(job)?.pop()
    return key ? { job, key, candidates: candidates.get(key) ?? [] } : []
  })
}

function tally<Item>(items: Item[]): Map<Item, number> {
  const counts = new Map<Item, number>()
  for (const item of items) counts.set(item, (counts.get(item) ?? 0) + 1)
  return counts
}
