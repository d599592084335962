import { LRUCache } from 'lru-cache'
import { DAY } from '../../events/contract/time.ts'
import { type CronPattern, cronPattern, startOfDay } from './cron-pattern.ts'
import type { Matches, WallTimes } from './wall-times.ts'

/**
 * The days that a pattern matches, month by month. Apart from its month field, a pattern only sees a month's length and
 * the weekday that it starts on. So there are 28 kinds of month to search, however many years are asked for.
 */
class MatchingDays {
  readonly #pattern: CronPattern
  readonly #ofMatchingKind = new Map<number, number[]>()
  readonly #ofMonthAndKind = new Map<number, number[]>()

  constructor(pattern: CronPattern) {
    this.#pattern = pattern
  }

  /** When each matching day begins, in ms from the month's `start`. `month` is 0 for January. */
  of(month: number, start: number, end: number): number[] {
    const kind = ((end - start) / DAY) * 7 + new Date(start).getUTCDay()
    let days = this.#ofMonthAndKind.get(kind * 12 + month)
    if (!days) {
      days = this.#pattern.next(start - 1) < end ? this.#ofKind(kind, start, end) : []
      this.#ofMonthAndKind.set(kind * 12 + month, days)
    }
    return days
  }

  #ofKind(kind: number, start: number, end: number): number[] {
    const known = this.#ofMatchingKind.get(kind)
    if (known) return known
    const days: number[] = []
    for (let wall = this.#pattern.next(start - 1); wall < end; wall = this.#pattern.next(startOfDay(wall) + DAY - 1))
      days.push(startOfDay(wall) - start)
    this.#ofMatchingKind.set(kind, days)
    return days
  }
}

/** By the fields for day, month and weekday, so that patterns which differ only in their times of day share one. */
const matchingDays = new LRUCache<string, MatchingDays>({ max: 2000 })

/** A cron pattern's wall times. They are counted a month at a time. */
export class CronCalendar implements WallTimes {
  readonly #pattern: CronPattern
  readonly #days: MatchingDays

  constructor(text: string) {
    const pattern = cronPattern(text)
    const dateFields = text.trim().replace(/^\S+\s+\S+\s+/, '')
    this.#pattern = pattern
    this.#days = matchingDays.get(dateFields) ?? new MatchingDays(pattern)
    matchingDays.set(dateFields, this.#days)
  }

  get repeatsWithClocks(): boolean {
    return this.#pattern.coversEveryHour
  }

  get shortestGap(): number {
    return this.#pattern.shortestGap
  }

  next(wall: number): number {
    return this.#pattern.next(wall)
  }

  between(from: number, to: number): Matches {
    const times = this.#pattern.timesOfDay
    const matches: Matches = { count: 0, last: undefined }
    const first = new Date(from)
    const year = first.getUTCFullYear()
    for (let month = first.getUTCMonth(), start = Date.UTC(year, month); start <= to; month++) {
      const end = Date.UTC(year, month + 1)
      const days = this.#days.of(month % 12, start, end)
      // In a month that lies wholly within the bounds, only the last day needs a closer look.
      const whole = from <= start && end <= to ? Math.max(0, days.length - 1) : 0
      matches.count += whole * times.length
      for (const day of days.slice(whole)) {
        const midnight = start + day
        const [before, upToEnd] = [countUpTo(times, from - 1 - midnight), countUpTo(times, to - midnight)]
        if (upToEnd <= before) continue
        matches.count += upToEnd - before
        matches.last = midnight + (times[upToEnd - 1] ?? 0)
      }
      start = end
    }
    return matches
  }
}

/** How many of a day's sorted `times` are at or before `time`. */
function countUpTo(times: number[], time: number): number {
  if (time < 0) return 0
  return time >= DAY ? times.length : times.findLastIndex((other) => other <= time) + 1
}
