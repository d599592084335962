import { z } from 'zod'

const compiledSchemas = new WeakMap<z.ZodType, z.ZodType>()

/**
 * Returns a compiled copy of a zod schema, about three times as fast.
 * It is made on first use, as that takes a few ms.
 */
export function compiled<Schema extends z.ZodType>(schema: Schema): Schema {
  let fast = compiledSchemas.get(schema)
  if (!fast) {
    fast = z.compile(schema)
    compiledSchemas.set(schema, fast)
  }
  return fast as Schema
}
