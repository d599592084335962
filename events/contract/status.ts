import { z } from 'zod'
import { blockedBy } from './records.ts'
import { date } from './time.ts'

/** The status counts records only up to this number, so that it never holds up firing. This count means "or more". */
export const COUNT_CAP = 100_000

export const status = z.object({
  now: date,
  hearts: z.array(z.object({ id: z.string(), host: z.string(), startedAt: date, seenAt: date })),
  workers: z.array(
    z.object({
      id: z.string(),
      app: z.string(),
      host: z.string().optional(),
      concurrency: z.number(),
      seenAt: date,
      /** How many aborted handlers the worker has given up waiting for, if any. */
      abandoned: z.number().optional(),
    }),
  ),
  jobs: z.array(
    z.object({
      name: z.string(),
      app: z.string().optional(),
      served: z.boolean(),
      /** How many due runs are queued. Those that wait behind another run of their conversation are not. */
      backlog: z.number(),
      /** How long the oldest of the backlog has waited, in ms. */
      lateness: z.number(),
      /** How many due runs wait behind another run of their conversation, if any. */
      inConversations: z.number().optional(),
      /** How many runs are running, if any. */
      running: z.number().optional(),
      /** How many runs wait in `sleep`, `receive` or `call`, if any. They are no backlog. */
      waiting: z.number().optional(),
      paused: z.boolean().optional(),
      /** Why the due runs wait, if there are any. It is `worker` as long as one of them lacks nothing else. */
      blockedBy: blockedBy.optional(),
    }),
  ),
  heartbeats: z.object({
    active: z.number(),
    paused: z.number(),
    ended: z.number(),
    /** How long the oldest due heartbeat has waited for a Heart to fire it, in ms. */
    lateness: z.number(),
    /** How many fires were refused in the last hour. A refused fire of a recurrence leaves no failed run to count. */
    refused: z.number(),
  }),
  runs: z.object({ pending: z.number(), running: z.number(), failed: z.number() }),
  /** Durable sinks, and how many events each is behind. */
  sinks: z.array(z.object({ name: z.string(), attached: z.boolean(), lag: z.number() })),
})
export type Status = z.output<typeof status>

/** What happened in one minute. Lateness runs from a run's due time to its start, in ms. */
export const tally = z.object({
  fired: z.number(),
  skipped: z.number(),
  refused: z.number(),
  started: z.number(),
  completed: z.number(),
  failed: z.number(),
  latenessSum: z.number(),
  latenessMax: z.number(),
})
export type Tally = z.output<typeof tally>

export const activity = z.object({ minute: date, ...tally.shape })
