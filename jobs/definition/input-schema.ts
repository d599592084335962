import type { StandardJSONSchemaV1, StandardSchemaV1 } from '@standard-schema/spec'
import { z } from 'zod'
import { HeartError, quote } from '../../events/contract/errors.ts'
import { json } from '../../events/contract/values.ts'
import { AsynchronousSchema, synchronously } from './synchronous.ts'

/** A schema of any library. One from before zod 3.24 has only `safeParse`. */
interface GivenSchema {
  '~standard'?: StandardSchemaV1.Props & Partial<StandardJSONSchemaV1.Props>
  safeParse?(
    value: unknown,
  ): { success: true; data: unknown } | { success: false; error: StandardSchemaV1.FailureResult }
}

type Outcome = StandardSchemaV1.Result<unknown>

export const givenSchema = z.custom<GivenSchema>((value) => {
  const schema = value as GivenSchema | undefined
  return typeof (schema?.['~standard']?.validate ?? schema?.safeParse) === 'function'
}, 'must be a Standard Schema, such as one of zod, valibot or arktype')

/** A job's `input` or `output`, in the forms that Heart works with. */
export interface InputSchema {
  /** Parses as the given schema does. It is a zod schema because every version of this package can apply one. */
  parser: z.ZodType
  /** What the `heart schedule` command checks input with, if the library can make it and it is small enough to send. */
  jsonSchema: unknown
}

/** Throws if the schema is asynchronous. One that only some inputs make wait is found out by `parser`, at such an input. */
export function inputSchemaOf(job: string, given: GivenSchema, field: 'input' | 'output' = 'input'): InputSchema {
  const parser = z.transform((value, { issues }) => {
    const result = synchronously(() => parse(given, value))
    if (!result.issues) return result.value
    const causes = result.issues.length ? result.issues : [{ message: 'The schema gave no reason' }]
    for (const cause of causes) issues.push({ ...zodIssueOf(cause), input: value } as z.core.$ZodRawIssue)
    return z.NEVER
  })
  try {
    // JSON Schema has no way to say that the whole input is optional, so `x-optional` says it.
    const optional = parser.safeParse(undefined).success || undefined
    const schema = jsonSchemaOf(given)
    return {
      parser,
      jsonSchema: schema && json.parse(JSON.parse(JSON.stringify({ ...schema, 'x-optional': optional }))),
    }
  } catch (error) {
    if (!(error instanceof AsynchronousSchema)) return { parser, jsonSchema: undefined }
    const message = `Job ${quote(job)} has an asynchronous \`${field}\` schema. Give a synchronous one, and do what has to wait in \`run\`.`
    throw new HeartError('VALIDATION_FAILED', message)
  }
}

function parse(schema: GivenSchema, value: unknown): Outcome | Promise<Outcome> {
  const standard = schema['~standard']
  // When a check throws, zod's standard `validate` runs it again asynchronously. `safeParse` gives the error itself.
  if (!standard || (standard.vendor === 'zod' && schema.safeParse)) {
    const result = schema.safeParse?.(value)
    return result?.success ? { value: result.data } : { issues: result?.error.issues ?? [] }
  }
  const outcome = standard.validate(value)
  // arktype does not wait for an async step, and gives that step's promise as the value.
  return 'value' in outcome && outcome.value instanceof Promise ? outcome.value : outcome
}

/** When no branch of a union matches, zod 4 lists each branch's issues in `errors`, and zod 3 in `unionErrors`. */
interface Issue extends StandardSchemaV1.Issue {
  code?: unknown
  errors?: Issue[][]
  unionErrors?: { issues: Issue[] }[]
}

/** Another library's issue as zod 4 would put it. A union's branches have paths that start at the union. */
function zodIssueOf(issue: Issue, unionDepth = 0): z.core.$ZodIssue {
  const { message } = issue
  const keys = Array.from(issue.path ?? [], (segment) => (typeof segment === 'object' ? segment.key : segment))
  const path = keys.slice(unionDepth)
  if (issue.code !== 'invalid_union') return { code: 'custom', message, path }
  const errors =
    issue.unionErrors?.map(({ issues }) => issues.map((inner) => zodIssueOf(inner, keys.length))) ??
    issue.errors?.map((issues) => issues.map((inner) => zodIssueOf(inner)))
  return { code: 'invalid_union', message, path, errors: errors ?? [] }
}

function jsonSchemaOf(schema: GivenSchema): object | undefined {
  // Every copy of zod 4 has `_zod`, and can be converted by this one. Only later ones bring a converter of their own.
  if ('_zod' in schema) return z.toJSONSchema(schema as z.ZodType, { io: 'input', unrepresentable: 'any' })
  return schema['~standard']?.jsonSchema?.input({ target: 'draft-2020-12' })
}
