import { HeartError, quote } from '../../events/contract/errors.ts'
import { currentRun } from '../publishing/current-run.ts'
import type { Publisher } from '../publishing/publisher.ts'
import type { AnyJob } from './job.ts'
import { sent } from './transactions.ts'

/** The running dispatchers that list each job. */
const publishers = new WeakMap<AnyJob, Set<Publisher>>()

/** Returns the way to undo it. */
export function register(jobs: AnyJob[], publisher: Publisher): () => void {
  for (const job of jobs) publishers.set(job, (publishers.get(job) ?? new Set()).add(publisher))
  return () => {
    for (const job of jobs) publishers.get(job)?.delete(publisher)
  }
}

export function enqueueThroughDispatcher(job: AnyJob, input: unknown, options: { tx?: unknown } | undefined): unknown {
  const run = currentRun()
  const candidates = [...(publishers.get(job) ?? [])]
  const publisher =
    candidates.length === 1 ? candidates[0] : candidates.find((candidate) => candidate === run?.publisher)
  if (publisher) return publisher.enqueue(run, job, input, options)
  return sent(options?.tx, () => {
    throw candidates.length
      ? new HeartError(
          'VALIDATION_FAILED',
          `Several running dispatchers list job ${quote(job.name)}. Call dispatcher.enqueue on the one that you mean.`,
        )
      : new HeartError(
          'NOT_STARTED',
          `No running dispatcher lists job ${quote(job.name)}. Put it in a dispatcher's \`jobs\`, and start that.`,
        )
  })
}
