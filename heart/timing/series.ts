import { LRUCache } from 'lru-cache'
import { HeartError } from '../../events/contract/errors.ts'
import type { Plan } from '../../events/contract/plan.ts'
import { sameZone } from '../../events/contract/rule.ts'
import { DAY, END_OF_TIME, millis } from '../../events/contract/time.ts'
import { CronCalendar } from './cron-calendar.ts'
import { RuleTimes } from './rule-times.ts'
import type { WallTimes } from './wall-times.ts'
import { type Zone, zoneNamed } from './zone.ts'
import { changesBetween } from './zone-changes.ts'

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
  /** The first occurrence later than `instant`, among `occurrence` and those that follow it. */
  after(occurrence: number, instant: number): number
  /** The occurrences from `occurrence` up to `to`, both included. */
  span(occurrence: number, to: number): Span
  shortestGap(): number
}

function intervalSeries(every: number): Series {
  if (!(every > 0)) throw new HeartError('VALIDATION_FAILED', 'The interval is not a duration.')
  return {
    first: (start, now) => start ?? now + every,
    next: (occurrence) => occurrence + every,
    after: (occurrence, instant) => occurrence + Math.max(0, Math.floor((instant - occurrence) / every) + 1) * every,
    span(occurrence, to) {
      const periods = Math.floor((to - occurrence) / every)
      return { count: periods + 1, last: occurrence + periods * every }
    },
    shortestGap: () => every,
  }
}

/** The instants of a cron pattern's or a rule's wall times. After the last, it gives a time beyond `END_OF_TIME`. */
class ZonedSeries implements Series {
  readonly #times: WallTimes
  readonly #zone: Zone
  #shortestGap: number | undefined
  // The last results of `next` and `span`. Heartbeats with one pattern and zone come due together, and repeat the same
  // calls.
  #known = { after: 0, next: 0 }
  #counted: { from: number; to: number; span: Span } | undefined

  constructor(times: WallTimes, timeZone: string) {
    this.#times = times
    this.#zone = zoneNamed(timeZone)
  }

  first(start: number | undefined, now: number): number {
    return this.next(start === undefined ? now : start - 1)
  }

  next(after: number): number {
    if (after < this.#known.after || after >= this.#known.next) this.#known = { after, next: this.#findNext(after) }
    return this.#known.next
  }

  after(occurrence: number, instant: number): number {
    return occurrence > instant ? occurrence : this.next(instant)
  }

  /**
   * The occurrences from `from` up to `to`. They are counted in wall time, between one change of the zone's offset and
   * the next, by the same rules as `#findNext`. A change in the day before `from` counts too, since `from` may lie
   * in the time that it repeats.
   */
  span(from: number, to: number): Span {
    if (this.next(from) > to) return { count: 1, last: from }
    if (this.#counted?.from === from && this.#counted.to === to) return this.#counted.span
    const times = this.#times
    const span = { count: 1, last: from }
    let offset = this.#zone.offsetAt(from - DAY)
    const add = (start: number, end: number): void => {
      const { count, last } = times.between(Math.max(start, span.last + 1) + offset, end + offset)
      span.count += count
      if (last !== undefined) span.last = last - offset
    }
    let start = from
    for (const { at, before, after } of changesBetween(this.#zone, from - DAY, to)) {
      add(start, at - 1)
      // All the matches that the clocks skip are one occurrence, at the end of the gap.
      if (at > from && times.between(at + before, at + after - 1).count)
        Object.assign(span, { count: span.count + 1, last: at })
      // Wall times that the clocks repeat only count again for a pattern that covers every hour.
      start = after < before && !times.repeatsWithClocks ? at + before - after : at
      offset = after
    }
    add(start, to)
    this.#counted = { from, to, span }
    return span
  }

  shortestGap(): number {
    this.#shortestGap ??= this.#times.shortestGap
    return this.#shortestGap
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
    for (wall = this.#times.next(wall); Number.isFinite(wall); wall = this.#times.next(wall)) {
      const [firstPass, secondPass = Number.NEGATIVE_INFINITY] = this.#zone.instantsOf(wall)
      if (firstPass > after) return Math.min(soonest, firstPass)
      if (secondPass > after && secondPass < soonest && this.#times.repeatsWithClocks) soonest = secondPass
    }
    return soonest
  }
}

type Zoned = Exclude<NonNullable<Plan['recurrence']>, { every: unknown }>

/** Refusals are kept too, since a rule that never matches is slow to refuse. */
const known = new LRUCache<string, Series | HeartError>({
  max: 10_000,
  maxSize: 4_000_000,
  sizeCalculation: (_value, key) => key.length,
})

/** The series of a recurrence. Throws if its interval, pattern, rule or time zone is invalid. */
export function seriesOf(recurrence: NonNullable<Plan['recurrence']>): Series {
  if ('every' in recurrence) return intervalSeries(millis(recurrence.every))
  const key = `${recurrence.timeZone}\0${textOf(recurrence)}`
  let series = known.get(key)
  if (!series) {
    series = zonedSeries(recurrence)
    known.set(key, series)
  }
  if (series instanceof HeartError) throw series
  return series
}

function zonedSeries(recurrence: Zoned): Series | HeartError {
  try {
    const times = 'cron' in recurrence ? new CronCalendar(recurrence.cron) : new RuleTimes(recurrence)
    return new ZonedSeries(times, recurrence.timeZone)
  } catch (error) {
    if (error instanceof HeartError) return error
    throw error
  }
}

function textOf(recurrence: Zoned): string {
  return 'cron' in recurrence ? `cron ${recurrence.cron}` : `${recurrence.start} ${recurrence.rrule}`
}

export function sameRecurrence(a: Plan['recurrence'], b: Plan['recurrence']): boolean {
  if (!a || !b) return a === b
  if ('every' in a) return 'every' in b && millis(a.every) === millis(b.every)
  return !('every' in b) && textOf(a) === textOf(b) && sameZone(a.timeZone, b.timeZone)
}
