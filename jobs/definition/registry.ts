import { HeartError, quote } from '../../events/contract/errors.ts'
import { sharedByCopies } from '../../events/runtime/package-copies.ts'
import type { AnyJob } from './job.ts'
import { throwOrReject } from './transactions.ts'

type Options = { tx?: unknown } | undefined

/** What `job.enqueue()` needs of a running dispatcher. */
export interface Submitter {
  enqueue(job: AnyJob, input: unknown, options: Options): unknown
  /** Whether the calling code is inside a run that this dispatcher executes. */
  isExecutingCaller(): boolean
}

/** The running dispatchers that list each job. */
const submitters = sharedByCopies('submitters', () => new WeakMap<AnyJob, Set<Submitter>>())

/** Lets `job.enqueue()` find a dispatcher for these jobs. Returns a function that undoes the registration. */
export function register(jobs: AnyJob[], submitter: Submitter): () => void {
  for (const job of jobs) submitters.set(job, (submitters.get(job) ?? new Set()).add(submitter))
  return () => {
    for (const job of jobs) submitters.get(job)?.delete(submitter)
  }
}

/** Implements `job.enqueue()`. If several dispatchers list the job, it uses the one that executes the calling run. */
export function enqueueThroughDispatcher(job: AnyJob, input: unknown, options: Options): unknown {
  const candidates = [...(submitters.get(job) ?? [])]
  const submitter =
    candidates.length === 1 ? candidates[0] : candidates.find((candidate) => candidate.isExecutingCaller())
  if (submitter) return submitter.enqueue(job, input, options)
  return throwOrReject(options?.tx, () => {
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
