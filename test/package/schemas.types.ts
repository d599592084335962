// Only compiled, never run.

import type { StandardSchemaV1 } from '@standard-schema/spec'
import { type } from 'arktype'
import { defineJob, type Job, type JobContext, type JobDefinition } from 'heart-scheduler'
import * as v from 'valibot'
import { z } from 'zod'
import * as mini from 'zod/mini'
import { z as zod3 } from 'zod3'
import { z as zod41 } from 'zod41'

type Same<A, B> = (<T>() => T extends A ? 1 : 2) extends <T>() => T extends B ? 1 : 2 ? true : false
type InputOf<Defined> = Defined extends Job<infer Input> ? Input : never
/** `exactly<T>()(value, true)` compiles only if the value's type is `T`: no wider, no narrower, and not `any`. */
declare function exactly<Expected>(): <Actual>(value: Actual, same: Same<Actual, Expected>) => void
declare function takes<Expected>(): <Defined>(job: Defined, same: Same<InputOf<Defined>, Expected>) => void

// With each library, the job is given text and runs with a number.
const name = 'count'
const withZod3 = defineJob({
  name,
  input: zod3.object({ count: zod3.string().transform(Number) }),
  run: ({ input }) => exactly<number>()(input.count, true),
})
const withZod41 = defineJob({
  name,
  input: zod41.object({ count: zod41.string().transform(Number) }),
  run: ({ input }) => exactly<number>()(input.count, true),
})
const withMini = defineJob({
  name,
  input: mini.object({ count: mini.pipe(mini.string(), mini.transform(Number)) }),
  run: ({ input }) => exactly<number>()(input.count, true),
})
const withValibot = defineJob({
  name,
  input: v.object({ count: v.pipe(v.string(), v.transform(Number)) }),
  scope: (input) => ({ count: input.count.toFixed() }),
  run: ({ input }) => exactly<number>()(input.count, true),
})
const withArktype = defineJob({
  name,
  input: type({ count: 'string.numeric.parse' }),
  run: ({ input }) => exactly<number>()(input.count, true),
})
takes<{ count: string }>()(withZod3, true)
takes<{ count: string }>()(withZod41, true)
takes<{ count: string }>()(withMini, true)
takes<{ count: string }>()(withValibot, true)
takes<{ count: string }>()(withArktype, true)
// @ts-expect-error A wrong input
withValibot.enqueue({ count: 7 })
// @ts-expect-error A missing input
withArktype.enqueue()
defineJob({ name, input: v.optional(v.string()), run() {} }).enqueue()
takes<unknown>()(defineJob({ name, run: ({ input }) => exactly<unknown>()(input, true) }), true)
// @ts-expect-error No schema
defineJob({ name, input: { count: 'string' }, run() {} })

// Explicit type arguments.
const text = z.string()
takes<string>()(defineJob<typeof text>({ name, input: text, run: ({ input }) => input.length }), true)
takes<string>()(defineJob<z.ZodType<string, string>>({ name, input: text, run: ({ input }) => input.length }), true)
takes<unknown>()(defineJob<z.ZodUnknown>({ name, run() {} }), true)

// Helpers that are generic over the schema.
export function zodHelper<Schema extends z.ZodType>(
  input: Schema,
  run: (context: JobContext<z.output<Schema>, z.input<Schema>>) => void,
): Job<z.input<Schema>> {
  return defineJob({ name, input, run })
}

export function explicitZodHelper<Schema extends z.ZodObject>(
  input: Schema,
  handle: (input: z.infer<Schema>) => z.input<Schema>,
): Job<z.input<Schema>> {
  return defineJob<Schema>({
    name,
    input,
    run: ({ input, reschedule }) => reschedule({ after: '1s', input: handle(input) }),
  })
}

export function zodDefinitionHelper<Schema extends z.ZodType>(definition: JobDefinition<Schema>) {
  return defineJob({ ...definition, retry: { attempts: 3 } })
}

export function valueHelper<Input>(input: z.ZodType<Input, Input>, handle: (input: Input) => void): Job<Input> {
  return defineJob({ name, input, run: (context) => handle(context.input) })
}

export function standardHelper<Schema extends StandardSchemaV1>(
  definition: JobDefinition<Schema>,
): Job<StandardSchemaV1.InferInput<Schema>> {
  return defineJob({ ...definition, retry: { attempts: 3 } })
}

takes<string>()(standardHelper({ name, input: v.string(), run: ({ input }) => input.length }), true)
takes<string>()(zodDefinitionHelper({ name, input: text, run: ({ input }) => input.length }), true)
