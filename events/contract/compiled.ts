import { z } from 'zod'

const compiledSchemas = new WeakMap<z.ZodType, z.ZodType>()

/**
 * Returns a compiled copy of a zod schema, which parses about three times as fast.
 * Compiling takes a few ms, so each schema is compiled only when it is first used.
 */
export function compiled<Schema extends z.ZodType>(schema: Schema): Schema {
  let fast = compiledSchemas.get(schema)
  if (!fast) {
    fast = z.compile(schema)
    compiledSchemas.set(schema, fast)
  }
  return fast as Schema
}
