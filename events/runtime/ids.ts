import { hash } from 'node:crypto'
import type { Clock } from './clock.ts'

const TIME_DIGITS = 9

function digits(value: number, count: number): string {
  return Math.floor(value).toString(36).padStart(count, '0').slice(-count)
}

/**
 * Returns a function that makes unique ids from the time, a counter and a random suffix.
 * They sort by time, because an index inserts such ids twice as fast as random ones.
 */
export function idMaker(clock: Clock): () => string {
  const maker = digits(clock.random() * 36 ** 10, 10)
  let count = 0
  let time = Number.NaN
  let prefix = ''
  return () => {
    const now = clock.now()
    if (now !== time) [time, prefix] = [now, digits(now, TIME_DIGITS)]
    return prefix + digits(count++, 5) + maker
  }
}

export function digest(...parts: unknown[]): string {
  return hash('sha256', JSON.stringify(parts), 'hex').slice(0, 32)
}

/**
 * The id of a run that is enqueued by the run `parentId`. `request` is a digest of the child's job and input, and `nth`
 * counts the parent's calls with that digest. Every attempt of the parent computes the same ids, so a retry creates no
 * duplicate children.
 */
export function childId(parentId: string, request: string, nth: number): string {
  return parentId.slice(0, TIME_DIGITS) + digest(parentId, request, nth).slice(0, 23)
}

/** The run id for an idempotency key. The same key gives different ids for different users or jobs. */
export function keyedId(userId: string, job: string, idempotencyKey: string): string {
  return digest(userId, job, idempotencyKey)
}

/**
 * Tells apart the runs of different scopes that would otherwise have one id, as when two tenants use the same key.
 */
export function scopedId(plainId: string, scope: Record<string, string>): string {
  const entries = Object.entries(scope).sort(([a], [b]) => (a < b ? -1 : 1))
  return digest(plainId, entries)
}

/** Hashes text to a number in [0, 1), for `spread`. Never change the hash: stored due times depend on it. */
export function fractionOf(text: string): number {
  return Number.parseInt(hash('sha1', text, 'hex').slice(0, 12), 16) / 2 ** 48
}
