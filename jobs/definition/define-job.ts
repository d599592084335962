import { z } from 'zod'
import { HeartError, quote, validate } from '../../events/contract/errors.ts'
import { type Policies, policies, type RetryPolicy, recurrence } from '../../events/contract/plan.ts'
import { jobTraits } from '../../events/contract/records.ts'
import type { JobDeclaration } from '../../events/contract/requests.ts'
import { type Duration, MINUTE, millis, positiveDuration } from '../../events/contract/time.ts'
import { json, name, type Scope } from '../../events/contract/values.ts'
import { seriesOf } from '../../heart/timing/series.ts'
import type { JobContext } from './context.ts'
import { type AnyJob, JOB_RUNTIME, type Job } from './job.ts'
import { enqueueThroughDispatcher } from './registry.ts'

interface Traits<Input, GivenInput> {
  name: string
  /** Whether the job's runs may enqueue jobs and schedule heartbeats. */
  orchestrator?: boolean
  /** Derives scope keys from the input. They are added to the run's scope, and may not change a key that it has. */
  scope?(input: Input): Scope
  /** Whether the job's runs may have a `conversationId`. The runs of one conversation execute one at a time. */
  conversational?: boolean
  retry?: RetryPolicy
  /** How long one attempt may take. 30 minutes by default. */
  timeout?: Duration
  /** The most runs at once, across all workers. */
  concurrency?: number
  /**
   * The handler, which may be async. Its result is ignored.
   * The return type is `void` so that a handler can refer to its own job without making the job's type circular.
   */
  run(context: JobContext<Input, GivenInput>): void
}

export interface JobDefinition<Schema extends z.ZodType = z.ZodUnknown>
  extends Traits<z.output<Schema>, z.input<Schema>> {
  /** The input's schema. It is applied to the input after a round trip through JSON, and `run` gets its output. */
  input?: Schema
  every?: never
  cron?: never
}

/** A job that runs by itself, for the user `'system'`, and takes no input. */
export type RecurringJobDefinition = Traits<undefined, undefined> &
  Policies &
  ({ every: Duration; cron?: never; timeZone?: never } | { cron: string; timeZone?: string; every?: never })

const callable = z.custom<(argument: unknown) => unknown>((value) => typeof value === 'function', 'must be a function')

const definitionSchema = z.strictObject({
  name,
  input: z
    .custom<z.ZodType>(
      (value) => typeof (value as z.ZodType | undefined)?.safeParse === 'function',
      'must be a zod schema',
    )
    .optional(),
  scope: callable.optional(),
  run: callable,
  timeout: positiveDuration.default(30 * MINUTE),
  ...jobTraits.shape,
  every: z.unknown().optional(),
  cron: z.unknown().optional(),
  timeZone: z.unknown().optional(),
  ...policies.shape,
})

/** Defines a job. With `every` or `cron` it is a recurring one. */
export function defineJob<Schema extends z.ZodType = z.ZodUnknown>(
  definition: JobDefinition<Schema>,
): Job<z.input<Schema>>
export function defineJob(definition: RecurringJobDefinition): AnyJob
export function defineJob(definition: object): AnyJob {
  const checked = validate(definitionSchema, definition, 'job definition')
  const { name, input, scope, run, timeout, orchestrator, conversational, retry, concurrency, ...schedule } = checked
  const recurring = recurringOf(name, schedule, input)
  const job: AnyJob = {
    name,
    [JOB_RUNTIME]: {
      declaration: {
        name,
        orchestrator,
        conversational,
        retry,
        concurrency,
        recurring,
        schema: input && jsonSchemaOf(input),
      },
      input,
      scope: scope?.bind(definition),
      timeout: millis(timeout),
      run: run.bind(definition),
    },
  }
  const enqueue = (given?: unknown, options?: object): unknown => enqueueThroughDispatcher(job, given, options)
  return Object.freeze(recurring ? job : Object.assign(job, { enqueue }))
}

type Schedule = Pick<z.output<typeof definitionSchema>, 'every' | 'cron' | 'timeZone' | keyof Policies>

function recurringOf(
  name: string,
  { every, cron, timeZone, ...rules }: Schedule,
  input: unknown,
): JobDeclaration['recurring'] {
  const refuse = (why: string): HeartError => new HeartError('VALIDATION_FAILED', `Job ${quote(name)} ${why}.`)
  if (every === undefined && cron === undefined) {
    const [stray] = Object.entries({ timeZone, ...rules }).find(([, value]) => value !== undefined) ?? []
    if (stray) throw refuse(`has \`${stray}\`, which needs \`every\` or \`cron\``)
    return undefined
  }
  if (every !== undefined && (cron ?? timeZone) !== undefined)
    throw refuse('may have `every`, or `cron` and `timeZone`, but not both')
  if (input) throw refuse('is recurring, and so takes no `input`')
  const checked = validate(recurrence, every === undefined ? { cron, timeZone } : { every }, 'job definition')
  seriesOf(checked)
  return { recurrence: checked, ...rules }
}

/**
 * The input's JSON Schema, with which the `heart schedule` command checks input.
 * Returns `undefined` if zod cannot make a JSON Schema, or if that schema is too large to send.
 */
function jsonSchemaOf(input: z.ZodType): unknown {
  try {
    const schema = z.toJSONSchema(input, { io: 'input', unrepresentable: 'any' })
    // JSON Schema has no way to say that the whole input is optional, so `x-optional` says it.
    const optional = input.safeParse(undefined).success || undefined
    return json.parse(JSON.parse(JSON.stringify({ ...schema, 'x-optional': optional })))
  } catch {
    return undefined
  }
}
