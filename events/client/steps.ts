import { applyEntry, type StepRecord } from '../contract/journal.ts'
import type { Client } from './client.ts'

/** A step, `sleep`, `receive` or `call` that a run has saved. */
export interface Step {
  name: string
  kind: StepRecord['kind']
  startedAt: Date
  /** Absent for a wait that is not over. */
  endedAt?: Date | undefined
  /** When a sleep ends, or a `receive` times out. */
  until?: Date | undefined
  /** The child of a `call`. */
  runId?: string | undefined
  /** What the handler was given: a step's or a child's result, or a message. A `receive` that timed out has none. */
  result?: unknown
  /** Why a step or a child failed. */
  error?:
    | { message: string; name?: string | undefined; code?: string | number | undefined; stack?: string | undefined }
    | undefined
}

/** A run's steps and waits, in the order in which they began. */
export async function allSteps(
  client: Client,
  lookup: { id: string; readerRunId?: string | undefined },
): Promise<Step[]> {
  const records = new Map<string, StepRecord>()
  for (let from = 0, length = 1; from < length; ) {
    const page = await client.call('admin.journal', { ...lookup, from })
    for (const entry of page.entries) applyEntry(records, entry, from++)
    length = page.length
  }
  return [...records.values()].sort((a, b) => a.startedAt - b.startedAt).map(stepOf)
}

function stepOf({ name, kind, startedAt, endedAt, until, runId, result, error, failedRun }: StepRecord): Step {
  const { permanent: _permanent, ...thrown } = error ?? { message: '' }
  const fields = {
    endedAt: endedAt === undefined ? undefined : new Date(endedAt),
    until: until === undefined ? undefined : new Date(until),
    runId,
    result,
    error: error ? thrown : failedRun?.error,
  }
  const present = Object.entries(fields).filter(([, value]) => value !== undefined)
  return { name, kind, startedAt: new Date(startedAt), ...Object.fromEntries(present) }
}
