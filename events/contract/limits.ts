import { z } from 'zod'

export const MAX_INPUT_BYTES = 256 * 1024
export const MAX_INPUT_DEPTH = 64
export const MAX_NAME_LENGTH = 256
export const MAX_SCOPE_KEYS = 32
export const MAX_SCOPE_VALUE_LENGTH = 1024
export const MIN_INTERVAL = 100
export const MAX_JOBS = 2000
export const MAX_HEADERS = 16
export const MAX_HEADER_LENGTH = 1024

/** The most steps and waits of one run. */
export const MAX_STEPS = 1000
export const MAX_UNREAD_MESSAGES = 1000
/** The most names that one `receive` listens for. */
export const MAX_MESSAGE_NAMES = 16
/** The most that one run keeps in all: results of steps and children, and messages, read or not. */
export const MAX_JOURNAL_BYTES = 16 * 1024 * 1024

/** The most requests in one message, and the most records in one page or lease. */
export const MAX_BATCH = 1000

/** The options for a zod check whose failure is reported as `LIMIT_EXCEEDED` instead of `VALIDATION_FAILED`. */
export function pastLimit(message: string): { message: string; abort: true; params: { limit: true } } {
  return { message, abort: true, params: { limit: true } }
}

/** An array whose length is checked before its items are, so that a huge one is refused quickly. */
export function listOf<Item extends z.ZodType>(item: Item, most: number): z.ZodType<z.output<Item>[], z.input<Item>[]> {
  return z
    .custom<z.input<Item>[]>()
    .refine((list) => !Array.isArray(list) || list.length <= most, pastLimit(`must have at most ${most} items`))
    .pipe(z.array(item))
}

/**
 * The leading items whose JSON fits in `bytes`.
 * The first is taken even if it is too large, so that paging advances.
 */
export function takeWhileFits<Item>(items: Item[], bytes: number): Item[] {
  let left = bytes
  const tooMany = items.findIndex((item) => {
    left -= Buffer.byteLength(JSON.stringify(item)) + 1
    return left < 0
  })
  return tooMany < 0 ? items : items.slice(0, Math.max(1, tooMany))
}
