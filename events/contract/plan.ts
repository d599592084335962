import { z } from 'zod'
import { messageOf } from './errors.ts'
import { MAX_NAME_LENGTH, MIN_INTERVAL, pastLimit } from './limits.ts'
import { cleanRule, type GivenRule } from './rule.ts'
import { type Duration, duration, instant, millis, positiveDuration } from './time.ts'
import { json, name } from './values.ts'
import { window } from './window.ts'

const MAX_RULE_LENGTH = 32_768

const interval = duration.refine(
  (every) => millis(every) >= MIN_INTERVAL,
  pastLimit(`must be at least ${MIN_INTERVAL} ms`),
)
const pattern = z.string().refine((text) => text.length <= 2 * MAX_NAME_LENGTH, pastLimit('is too long for a pattern'))
/** `utc` parses to `UTC`, so that it is the same schedule as one that names no zone. */
const timeZone = name.overwrite((zone) => zone.replace(/^utc$/i, 'UTC')).default('UTC')

export const cronRecurrence = z.strictObject({ cron: pattern, timeZone })
export const ruleRecurrence = z
  .strictObject({
    rrule: z.string().refine((text) => text.length <= MAX_RULE_LENGTH, pastLimit('is too long for a rule')),
    start: name.optional(),
    timeZone: name.optional(),
  })
  .transform((given, context) => {
    try {
      return cleanRule(given)
    } catch (error) {
      context.issues.push({ code: 'custom', path: ['rrule'], message: messageOf(error), input: given })
      return z.NEVER
    }
  })
export const recurrence = z.union([z.strictObject({ every: interval }), cronRecurrence, ruleRecurrence])

/** When a heartbeat repeats. */
export type Recurrence = { every: Duration } | { cron: string; timeZone?: string } | GivenRule

export const Recurrence = {
  /** Repeats at a fixed interval. A late run does not shift the later times. */
  FixedInterval: (every: Duration): { every: Duration } => ({ every }),
  /** Repeats at the times of a five-field cron pattern, in an IANA time zone. */
  Cron: (cron: string, timeZone = 'UTC'): { cron: string; timeZone: string } => ({ cron, timeZone }),
  /**
   * Repeats by an RFC 5545 rule, such as `FREQ=MONTHLY;BYDAY=-1FR`, from the wall time `start` in an IANA time zone.
   * The text may be pasted from a calendar's export, with DTSTART and EXDATE lines.
   */
  Rule(rrule: string, options?: Omit<GivenRule, 'rrule'>): GivenRule {
    const given = { rrule, ...options }
    // As with a cron pattern, one that is invalid is refused where it is used.
    return ruleRecurrence.safeParse(given).data ?? given
  },
}

export const budget = z
  .strictObject({ runs: z.int().nonnegative().optional(), cost: z.number().nonnegative().optional() })
  .refine(({ runs, cost }) => runs !== undefined || cost !== undefined, 'needs `runs`, `cost` or both')

/** Limits a workflow: how many runs it may create, and the total `cost` that those runs may `spend`. */
export type Budget = z.output<typeof budget>

export const policies = z.object({
  /**
   * What a recurrence does with occurrences that passed without firing, as during an outage: fire `'once'` for them all
   * (the default), fire `'all'` of them, or `'skip'` them.
   */
  missed: z.enum(['once', 'all', 'skip']).optional(),
  /**
   * What an occurrence does if the heartbeat's previous run is unfinished.
   * A recurrence's default is `'skip'`, or `'wait'` if it has `missed: 'all'`.
   */
  overlap: z.enum(['skip', 'wait', 'allow']).optional(),
  /** An occurrence is dropped if its run has not started this long after its due time. */
  maxLateness: positiveDuration.optional(),
  /** Delays every occurrence by the same offset, up to this duration. The offset is derived from the heartbeat's id. */
  spread: duration.optional(),
  /** No occurrence after this instant. */
  until: instant.optional(),
  /** The heartbeat ends after this many fires. */
  maxFires: z.int().positive().optional(),
  /** Pauses the heartbeat after this many failed runs or refused fires in a row. */
  pauseAfterFailures: z.int().positive().optional(),
  /** The hours and days in which the heartbeat may fire. */
  window: window.optional(),
})
export type Policies = z.input<typeof policies>

export const startTime = { runAt: instant.optional(), after: duration.optional() }

/** A heartbeat's plan: every field of a schedule request that says when and how to run its job. */
export const plan = z.object({
  ...startTime,
  input: json.optional(),
  conversationId: name.optional(),
  recurrence: recurrence.optional(),
  ...policies.shape,
  budget: budget.optional(),
})
export type Plan = z.output<typeof plan>

export const retryPolicy = z.strictObject({
  /** How many times a run is tried, the first time included. 10 by default. */
  attempts: z.int().positive().optional(),
  /** The wait before the second attempt. Each later wait is twice as long. 10 s by default. */
  backoff: duration.optional(),
  /** The longest wait. A day by default, or `backoff` if that is longer. */
  maxBackoff: positiveDuration.optional(),
  /** From 0 (the default) to 1. Each wait is shortened by a random share of up to this much, so that retries spread out. */
  jitter: z.number().min(0).max(1).optional(),
})
export type RetryPolicy = z.output<typeof retryPolicy>

export const rate = z.strictObject({ limit: z.int().positive(), every: positiveDuration })
/** At most `limit` starts in any stretch of time of length `every`. */
export type Rate = z.output<typeof rate>

export const perKey = z.strictObject({
  /** What tells the job's tenants apart: the run's user (the default), or the value of one key of its scope. */
  key: z
    .union([
      z.literal('user', "must be 'user', or name a key of the scope, as in { scope: 'tenant' }"),
      z.strictObject({ scope: name }),
    ])
    .optional(),
  /** The most runs of one key at once. */
  concurrency: z.int().positive().optional(),
  /** How often runs of one key may start. */
  rate: rate.optional(),
})
/** How a job is shared between tenants, and the limits of each. */
export type PerKey = z.output<typeof perKey>
