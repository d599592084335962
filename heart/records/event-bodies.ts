import { roughDuration } from '../../events/contract/duration-in-words.ts'
import { quote } from '../../events/contract/errors.ts'
import type { By, Delay, heartbeatEvent, jobEvent, operationalEvent, SkipReason } from '../../events/contract/events.ts'
import type { Wire, wait } from '../../events/contract/records.ts'
import type { HeartbeatView } from './views.ts'

type Without<Event, Keys extends string> = Event extends unknown ? Omit<Event, Keys> : never
type Common = 'at' | 'message' | 'snapshot'

/** The fields that are specific to one event. The rest come from its `LogEntry`, or are computed when it is read. */
export type EventBody = Without<
  Wire<typeof heartbeatEvent>,
  Common | 'seq' | 'heartbeatId' | 'userId' | 'heartbeat' | 'current'
>
export type JobEventBody = Without<Wire<typeof jobEvent | typeof operationalEvent>, Common>

/** One row of the log: the events that one change caused for one heartbeat. */
export interface LogEntry {
  heartbeatId: string | undefined
  userId: string
  heartbeat?: HeartbeatView
  events: EventBody[]
}

const skipReasons: Record<SkipReason, string> = {
  overlap: 'its previous run was unfinished',
  missed: 'its time had passed',
  late: 'it was later than maxLateness allows',
  window: 'its window was closed',
  superseded: 'it was cancelled or re-timed while this run was unfinished',
}

const previousRuns = {
  untaken: 'no worker had taken it',
  executing: 'it was still executing',
  requeued: 'it was queued for another attempt',
  waiting: 'it was waiting for a time, a message or a child',
}

const pauseReasons = {
  failures: 'after too many failures in a row',
  budget: 'because its budget is spent',
  unreadable: 'because it cannot be read',
}

const cancelReasons = {
  requested: 'by request',
  dismissed: 'with its workflow, or because its user was removed',
  late: 'because no worker took it within maxLateness',
}

function requesterOf({ userId, runId }: By): string {
  return runId === undefined ? quote(userId) : `a run of ${quote(userId)}`
}

/** How late occurrences were and why, as in ` (5 hours late: no Heart ran from … to …)`. Empty if neither is known. */
function delayInWords({
  lateness,
  outage,
  previousRun,
  deferredUntil,
}: Delay & { lateness?: number | undefined }): string {
  const causes = [
    deferredUntil && `it was deferred until its window opened at ${deferredUntil}`,
    outage && `no Heart ran from ${outage.from} to ${outage.to}`,
    previousRun && `it waited for its previous run${previousRun === 'untaken' ? ', which no worker had taken' : ''}`,
  ]
  const parts = [lateness && `${roughDuration(lateness)} late`, causes.filter(Boolean).join(', and ')].filter(Boolean)
  return parts.length ? ` (${parts.join(': ')})` : ''
}

function skipInWords(event: Extract<EventBody, { type: 'HeartbeatSkipped' }>): string {
  const { reason, previousRun } = event
  const detail = reason === 'overlap' && previousRun ? ` (${previousRuns[previousRun]})` : delayInWords(event)
  return `${skipReasons[reason]}${detail}`
}

/** The `message` of a heartbeat event. */
export function describe(event: EventBody, { heartbeatId, heartbeat }: LogEntry): string {
  const it = `Heartbeat ${quote(heartbeatId ?? '')}`
  switch (event.type) {
    case 'HeartbeatRequested':
      return `${it} was requested by ${requesterOf(event.by)}`
    case 'HeartbeatScheduled':
      return `${it} is scheduled for ${heartbeat?.nextRunAt ?? 'no further time'}`
    case 'HeartbeatRebound':
      return `${it} was replaced, and is scheduled for ${heartbeat?.nextRunAt ?? 'no further time'}`
    case 'CancelHeartbeat':
      return event.outcome === 'cancelled'
        ? `${it} was cancelled by ${requesterOf(event.by)}`
        : `${it} was not there to cancel`
    case 'HeartbeatFired':
      if (event.triggeredBy) return `${it} was triggered by ${requesterOf(event.triggeredBy)}`
      return `${it} fired for ${event.scheduledFor}${event.missed ? `, and for ${event.missed} ${event.deferredUntil ? 'more' : 'missed'} before it` : ''}${delayInWords(event)}`
    case 'HeartbeatFireFailed':
      return `${it} could not fire for ${event.scheduledFor}${delayInWords(event)}${event.willRetry ? ', and will try again' : ''}: ${event.failure.message}`
    case 'HeartbeatSkipped':
      return `${it} skipped ${event.count > 1 ? `${event.count} occurrences up to ` : ''}${event.scheduledFor}: ${skipInWords(event)}`
    case 'HeartbeatPaused':
      return `${it} was paused ${event.reason === 'requested' ? `by ${requesterOf(event.by)}` : pauseReasons[event.reason]}`
    case 'HeartbeatResumed':
      return `${it} was resumed by ${requesterOf(event.by)}`
    case 'HeartbeatEnded':
      return `${it} has ended: it reached its ${event.reason === 'until' ? 'last time (until)' : 'most fires (maxFires)'}`
    case 'HeartbeatRefused':
      return `A ${event.request} request by ${requesterOf(event.by)} was refused: ${event.failure.message}`
  }
}

const waitKinds = { sleep: 'the end of sleep', message: 'message', child: 'child' }

function waitInWords({ kind, name, until }: Wire<typeof wait>): string {
  return `${waitKinds[kind]} ${quote(name)}${until ? ` ${kind === 'sleep' ? 'at' : 'until'} ${until}` : ''}`
}

function waitsInWords(waits: Wire<typeof wait>[]): string {
  if (!waits.length) return 'something that has just come'
  return waits.slice(0, 3).map(waitInWords).join(', ') + (waits.length > 3 ? ' and more' : '')
}

export function describeJob(event: JobEventBody, job: string, attempt: number): string {
  const it = `Job ${quote(job)}`
  switch (event.type) {
    case 'JobStarted':
      return `${it} started attempt ${attempt}`
    case 'JobCompleted':
      return `${it} completed`
    case 'JobRetrying':
      if (event.reason === 'retry-after')
        return `${it} asked to run again at ${event.retryAt}${event.hold ? `, and holds its ${event.hold} until then` : ''}`
      return `${it} will run again at ${event.retryAt}: ${event.error?.message ?? event.reason}`
    case 'JobWaiting':
      return `${it} waits for ${waitsInWords(event.waiting)}`
    case 'JobFailed':
      return `${it} failed: ${event.error.message}`
    case 'JobCancelled':
      return `${it} was cancelled ${cancelReasons[event.reason]}`
    case 'JobProgress':
      return `${it} reported progress`
  }
}
