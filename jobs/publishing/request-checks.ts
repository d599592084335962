import { HeartError, quote, validate } from '../../events/contract/errors.ts'
import { cannotConverse, onlyRecurs } from '../../events/contract/refusals.ts'
import { narrowScope, type Scope, scope as scopeSchema } from '../../events/contract/values.ts'
import { claimOf } from '../definition/inputs.ts'
import { isJob, JOB_RUNTIME, type JobRuntime } from '../definition/job.ts'
import type { CallingRun } from './current-run.ts'

export function refuseUnknown(given: unknown, known: Set<string>): void {
  if (typeof given !== 'object' || given === null) {
    throw new HeartError('VALIDATION_FAILED', `Expected an object with some of: ${[...known].join(', ')}.`)
  }
  const unknown = Object.keys(given).find((key) => !known.has(key))
  if (unknown !== undefined) {
    throw new HeartError(
      'VALIDATION_FAILED',
      `Unknown option ${quote(unknown)}. The options here are: ${[...known].join(', ')}.`,
    )
  }
}

/**
 * Runs the checks that need the job's definition. Returns the job's name and the request's scope: the calling run's
 * scope, plus the `given` keys, plus the keys that the job derives from the input.
 */
export function checkForJob(
  jobs: Map<string, JobRuntime>,
  caller: CallingRun | undefined,
  job: unknown,
  { input, conversationId }: { input?: unknown; conversationId?: unknown },
  given: unknown,
): { job: string; scope: Scope | undefined } {
  if (typeof job !== 'string' && !isJob(job)) {
    throw new HeartError('VALIDATION_FAILED', 'Invalid request. job: must be a name, or what defineJob returned')
  }
  const name = typeof job === 'string' ? job : job.name
  const known = typeof job === 'string' ? jobs.get(job) : job[JOB_RUNTIME]
  const { recurring, conversational } = known?.declaration ?? { conversational: true }
  const mismatch =
    (recurring && onlyRecurs(name)) || (conversationId !== undefined && !conversational && cannotConverse(name))
  if (mismatch) throw new HeartError(mismatch.code, mismatch.message)
  const asked = given === undefined ? undefined : validate(scopeSchema, given, 'scope')
  const held = caller ? narrowScope(caller.scope, asked) : asked
  const claim = claimOf(known, input)
  return { job: name, scope: held ? narrowScope(held, claim) : claim }
}
