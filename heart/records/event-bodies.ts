import { quote } from '../../events/contract/errors.ts'
import type { By, heartbeatEvent, jobEvent, operationalEvent } from '../../events/contract/events.ts'
import type { Wire } from '../../events/contract/records.ts'
import type { HeartbeatView } from './views.ts'

type Without<Event, Keys extends string> = Event extends unknown ? Omit<Event, Keys> : never
type Common = 'at' | 'message' | 'snapshot'

/** What is particular to one event. The rest it shares with its entry, or is worked out when it is read. */
export type Fact = Without<
  Wire<typeof heartbeatEvent>,
  Common | 'seq' | 'heartbeatId' | 'userId' | 'heartbeat' | 'current'
>
export type JobFact = Without<Wire<typeof jobEvent | typeof operationalEvent>, Common>

/** One row of the log: the events that one step caused for one heartbeat. */
export interface Entry {
  heartbeatId: string | undefined
  userId: string
  heartbeat?: HeartbeatView
  facts: Fact[]
}

const skipReasons = {
  overlap: 'its previous run was unfinished',
  missed: 'its time had passed',
  late: 'it was later than maxLateness allows',
  superseded: 'it was cancelled or re-timed while this run was unfinished',
}

const pauseReasons = {
  failures: 'after too many failures in a row',
  budget: 'because its budget is spent',
  unreadable: 'because it cannot be read',
}

function askerOf({ userId, runId }: By): string {
  return runId === undefined ? quote(userId) : `a run of ${quote(userId)}`
}

/** An event's `message`. */
export function describe(fact: Fact, { heartbeatId, heartbeat }: Entry): string {
  const it = `Heartbeat ${quote(heartbeatId ?? '')}`
  switch (fact.type) {
    case 'HeartbeatRequested':
      return `${it} was requested by ${askerOf(fact.by)}`
    case 'HeartbeatScheduled':
      return `${it} is scheduled for ${heartbeat?.nextRunAt ?? 'no further time'}`
    case 'HeartbeatRebound':
      return `${it} was replaced, and is scheduled for ${heartbeat?.nextRunAt ?? 'no further time'}`
    case 'CancelHeartbeat':
      return fact.outcome === 'cancelled'
        ? `${it} was cancelled by ${askerOf(fact.by)}`
        : `${it} was not there to cancel`
    case 'HeartbeatFired':
      if (fact.triggeredBy) return `${it} was triggered by ${askerOf(fact.triggeredBy)}`
      return `${it} fired for ${fact.scheduledFor}${fact.missed ? `, and for ${fact.missed} missed before it` : ''}`
    case 'HeartbeatFireFailed':
      return `${it} could not fire for ${fact.scheduledFor}${fact.willRetry ? ', and will try again' : ''}: ${fact.failure.message}`
    case 'HeartbeatSkipped':
      return `${it} skipped ${fact.count > 1 ? `${fact.count} occurrences up to ` : ''}${fact.scheduledFor}: ${skipReasons[fact.reason]}`
    case 'HeartbeatPaused':
      return `${it} was paused ${fact.reason === 'requested' ? `by ${askerOf(fact.by)}` : pauseReasons[fact.reason]}`
    case 'HeartbeatResumed':
      return `${it} was resumed by ${askerOf(fact.by)}`
    case 'HeartbeatEnded':
      return `${it} has ended: it reached its ${fact.reason === 'until' ? 'last time (until)' : 'most fires (maxFires)'}`
    case 'HeartbeatRefused':
      return `A ${fact.request} request by ${askerOf(fact.by)} was refused: ${fact.failure.message}`
  }
}

export function describeJob(fact: JobFact, job: string, attempt: number): string {
  const it = `Job ${quote(job)}`
  switch (fact.type) {
    case 'JobStarted':
      return `${it} started attempt ${attempt}`
    case 'JobCompleted':
      return `${it} completed`
    case 'JobRetrying':
      return `${it} will run again at ${fact.retryAt}: ${fact.error?.message ?? fact.reason}`
    case 'JobFailed':
      return `${it} failed: ${fact.error.message}`
    case 'JobProgress':
      return `${it} reported progress`
  }
}
