import { z } from 'zod'
import type { Plan } from '../../events/contract/plan.ts'
import { budgetLeft, heartbeatState, jobTraits, runError, runState } from '../../events/contract/records.ts'
import type { Scope } from '../../events/contract/values.ts'

// The records as stores keep them. This is the store format: a field may be added, and never change its meaning.

/** Whole ms, within what a `Date` can hold even when two are added. */
function isTime(value: unknown): value is number {
  return Number.isInteger(value) && Math.abs(value as number) < 4e15
}

const time = z.custom<number>(isTime, 'must be a time in whole ms')
const isObject = (value: unknown): boolean => typeof value === 'object' && value !== null
const flag = z.boolean().optional()

const owned = z.object({
  id: z.string(),
  position: z.number().optional(),
  job: z.string(),
  userId: z.string(),
  workflowId: z.string(),
  scope: z.custom<Scope>(isObject),
  wakeAt: time.optional(),
  keptSince: time.optional(),
  /** The text of a record that could not be read, kept for an operator. */
  damaged: z.string().optional(),
})

/** What a heartbeat hands to its runs, so that a one-shot can be published again after it is gone. */
const origin = z.object({
  plan: z.custom<Plan>(isObject),
  /** `runAt` as it was last published. `reschedule` leaves it alone, so that startup code still matches it. */
  anchor: time.optional(),
  fires: z.number().optional(),
  failures: z.number().optional(),
  /** The app whose recurring job it is. */
  declaredBy: z.string().optional(),
})

export const storedHeartbeat = owned.extend({
  ...origin.shape,
  state: heartbeatState,
  /** The first occurrence that is not yet accounted for. */
  nextFor: time,
  /** Its share of `spread`. */
  offset: time.optional(),
  /** It is left alone until then: `admit` is being asked, or is to be asked again. */
  heldUntil: time.optional(),
  /** How often `admit` failed to answer for this one-shot. */
  silences: z.number().optional(),
  pausedAt: time.optional(),
  /** It is due, and waits for its previous run to end. */
  waiting: flag,
})
export type StoredHeartbeat = z.output<typeof storedHeartbeat>

/** What happens to a run. It is stored apart, so that a lease or an ending does not write the run's input again. */
export const runProgress = z.object({
  dueAt: time,
  startedAt: time.optional(),
  endedAt: time.optional(),
  /** The last moment at which a worker may first take it. */
  deadline: time.optional(),
  attempts: z.int(),
  error: runError.optional(),
  /** `unconfirmed` until the worker says that it starts the run, which is asked of a run that has lost a lease. */
  lease: z
    .object({
      token: z.string(),
      worker: z.string(),
      poll: z.number(),
      length: time,
      expiresAt: time,
      unconfirmed: flag,
    })
    .optional(),
  losses: z.number().optional(),
  /** Someone else cancelled or re-timed its heartbeat, so its own requests for that id are dropped. */
  superseded: flag,
  /** Its workflow was cancelled or its user removed, so all that it asks for is dropped. */
  dismissed: flag,
  /** Its heartbeat was paused, so what it publishes under that id is. */
  paused: flag,
  /** Its heartbeat waits for it to end. */
  awaited: flag,
  /** The door refused it, so no budget has counted it yet. */
  refused: flag,
  damaged: owned.shape.damaged,
})

/** What a run is. It is written once, with the run. */
const runData = z.object({
  scope: owned.shape.scope,
  input: z.unknown().optional(),
  conversationId: z.string().optional(),
  origin: origin.optional(),
  parentId: z.string().optional(),
  createdAt: time,
  scheduledFor: time,
})

export const storedRun = owned.extend({
  ...runData.shape,
  ...runProgress.shape,
  heartbeatId: z.string().optional(),
  state: runState,
  readyAt: time.optional(),
  openFor: z.string().optional(),
  gate: z.string().optional(),
})
type RunData = z.output<typeof runData>
export type StoredRun = Omit<z.output<typeof storedRun>, keyof RunData> & Readonly<RunData>

/** `app` is absent until a worker has declared the job. */
export const storedJob = jobTraits.extend({ id: z.string(), app: z.string().optional(), recurring: flag })
export type StoredJob = z.output<typeof storedJob>

const storedWorker = z.object({
  id: z.string(),
  app: z.string(),
  host: z.string().optional(),
  jobs: z.array(z.string()),
  concurrency: z.number(),
  lease: z.number(),
  seenAt: time,
  expiresAt: time,
})
export type StoredWorker = z.output<typeof storedWorker>

export const storedWorkflow = z.object({
  id: z.string(),
  position: z.number().optional(),
  userId: z.string(),
  budget: budgetLeft.optional(),
  spent: z.object({ runs: z.number(), cost: z.number() }),
  /** The heartbeat id whose next publish continues this workflow. While it has one, it is kept. */
  rootId: z.string().optional(),
  keptSince: time.optional(),
})
export type StoredWorkflow = z.output<typeof storedWorkflow>

export const stored = {
  heartbeats: storedHeartbeat,
  runs: storedRun,
  jobs: storedJob,
  workers: storedWorker,
  workflows: storedWorkflow,
  receipts: z.object({ id: z.string(), sequence: z.number(), expiresAt: time, reply: z.string() }),
  notes: z.object({ id: z.string(), expiresAt: time.optional(), value: z.unknown() }),
}

export type RecordTable = keyof typeof stored
export type Stored<Table extends RecordTable> = z.output<(typeof stored)[Table]>
