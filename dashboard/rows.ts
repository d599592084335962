import { quote, shorten } from '../events/contract/errors.ts'
import type { HeartEvent, HistoryEntry } from '../events/contract/events.ts'
import type { Heartbeat, Run } from '../events/contract/records.ts'
import { recurrenceInWords, windowInWords } from '../stethoscope/recurrence-in-words.ts'

const MAX_TEXT_LENGTH = 500
const MAX_WAITS = 20

/** A heartbeat as the page lists it: without its input, and with its recurrence in plain English as `words`. */
export type HeartbeatRow = Omit<Heartbeat, 'input'> & { words: string; windowWords: string | undefined }
/** A run as the page lists it: without the fields that can be large, and with only the start of its error message. */
export type RunRow = Omit<Run, 'input' | 'error' | 'result' | 'lastProgress' | 'failedAttempts' | 'headers'> & {
  error: string | undefined
}

/** An event as the page lists it: small, whatever the size of its input or error. */
export interface EventRow {
  type: HeartEvent['type']
  at: Date
  message: string
  userId: string
  heartbeatId: string | undefined
  runId: string | undefined
  /** True for a skip, a refusal, a retry other than by `RetryAfter`, a failure, or a pause that nobody requested. */
  problem: boolean
}

/** An entry in a heartbeat's timeline. For a fire, `run` says what became of the run. */
export interface HistoryRow extends EventRow {
  seq: number
  scheduledFor: Date | undefined
  run: { state: Run['state']; attempts: number | undefined; error: string | undefined } | undefined
}

export function heartbeatRow({ input: _input, ...heartbeat }: Heartbeat): HeartbeatRow {
  return { ...heartbeat, words: recurrenceInWords(heartbeat.recurrence), windowWords: windowInWords(heartbeat) }
}

export function runRow({ input, result, lastProgress, failedAttempts, headers, error, waiting, ...run }: Run): RunRow {
  return { ...run, waiting: waiting?.slice(0, MAX_WAITS), error: error && shorten(error.message, MAX_TEXT_LENGTH) }
}

function isProblem(event: HeartEvent): boolean {
  if (event.type === 'HeartbeatPaused') return event.reason !== 'requested'
  if (event.type === 'JobRetrying') return event.reason !== 'retry-after'
  return 'failure' in event || ['HeartbeatSkipped', 'JobFailed'].includes(event.type)
}

export function eventRow(event: HeartEvent): EventRow {
  return {
    type: event.type,
    at: event.at,
    message: shorten(event.message, MAX_TEXT_LENGTH),
    userId: event.snapshot ? event.snapshot.userId : event.userId,
    heartbeatId: event.snapshot ? undefined : event.heartbeatId,
    runId: 'jobId' in event ? event.jobId : event.snapshot?.jobId,
    problem: isProblem(event),
  }
}

export function historyRow(entry: HistoryEntry): HistoryRow {
  const run = 'run' in entry ? entry.run : undefined
  const row = eventRow(entry)
  // The page already names the heartbeat, so drop the leading `Heartbeat "id" was` from the message.
  const message = entry.message.replace(`Heartbeat ${quote(row.heartbeatId ?? '')} `, '').replace(/^(was|is|has) /, '')
  return {
    ...row,
    message: shorten(message, MAX_TEXT_LENGTH),
    seq: entry.seq,
    scheduledFor: 'scheduledFor' in entry ? entry.scheduledFor : undefined,
    run: run && {
      state: run.state,
      attempts: run.attempts,
      error: run.error && shorten(run.error.message, MAX_TEXT_LENGTH),
    },
  }
}
