import { hash } from 'node:crypto'
import type { Clock } from './clock.ts'

const TIME_DIGITS = 9

function digits(value: number, count: number): string {
  return Math.floor(value).toString(36).padStart(count, '0').slice(-count)
}

/** Makes ids that sort by time, which indexes take twice as fast as random ones: time, a counter, and chance. */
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

/** The id of a run's nth request for one job and input, which is the same in every execution of that run. */
export function childId(parentId: string, request: string, nth: number): string {
  return parentId.slice(0, TIME_DIGITS) + digest(parentId, request, nth).slice(0, 23)
}

/** The id of the run that an idempotency key names. Keys of different users or jobs never meet. */
export function keyedId(userId: string, job: string, idempotencyKey: string): string {
  return digest(userId, job, idempotencyKey)
}

/** A number in [0, 1) that depends on the text alone. Stored due times rely on it never changing. */
export function fractionOf(text: string): number {
  return Number.parseInt(hash('sha1', text, 'hex').slice(0, 12), 16) / 2 ** 48
}
