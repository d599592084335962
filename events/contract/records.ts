import { z } from 'zod'
import { errorCode } from './errors.ts'
import { type Plan, retryPolicy } from './plan.ts'
import { date } from './time.ts'
import type { Scope } from './values.ts'

/** A record as JSON carries it: the same fields, with instants as text. */
export type Wire<Schema extends z.ZodType> = z.input<Schema>

export const heartbeatState = z.enum(['active', 'paused', 'ended'])
export const runState = z.enum(['pending', 'running', 'completed', 'failed', 'cancelled'])

const ownership = { userId: z.string(), scope: z.custom<Scope>(), workflowId: z.string() }

/** Not checked again by its reader, so that one odd record never makes a whole page unreadable. */
function asPublished<Field extends keyof Plan>(): z.ZodOptional<z.ZodType<Plan[Field], Plan[Field]>> {
  return (z.unknown() as z.ZodType<Plan[Field], Plan[Field]>).optional()
}

export const heartbeat = z.object({
  id: z.string(),
  job: z.string(),
  input: z.unknown().optional(),
  runAt: date.optional(),
  after: asPublished<'after'>(),
  conversationId: z.string().optional(),
  recurrence: asPublished<'recurrence'>(),
  missed: asPublished<'missed'>(),
  overlap: asPublished<'overlap'>(),
  maxLateness: asPublished<'maxLateness'>(),
  spread: asPublished<'spread'>(),
  maxFires: asPublished<'maxFires'>(),
  pauseAfterFailures: asPublished<'pauseAfterFailures'>(),
  until: date.optional(),
  budget: asPublished<'budget'>(),
  /** When it fires next, `spread` included. An ended heartbeat has none. */
  nextRunAt: date.optional(),
  ...ownership,
  state: heartbeatState,
})
/** A stored request to submit a job, once or on a recurrence. */
export type Heartbeat = z.output<typeof heartbeat>

export const runError = z.object({ message: z.string(), code: errorCode.optional(), stack: z.string().optional() })
export type RunError = z.output<typeof runError>

export const run = z.object({
  id: z.string(),
  job: z.string(),
  input: z.unknown().optional(),
  ...ownership,
  conversationId: z.string().optional(),
  heartbeatId: z.string().optional(),
  /** The occurrence that it stands for, or the time that its enqueue named. */
  scheduledFor: date,
  /** When its latest attempt was, or is, due. */
  dueAt: date,
  startedAt: date.optional(),
  endedAt: date.optional(),
  attempts: z.number(),
  /** The last error, or why it was cancelled. */
  error: runError.optional(),
  state: runState,
})
/** One submission of a job. */
export type Run = z.output<typeof run>

/** What is left of a workflow's budget. */
export const budgetLeft = z.object({ runs: z.number().optional(), cost: z.number().optional() })

/** A run as it is handed to a worker. */
export const leasedRun = z.object({
  id: z.string(),
  job: z.string(),
  input: z.unknown().optional(),
  ...ownership,
  conversationId: z.string().optional(),
  heartbeatId: z.string().optional(),
  scheduledFor: date,
  attempt: z.number(),
  budget: budgetLeft.optional(),
  /** It has lost a lease before: the worker confirms this one before it starts, and `alone` starts it by itself. */
  caution: z.enum(['confirm', 'alone']).optional(),
})
export type LeasedRun = z.output<typeof leasedRun>

export const workflow = z.object({
  id: z.string(),
  userId: z.string(),
  budget: budgetLeft.optional(),
  /** `runs` is counted only under a budget. */
  spent: z.object({ runs: z.number(), cost: z.number() }),
})

/** What the door and the leases need to know of a job. */
export const jobTraits = z.object({
  orchestrator: z.boolean().optional(),
  conversational: z.boolean().optional(),
  retry: retryPolicy.optional(),
  concurrency: z.int().positive().optional(),
})
