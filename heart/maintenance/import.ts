import { z } from 'zod'
import { validate } from '../../events/contract/errors.ts'
import { MAX_INPUT_BYTES } from '../../events/contract/limits.ts'
import { plan } from '../../events/contract/plan.ts'
import type { Answer, Checked } from '../../events/contract/protocol.ts'
import * as requests from '../../events/contract/requests.ts'
import { json, name, scope } from '../../events/contract/values.ts'
import { digest } from '../../events/runtime/ids.ts'
import { outsideActor } from '../access/authority.ts'
import { saveWorkflow } from '../access/budgets.ts'
import { spareMark } from '../access/clearings.ts'
import { schedule } from '../heartbeats/schedule.ts'
import { noteJobSaved } from '../queues/refiling.ts'
import {
  type StoredHeartbeat,
  type StoredRun,
  storedHeartbeat,
  storedJob,
  storedRun,
  storedWorkflow,
} from '../records/stored.ts'
import { heartbeatView } from '../records/views.ts'
import { setPaused } from '../runs/job-control.ts'
import { lockHeartbeat } from '../state/cleared-records.ts'
import { saveHeartbeat } from '../state/heartbeat-state.ts'
import { saveRun } from '../state/run-state.ts'
import { seriesOf } from '../timing/series.ts'
import { lockNote, setNote } from '../transaction/notes.ts'
import type { Operation } from '../transaction/operation.ts'
import { BY_SYSTEM, type Turn } from '../transaction/turn.ts'
import { EXPORT_FORMAT } from './export.ts'
import { withoutNulls } from './nulls.ts'

const owned = {
  id: name,
  job: name,
  userId: name,
  workflowId: name,
  scope,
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

/** A line of an export. The file may have been edited, so its records are held to the same limits as requests. */
const exported = z.discriminatedUnion('kind', [
  lineOf('heartbeat', storedHeartbeat.extend({ ...owned, plan })),
  lineOf(
    'run',
    storedRun.extend({
      ...owned,
      input: json.optional(),
      error: requests.reportedError.optional(),
      heartbeatId: name.optional(),
      conversationId: name.optional(),
      parentId: name.optional(),
      origin: storedRun.shape.origin.unwrap().extend({ plan }).optional(),
    }),
  ),
  lineOf('job', storedJob.extend({ id: name, app: name.optional() })),
  lineOf('workflow', storedWorkflow.extend({ id: name, userId: name, rootId: name.optional() })),
  lineOf(
    'note',
    z.union([
      noteOf('schema', json),
      noteOf('app', z.object({ version: z.number().optional(), recurring: z.array(name) })),
      noteOf('budget', z.object({ workflowId: name, userId: name })),
    ]),
  ),
])

/**
 * Imports one line of a file, and stores a digest of the line. Importing the file again therefore adds nothing, not
 * even the one-shots that have fired and been deleted since.
 */
export function* importLine(turn: Turn, { line }: Checked<'admin.import'>): Operation<Answer<'admin.import'>> {
  const { requestId: _requestId, ...fields } = line
  const checked =
    'kind' in line
      ? validate(exported, withoutNulls(line, exported), 'export line')
      : validate(requests.schedule, withoutNulls(fields, requests.schedule), 'schedule request')
  const key = digest(checked)
  if (yield* lockNote(turn.records, 'imported', key)) return { outcome: 'present' }
  const isNew =
    'kind' in checked
      ? yield* restore(turn, checked)
      : yield* schedule(turn, outsideActor(checked.userId, turn.now), checked)
  yield* setNote(turn.records, 'imported', key, true)
  return { outcome: isNew ? 'imported' : 'present' }
}

/**
 * Stores an exported record, and returns whether it was new.
 * An existing record is never overwritten, except a heartbeat that has the same id but belongs to another workflow.
 * A job that was exported as paused is paused here too, even if a worker has declared it already.
 */
function* restore(turn: Turn, line: z.output<typeof exported>): Operation<boolean> {
  if (line.kind === 'heartbeat') return yield* restoreHeartbeat(turn, line.record)
  const declared = line.kind === 'job' && line.record.paused && (yield* turn.records.lock('jobs', line.record.id))
  if (declared) return yield* setPaused(turn, declared.id, true)
  if (yield* turn.records.lock(`${line.kind}s`, line.record.id)) return false
  if (line.kind === 'run') restoreRun(turn, line.record)
  else if (line.kind === 'workflow') saveWorkflow(turn, line.record)
  else turn.records.put(`${line.kind}s`, line.record)
  if (line.kind === 'job') yield* noteJobSaved(turn, line.record, undefined)
  return true
}

function* restoreHeartbeat(turn: Turn, heartbeat: StoredHeartbeat): Operation<boolean> {
  if (heartbeat.plan.recurrence) seriesOf(heartbeat.plan.recurrence)
  const stored = yield* lockHeartbeat(turn, heartbeat.id)
  if (stored?.workflowId === heartbeat.workflowId) return false
  saveHeartbeat(
    turn,
    Object.assign(heartbeat, { waiting: undefined, activeSince: turn.now, sparedUpTo: spareMark(turn) }),
  )
  turn.logEvents(
    heartbeat,
    { type: 'HeartbeatRequested', by: BY_SYSTEM },
    stored ? { type: 'HeartbeatRebound', displaced: heartbeatView(stored) } : { type: 'HeartbeatScheduled' },
  )
  if (heartbeat.state === 'paused')
    turn.logEvents(heartbeat, { type: 'HeartbeatPaused', by: BY_SYSTEM, reason: 'requested' })
  return true
}

/**
 * Stores an exported run. Its lease is not valid in this store, so a run that was running becomes pending, and the
 * interrupted attempt is not counted.
 */
function restoreRun(turn: Turn, run: StoredRun): void {
  const handedBack = run.state === 'running' && { state: 'pending' as const, attempts: Math.max(0, run.attempts - 1) }
  saveRun(turn, { ...run, ...handedBack, lease: undefined, lapsed: undefined, gate: undefined, filed: undefined })
}
