import { z } from 'zod'
import { compiled } from './compiled.ts'

const tolerantSchemas = new WeakMap<z.ZodType, z.ZodType>()

/**
 * The schema with which to read a reply or an event, which may come from a newer Heart. It also accepts types of event,
 * values of an enum and fields that this version does not know, and passes them on unchanged. What this version does
 * know must still be present and of the right type. The result keeps the closed type, so that programs can narrow it.
 */
export function tolerant<Output>(schema: z.ZodType<Output>): z.ZodType<Output> {
  let reader = tolerantSchemas.get(schema)
  if (!reader) {
    // The top level of a reply is its envelope, whose fields, such as `ok`, are not part of the result.
    reader = compiled(schema instanceof z.ZodObject ? z.object(widenFields(schema)) : widen(schema))
    tolerantSchemas.set(schema, reader)
  }
  return reader as z.ZodType<Output>
}

function widen(schema: z.core.$ZodType): z.ZodType {
  if (schema instanceof z.ZodEnum || schema instanceof z.ZodLiteral) return z.string()
  if (schema instanceof z.ZodOptional) return widen(schema.unwrap()).optional()
  if (schema instanceof z.ZodArray) return z.array(widen(schema.element))
  if (schema instanceof z.ZodObject) return z.looseObject(widenFields(schema))
  if (schema instanceof z.ZodDiscriminatedUnion) return widenEvents(schema.options as EventSchema[])
  return schema as z.ZodType
}

function widenFields({ shape }: z.ZodObject): Record<string, z.ZodType> {
  return Object.fromEntries(Object.entries(shape).map(([key, field]) => [key, widen(field)]))
}

type EventSchema = z.ZodObject<{ type: z.ZodLiteral<string> }>

/** An event of a known type is read by its own schema, and any other by the fields that all known types share. */
function widenEvents(known: EventSchema[]): z.ZodType {
  const types = new Set(known.map(({ shape }) => shape.type.value))
  const shapes: Record<string, z.ZodType>[] = known.map(({ shape }) => shape)
  const shared = Object.entries(shapes[0] ?? {}).filter(([key, field]) => shapes.every((shape) => shape[key] === field))
  const widened = known.map((event) => z.looseObject({ ...widenFields(event), type: event.shape.type }))
  return z.union([
    z.discriminatedUnion('type', widened as [(typeof widened)[number]]),
    z.looseObject({
      ...widenFields(z.object(Object.fromEntries(shared)).partial()),
      type: z.string().refine((type) => !types.has(type)),
    }),
  ])
}
