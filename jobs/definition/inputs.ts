import { z } from 'zod'
import { compiled } from '../../events/contract/compiled.ts'
import { HeartError, messageOf, quote, validate } from '../../events/contract/errors.ts'
import { json, type Scope, scope } from '../../events/contract/values.ts'
import type { JobRuntime } from './job.ts'

const inputField = z.object({ input: json.optional() })

/**
 * Parses an input that has been through JSON, and returns it with the scope keys that the job's `scope` derives from
 * it.
 */
export function readInput(job: JobRuntime, stored: unknown): { input: unknown; claim: Scope | undefined } {
  const { name } = job.declaration
  try {
    const input = job.input
      ? validate(job.input, stored, () => `input for job ${quote(name)}, as JSON keeps it`)
      : stored
    return { input, claim: job.scope && validate(scope, job.scope(input), () => `scope from job ${quote(name)}`) }
  } catch (error) {
    if (error instanceof HeartError) throw error
    const message = `Job ${quote(name)} could not check its input: ${messageOf(error)}. Its \`input\` and \`scope\` must be synchronous, and not throw.`
    throw new HeartError('VALIDATION_FAILED', message, { cause: error })
  }
}

/**
 * Returns the scope keys that a job derives from an input. The input is sent through JSON and parsed just as a worker
 * will parse it, so that an input which would fail there is refused now, when it is submitted.
 */
export function claimOf(job: JobRuntime | undefined, input: unknown): Scope | undefined {
  if (!job?.input && !job?.scope) return undefined
  validate(compiled(inputField), { input }, 'request')
  const text = JSON.stringify(input)
  return readInput(job, text === undefined ? undefined : JSON.parse(text)).claim
}

/** The JSON form of a value that `what` names. It throws unless the value survives JSON, within the limits on size. */
export function jsonFormOf(value: unknown, what: () => string): unknown {
  const text = JSON.stringify(validate(json, value, what))
  return text === undefined ? undefined : JSON.parse(text)
}

/** What to keep of a handler's return value: nothing, unless the job has an `output`, which must accept it. */
export function resultOf({ output, declaration }: JobRuntime, returned: unknown): unknown {
  const what = (): string => `result of job ${quote(declaration.name)}`
  return output && jsonFormOf(validate(output, returned, what), what)
}
