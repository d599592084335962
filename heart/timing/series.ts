import { LRUCache } from 'lru-cache'
import { HeartError } from '../../events/contract/errors.ts'
import type { Plan } from '../../events/contract/plan.ts'
import { DAY, END_OF_TIME, millis } from '../../events/contract/time.ts'
import { type CronPattern, cronPattern, startOfDay } from './cron-pattern.ts'
import { type Zone, zoneNamed } from './zone.ts'

/** Consecutive occurrences: how many there are, and the time of the last. */
export interface Span {
  count: number
  last: number
}

/** Computes a recurrence's occurrences. It reads no clock and no store. */
export interface Series {
  /**
   * The first occurrence of a recurrence that is published at `now`.
   * `start` comes from `runAt` or `after`, if given.
   */
  first(start: number | undefined, now: number): number
  /** The occurrence after the given one. */
  next(occurrence: number): number
  /** The occurrences from `occurrence` up to `to`, both included. */
  span(occurrence: number, to: number): Span
  shortestGap(): number
}

function intervalSeries(every: number): Series {
  if (!(every > 0)) throw new HeartError('VALIDATION_FAILED', 'The interval is not a duration.')
  return {
    first: (start, now) => start ?? now + every,
    next: (occurrence) => occurrence + every,
    span(occurrence, to) {
      const periods = Math.floor((to - occurrence) / every)
      return { count: periods + 1, last: occurrence + periods * every }
    },
    shortestGap: () => every,
  }
}

class CronSeries implements Series {
  readonly #pattern: CronPattern
  readonly #zone: Zone
  // The last results of `next` and `span`. Heartbeats with one pattern and zone come due together, and repeat the same
  // calls.
  #known = { after: 0, next: 0 }
  #counted = { from: Number.NaN, span: { count: 0, last: 0 }, next: 0 }

  constructor(pattern: string, timeZone: string) {
    this.#pattern = cronPattern(pattern)
    this.#zone = zoneNamed(timeZone)
  }

  first(start: number | undefined, now: number): number {
    return this.next(start === undefined ? now : start - 1)
  }

  next(after: number): number {
    if (after < this.#known.after || after >= this.#known.next) this.#known = { after, next: this.#findNext(after) }
    return this.#known.next
  }

  /**
   * The occurrences from `from` up to `to`. They are counted a whole day at a time, so that catching up after a long
   * outage costs one step for each day, not one for each occurrence.
   */
  span(from: number, to: number): Span {
    const counted = this.#counted
    if (counted.from === from && counted.span.last <= to && to < counted.next) return counted.span
    const span = { count: 1, last: from }
    let next = this.next(from)
    for (; next <= to; next = this.next(span.last)) {
      const offset = this.#zone.offsetAt(next)
      const midnight = startOfDay(next + offset) - offset
      const dayEnd = Math.min(midnight + DAY - 1, to)
      const end = (this.#zone.changeBetween(next, dayEnd) ?? dayEnd + 1) - 1
      // An occurrence in the hour that daylight saving skips is moved to the end of that hour, which may be midnight of
      // the next day. So if `next` is at midnight, check that the pattern matches its day before counting that day.
      const dayMatches = next > midnight || this.#pattern.next(midnight + offset - 1) < midnight + offset + DAY
      const later = (dayMatches ? this.#pattern.timesOfDay : []).filter(
        (time) => midnight + time > next && midnight + time <= end,
      )
      span.count += 1 + later.length
      span.last = Math.max(next, midnight + (later.at(-1) ?? Number.NEGATIVE_INFINITY))
    }
    this.#counted = { from, span, next }
    return span
  }

  shortestGap(): number {
    return this.#pattern.shortestGap
  }

  /**
   * Finds the first occurrence later than `after`. When clocks go back, a wall time happens twice. The first pass is an
   * occurrence, and the second is one too only if the pattern covers every hour. So the search starts at the earliest
   * wall time that could still happen after `after`, and stops at the first match whose first pass is later than
   * `after`.
   */
  #findNext(after: number): number {
    let soonest = END_OF_TIME + DAY
    let wall = after + Math.min(this.#zone.offsetAt(after), this.#zone.offsetAt(after + DAY))
    for (wall = this.#pattern.next(wall); Number.isFinite(wall); wall = this.#pattern.next(wall)) {
      const [firstPass, secondPass = Number.NEGATIVE_INFINITY] = this.#zone.instantsOf(wall)
      if (firstPass > after) return Math.min(soonest, firstPass)
      if (secondPass > after && secondPass < soonest && this.#pattern.coversEveryHour) soonest = secondPass
    }
    return soonest
  }
}

const cronSeries = new LRUCache<string, Series>({ max: 10_000 })

/** The series of a recurrence. Throws if its interval, pattern or time zone is invalid. */
export function seriesOf(recurrence: NonNullable<Plan['recurrence']>): Series {
  if ('every' in recurrence) return intervalSeries(millis(recurrence.every))
  const key = `${recurrence.timeZone}\0${recurrence.cron}`
  let series = cronSeries.get(key)
  if (!series) {
    series = new CronSeries(recurrence.cron, recurrence.timeZone)
    cronSeries.set(key, series)
  }
  return series
}

export function sameRecurrence(a: Plan['recurrence'], b: Plan['recurrence']): boolean {
  if (!a || !b) return a === b
  if ('every' in a) return 'every' in b && millis(a.every) === millis(b.every)
  return 'cron' in b && a.cron === b.cron && a.timeZone === b.timeZone
}
