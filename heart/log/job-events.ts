import type { Broadcast } from '../../events/bus/bus.ts'
import { eventSubject } from '../../events/contract/events.ts'
import { iso } from '../../events/contract/time.ts'
import { describeJob } from '../records/event-bodies.ts'
import type { JobReport, Turn } from '../transaction/turn.ts'

const EVENTS_PER_MESSAGE = 100
/** More than an event takes besides its scope, error and data. */
const EVENT_BYTES = 1024

/** A turn's job events. Those of one type that follow each other share a message, as a list. */
export function jobMessages({ reports, now, replyRoom }: Turn): Broadcast[] {
  const groups: JobReport[][] = []
  let room = 0
  for (const report of reports) {
    const group = groups.at(-1)
    const size = sizeOf(report)
    const joins = group?.[0]?.fact.type === report.fact.type && group.length < EVENTS_PER_MESSAGE && size <= room
    room = (joins ? room : replyRoom) - size
    if (joins) group.push(report)
    else groups.push([report])
  }
  return groups.map((group) => ({
    subject: eventSubject(group[0]?.fact.type ?? 'JobStarted'),
    body: () => {
      const at = iso(now)
      return JSON.stringify(group.map((report) => eventOf(report, at)))
    },
  }))
}

/** An upper bound that is cheap to find, since most job events are never written. */
function sizeOf({ fact, run }: JobReport): number {
  let characters = EVENT_BYTES + run.job.length * 2 + run.userId.length + run.id.length
  for (const key in run.scope) characters += key.length + String(run.scope[key]).length
  if ('error' in fact || 'data' in fact) characters += 2 * JSON.stringify(fact).length
  return characters * 6
}

function eventOf({ fact, run, attempt }: JobReport, at: string): object {
  const { id: jobId, job: jobType, workflowId, userId, scope } = run
  const snapshot = { jobId, jobType, workflowId, userId, scope, attempt }
  return Object.assign({ type: fact.type, at, message: describeJob(fact, jobType, attempt), snapshot }, fact)
}
