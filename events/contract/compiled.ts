import { z } from 'zod'

const compiledSchemas = new WeakMap<z.ZodType, z.ZodType>()

/** A schema that checks about three times as fast. Compiling takes a few ms, so it is done at the first use. */
export function compiled<Schema extends z.ZodType>(schema: Schema): Schema {
  let fast = compiledSchemas.get(schema)
  if (!fast) {
    fast = z.compile(schema)
    compiledSchemas.set(schema, fast)
  }
  return fast as Schema
}
