import { z } from 'zod'
import { journalEntry } from '../../events/contract/journal.ts'
import { MAX_INPUT_BYTES } from '../../events/contract/limits.ts'
import { plan } from '../../events/contract/plan.ts'
import * as requests from '../../events/contract/requests.ts'
import { headers, json, name, scope } from '../../events/contract/values.ts'
import { calendarDates } from '../../events/contract/window.ts'
import { inbox, message } from '../records/run-history.ts'
import { storedHeartbeat, storedJob, storedRun, storedWorkflow } from '../records/stored.ts'
import { entryId, inboxId, messageId } from '../state/journal.ts'
import { EXPORT_FORMAT } from './export.ts'

const owned = {
  id: name,
  job: name,
  userId: name,
  workflowId: name,
  scope,
  headers: headers.optional(),
  damaged: z.string().max(MAX_INPUT_BYTES).optional(),
}
const noteOf = (kind: string, value: z.ZodType): z.ZodType<{ id: string; value: unknown }> =>
  z.object({
    id: z.string().refine((id) => id.startsWith(`${kind}:`) && name.safeParse(id.slice(kind.length + 1)).success),
    value,
  })
const lineOf = <Kind extends string, Record extends z.ZodType>(
  kind: Kind,
  record: Record,
): z.ZodObject<{ kind: z.ZodLiteral<Kind>; format: z.ZodType; record: Record }> =>
  z.object({
    kind: z.literal(kind),
    format: z.literal(EXPORT_FORMAT, 'is from a newer Heart: upgrade this one'),
    record,
  })

/** An entry of a run's journal, its inbox, or one of its unread messages. */
const runNote = z.object({ runId: name, id: z.string(), value: z.unknown() }).refine(({ runId, id, value }) => {
  const number = Number(id.slice(id.lastIndexOf('/') + 1))
  const schemas = new Map<string, z.ZodType>([
    [entryId(runId, number), journalEntry],
    [inboxId(runId), inbox],
    [messageId(runId, number), message.extend({ name, data: json.optional() })],
  ])
  return schemas.get(id)?.safeParse(value).success
}, "is not an entry of that run's journal, its inbox or one of its messages")

/** A line of an export. The file may have been edited, so its records are held to the same limits as requests. */
export const exportLine = z.discriminatedUnion('kind', [
  lineOf('heartbeat', storedHeartbeat.extend({ ...owned, plan })),
  lineOf(
    'run',
    storedRun.extend({
      ...owned,
      input: json.optional(),
      result: json.optional(),
      lastProgress: json.optional(),
      error: requests.reportedError.optional(),
      heartbeatId: name.optional(),
      conversationId: name.optional(),
      parentId: name.optional(),
      origin: storedRun.shape.origin.unwrap().extend({ plan }).optional(),
    }),
  ),
  lineOf('runNote', runNote),
  lineOf('job', storedJob.extend({ id: name, app: name.optional() })),
  lineOf('workflow', storedWorkflow.extend({ id: name, userId: name, rootId: name.optional() })),
  lineOf(
    'note',
    z.union([
      noteOf('schema', json),
      noteOf('app', z.object({ version: z.number().optional(), recurring: z.array(name) })),
      noteOf('calendar', z.object({ dates: calendarDates })),
      noteOf('budget', z.object({ workflowId: name, userId: name })),
    ]),
  ),
])
export type ExportLine = z.output<typeof exportLine>
