import { z } from 'zod'
import { MAX_JOURNAL_BYTES } from '../../events/contract/limits.ts'

// What a run keeps of its past, beside its state. Like the records in `stored.ts`, these are part of the store format.

/** The totals of a run's journal. Each entry is a note of its own. */
export const journalTotals = z.object({
  // No entry is smaller than 32 bytes.
  length: z
    .int()
    .min(0)
    .max(MAX_JOURNAL_BYTES / 32),
  /** How many steps and waits it holds. */
  steps: z.number(),
  /** The size of its entries, and of the run's unread messages. */
  bytes: z.number(),
  hasInbox: z.boolean().optional(),
})
export type JournalTotals = z.output<typeof journalTotals>

/** What a run has been sent. Each unread message is a note of its own, under its `number`. */
export const inbox = z.object({
  /** Oldest first. */
  unread: z.array(z.object({ number: z.int().nonnegative(), name: z.string(), bytes: z.number() })),
  nextNumber: z.int().nonnegative(),
  /** Digests of the names and idempotency keys of all its messages, read or not. */
  keys: z.array(z.string()),
})
export type Inbox = z.output<typeof inbox>

export const message = z.object({ name: z.string(), data: z.unknown().optional() })
export type StoredMessage = z.output<typeof message>
