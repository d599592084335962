import { z } from 'zod'

/**
 * Removes each field whose `null` means "absent", as it does in JSON that was written from database rows. An object
 * that holds nothing else, such as `{ runs: null, cost: null }`, is absent too.
 *
 * Only the fields of the given object schemas are removed. So a misspelt field is still refused, and the user's own
 * data, such as an input or a scope's values, stays as it is.
 */
export function withoutNulls(value: unknown, ...schemas: z.core.$ZodType[]): unknown {
  const shapes = schemas.flatMap(shapesOf)
  if (!shapes.length || typeof value !== 'object' || value === null || Array.isArray(value)) return value
  const given = Object.entries(value)
  const kept = given.flatMap(([key, item]): [string, unknown][] => {
    const fields = shapes.flatMap((shape) => (Object.hasOwn(shape, key) && shape[key]) || [])
    const cleaned = withoutNulls(item, ...fields)
    return cleaned === null && fields.length && !fields.some(takesAnyValue) ? [] : [[key, cleaned]]
  })
  return given.length && !kept.length ? null : Object.fromEntries(kept)
}

/** The fields of each kind of object that a schema accepts. */
function shapesOf(schema: z.core.$ZodType): z.core.$ZodShape[] {
  if (schema instanceof z.ZodOptional) return shapesOf(schema.unwrap())
  if (schema instanceof z.ZodUnion) return schema.options.flatMap(shapesOf)
  return schema instanceof z.ZodObject ? [schema.shape] : []
}

function takesAnyValue(schema: z.core.$ZodType): boolean {
  return (schema instanceof z.ZodOptional ? schema.unwrap() : schema) instanceof z.ZodUnknown
}
