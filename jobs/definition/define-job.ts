import type { StandardSchemaV1 } from '@standard-schema/spec'
import { z } from 'zod'
import { HeartError, quote, validate } from '../../events/contract/errors.ts'
import {
  type PerKey,
  type Policies,
  policies,
  type Rate,
  type RetryPolicy,
  recurrence,
} from '../../events/contract/plan.ts'
import { jobTraits } from '../../events/contract/records.ts'
import { onFailureRecurs } from '../../events/contract/refusals.ts'
import type { JobDeclaration } from '../../events/contract/requests.ts'
import type { GivenRule } from '../../events/contract/rule.ts'
import { type Duration, MINUTE, millis, positiveDuration } from '../../events/contract/time.ts'
import { name, type Scope } from '../../events/contract/values.ts'
import { openingHoursOf } from '../../heart/timing/opening-hours.ts'
import { seriesOf } from '../../heart/timing/series.ts'
import type { JobContext } from './context.ts'
import { givenSchema, inputSchemaOf } from './input-schema.ts'
import { type AnyJob, isJob, JOB_RUNTIME, type Job } from './job.ts'
import { enqueueThroughDispatcher } from './registry.ts'
import type { JsonForm } from './results.ts'

interface Traits<Input, GivenInput> {
  name: string
  /** Whether the job's runs may enqueue jobs and schedule heartbeats. */
  orchestrator?: boolean
  /** Derives scope keys from the input. They are added to the run's scope, and may not change a key that it has. */
  scope?(input: Input): Scope
  /** Whether the job's runs may have a `conversationId`. The runs of one conversation execute one at a time. */
  conversational?: boolean
  retry?: RetryPolicy
  /** How long one execution of the handler may take. Waits do not count. 30 minutes by default. */
  timeout?: Duration
  /** The most runs at once, across all workers. */
  concurrency?: number
  /** A whole number from -100 to 100. A free slot goes to the job of highest priority that can start a run. 0 by default. */
  priority?: number
  /** How often runs may start, across all workers. Retries count. */
  rate?: Rate
  /** What tells tenants apart, and the limits of each. Without it, users share the job fairly, with no limit. */
  per?: PerKey
  /**
   * The job, or the name of the job, to enqueue whenever a run fails for good. Its input is an `OnFailureInput`, and it
   * has the failed run's user, scope and workflow. It must be in the same dispatcher's `jobs`, or declared earlier.
   */
  onFailure?: (AnyJob & { enqueue: unknown }) | string
  /**
   * The handler, which may be async. Its result is ignored, unless the job has an `output`.
   * The return type is `void` so that a handler can refer to its own job without making the job's type circular.
   */
  run(context: JobContext<Input, GivenInput>): void
}

/** What `defineJob` takes for a job that is not recurring. The types of its input follow from `Schema`. */
export interface JobDefinition<
  Schema extends StandardSchemaV1 = StandardSchemaV1,
  Input = StandardSchemaV1.InferOutput<Schema>,
  GivenInput = StandardSchemaV1.InferInput<Schema>,
> extends Traits<Input, GivenInput> {
  /**
   * Any synchronous Standard Schema, such as one of zod, valibot or arktype.
   * It is applied to the input after a round trip through JSON, and `run` gets its output.
   */
  input?: Schema
  every?: never
  cron?: never
  rrule?: never
}

/** What a definition has in addition if its runs keep their results. */
interface WithOutput<Output extends StandardSchemaV1, Context> {
  /** Any synchronous Standard Schema. It is applied to what `run` returns, and the JSON form of its output is kept. */
  output: Output
  run(context: Context): StandardSchemaV1.InferInput<Output> | PromiseLike<StandardSchemaV1.InferInput<Output>>
}

/** A job that runs by itself, for the user `'system'`, and takes no input. */
export type RecurringJobDefinition = Traits<undefined, undefined> &
  Policies &
  (
    | { every: Duration; cron?: never; rrule?: never; timeZone?: never }
    | { cron: string; timeZone?: string; every?: never; rrule?: never }
    | (GivenRule & { every?: never; cron?: never })
  )

const callable = z.custom<(argument: unknown) => unknown>((value) => typeof value === 'function', 'must be a function')

const definitionSchema = z.strictObject({
  name,
  input: givenSchema.optional(),
  output: givenSchema.optional(),
  scope: callable.optional(),
  run: callable,
  timeout: positiveDuration.default(30 * MINUTE),
  ...jobTraits.shape,
  onFailure: z
    .custom<AnyJob | string>(
      (value) => isJob(value) || typeof value === 'string',
      'must be a name, or what defineJob returned',
    )
    .transform((job) => (isJob(job) ? job.name : job))
    .pipe(name)
    .optional(),
  every: z.unknown().optional(),
  cron: z.unknown().optional(),
  rrule: z.unknown().optional(),
  start: z.unknown().optional(),
  timeZone: z.unknown().optional(),
  ...policies.shape,
})

/** Defines a job whose runs keep their results, for `call` and `waitForRun`. */
export function defineJob<Output extends StandardSchemaV1, Schema extends StandardSchemaV1 = StandardSchemaV1>(
  definition: Omit<JobDefinition<Schema>, 'run'> &
    WithOutput<Output, JobContext<StandardSchemaV1.InferOutput<Schema>, StandardSchemaV1.InferInput<Schema>>>,
): Job<StandardSchemaV1.InferInput<Schema>, JsonForm<StandardSchemaV1.InferOutput<Output>>>
// In a function that is generic over a zod 4 schema, the compiler cannot tell that `z.input<Schema>` is the standard's
// input type. So zod 4 has a signature of its own, which matches any copy of it by structure.
/** Defines a job whose `input` is a schema of zod 4, or that has none. */
export function defineJob<Schema extends StandardSchemaV1 & { _zod: object } = z.ZodUnknown>(
  definition: JobDefinition<Schema, z.output<Schema>, z.input<Schema>>,
): Job<z.input<Schema>>
/** Defines a job whose `input` is any other Standard Schema. */
export function defineJob<Schema extends StandardSchemaV1 = StandardSchemaV1>(
  definition: JobDefinition<Schema>,
): Job<StandardSchemaV1.InferInput<Schema>>
/** Defines a recurring job, with `every`, `cron` or `rrule`. */
export function defineJob(definition: RecurringJobDefinition & { output?: StandardSchemaV1 }): AnyJob
export function defineJob(definition: { onFailure?: unknown }): AnyJob {
  const checked = validate(definitionSchema, definition, 'job definition')
  const { name, input, output, scope, run, timeout, every, cron, rrule, start, timeZone } = checked
  const recurring = recurringOf(name, { every, cron, rrule, start, timeZone, ...policies.parse(checked) }, input)
  const { onFailure } = definition
  if (isJob(onFailure) && onFailure[JOB_RUNTIME].declaration.recurring) throw onFailureRecurs(name, onFailure.name)
  const { parser, jsonSchema } = input ? inputSchemaOf(name, input) : {}
  const job: AnyJob = {
    name,
    [JOB_RUNTIME]: {
      declaration: { name, ...jobTraits.parse(checked), recurring, schema: jsonSchema },
      input: parser,
      output: output && inputSchemaOf(name, output, 'output').parser,
      scope: scope?.bind(definition),
      timeout: millis(timeout),
      run: run.bind(definition),
    },
  }
  const enqueue = (given?: unknown, options?: object): unknown => enqueueThroughDispatcher(job, given, options)
  return Object.freeze(recurring ? job : Object.assign(job, { enqueue }))
}

type Schedule = Pick<
  z.output<typeof definitionSchema>,
  'every' | 'cron' | 'rrule' | 'start' | 'timeZone' | keyof Policies
>

function recurringOf(
  name: string,
  { every, cron, rrule, start, timeZone, ...rules }: Schedule,
  input: unknown,
): JobDeclaration['recurring'] {
  const refuse = (why: string): HeartError => new HeartError('VALIDATION_FAILED', `Job ${quote(name)} ${why}.`)
  if (start !== undefined && rrule === undefined) throw refuse('has `start`, which needs `rrule`')
  if (rrule !== undefined && (every ?? cron) !== undefined)
    throw refuse('may have only one of `every`, `cron` and `rrule`')
  if ((every ?? cron ?? rrule) === undefined) {
    const [stray] = Object.entries({ timeZone, ...rules }).find(([, value]) => value !== undefined) ?? []
    if (stray) throw refuse(`has \`${stray}\`, which needs \`every\` or \`cron\` or \`rrule\``)
    return undefined
  }
  if (every !== undefined && (cron ?? timeZone) !== undefined)
    throw refuse('may have `every`, or `cron` and `timeZone`, but not both')
  if (input) throw refuse('is recurring, and so takes no `input`')
  const given = every !== undefined ? { every } : rrule === undefined ? { cron, timeZone } : { rrule, start, timeZone }
  const plan = { recurrence: validate(recurrence, given, 'job definition'), ...rules }
  seriesOf(plan.recurrence)
  openingHoursOf(plan)
  return plan
}
