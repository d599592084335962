import { readCalendarText } from '../../events/contract/calendar-text.ts'
import { HeartError, messageOf, quote } from '../../events/contract/errors.ts'
import { type Rule, wallTimeOf } from '../../events/contract/rule.ts'
import { type CalendarTime, calendarTime, type RuleParts, ruleParts } from '../../events/contract/rule-parts.ts'
import { DAY, END_OF_TIME } from '../../events/contract/time.ts'
import { startOfDay } from './cron-pattern.ts'
import { expansionOf, periodOf, type RuleDay } from './rule-years.ts'
import type { Matches, WallTimes } from './wall-times.ts'
import { type Zone, zoneNamed } from './zone.ts'

const NEVER = Number.POSITIVE_INFINITY
/** `shortestGap` looks at this many of a rule's first days. */
const DAYS_MEASURED = 100

/** A day that matches, and its times. */
type Visit = (midnight: number, times: number[]) => 'stop' | undefined
type KnownYears = Map<RuleDay[], Map<number, RuleDay[]>>

/** The wall times of an RFC 5545 rule. `expansionOf` gives each year's days, and this applies INTERVAL, COUNT and the rest. */
export class RuleTimes implements WallTimes {
  readonly repeatsWithClocks = false
  readonly #parts: RuleParts
  readonly #start: number
  readonly #expansion: ReturnType<typeof expansionOf>
  readonly #firstPeriod: number
  /** By midnight, the times that EXDATE takes from that day. An EXDATE that is a date takes all. */
  readonly #excluded = new Map<number, Set<number> | 'all'>()
  /** No match is later than this, by UNTIL or COUNT. */
  #end = END_OF_TIME

  constructor({ rrule, start, timeZone }: Rule) {
    const zone = zoneNamed(timeZone)
    try {
      const { rule, exceptions } = readCalendarText(rrule)
      this.#parts = ruleParts(rule)
      this.#start = wallTimeOf(start, 'the start')
      this.#expansion = expansionOf(this.#parts, this.#start)
      const date = new Date(this.#start)
      this.#firstPeriod = periodOf(this.#parts, startOfDay(this.#start), date.getUTCFullYear(), date.getUTCMonth())
      if (this.next(this.#start - 1) === NEVER) throw new Error('it never matches. Check its BY parts and its INTERVAL')
      const { COUNT, UNTIL } = this.#parts
      if (COUNT) this.#end = this.#nth(COUNT)
      if (UNTIL) this.#end = lastWallTime(UNTIL, zone)
      for (const { value, timeZone: other } of exceptions) this.#exclude(calendarTime(value, 'EXDATE'), other, zone)
    } catch (error) {
      throw new HeartError('VALIDATION_FAILED', `Invalid rule ${quote(rrule)}: ${messageOf(error).replace(/\.$/, '')}.`)
    }
  }

  next(wall: number): number {
    let found = NEVER
    this.#visit(wall + 1, NEVER, (midnight, times) => {
      found = midnight + (times[0] ?? 0)
      return 'stop'
    })
    return found
  }

  between(from: number, to: number): Matches {
    const matches: Matches = { count: 0, last: undefined }
    this.#visit(from, to, (midnight, times) => {
      matches.count += times.length
      matches.last = midnight + (times.at(-1) ?? 0)
    })
    return matches
  }

  get shortestGap(): number {
    let [shortest, last, days] = [NEVER, -NEVER, 0]
    this.#visit(this.#start, NEVER, (midnight, times) => {
      for (const time of times) [shortest, last] = [Math.min(shortest, midnight + time - last), midnight + time]
      return ++days === DAYS_MEASURED ? 'stop' : undefined
    })
    return shortest
  }

  /** The wall time of the nth match. COUNT includes the matches that EXDATE takes out. */
  #nth(count: number): number {
    let [left, found] = [count, END_OF_TIME]
    this.#visit(this.#start, NEVER, (midnight, times) => {
      left -= times.length
      if (left > 0) return undefined
      found = midnight + (times.at(left - 1) ?? 0)
      return 'stop'
    })
    return found
  }

  /** Visits each day that has matches from `from` up to `to`, with only those matches. */
  #visit(from: number, to: number, visit: Visit): void {
    const [first, last] = [Math.max(from, this.#start), Math.min(to, this.#end)]
    const sharedTimes = this.#expansion.times
    const known: KnownYears = new Map()
    for (
      let year = new Date(first).getUTCFullYear(), start = Date.UTC(year, 0);
      start <= last;
      start = Date.UTC(++year, 0)
    ) {
      for (const day of this.#daysOf(year, known)) {
        const midnight = start + day.offset
        if (midnight > last) return
        if (midnight + DAY <= first) continue
        const times = this.#timesWithin(midnight, sharedTimes ?? day.times, first, last)
        if (times.length && visit(midnight, times) === 'stop') return
      }
    }
  }

  #timesWithin(midnight: number, times: number[], first: number, last: number): number[] {
    const excluded = this.#excluded.get(midnight)
    if (excluded === 'all') return []
    if (!excluded && midnight >= first && midnight + DAY <= last) return times
    return times.filter((time) => midnight + time >= first && midnight + time <= last && !excluded?.has(time))
  }

  /** A year's days that INTERVAL leaves in. `known` keeps them during a search, which may cover thousands of years. */
  #daysOf(year: number, known: KnownYears): RuleDay[] {
    const days = this.#expansion.years.of(year)
    const { INTERVAL = 1 } = this.#parts
    const [first, last] = [days[0], days.at(-1)]
    if (INTERVAL === 1 || !first || !last) return days
    const start = Date.UTC(year, 0)
    const periodsTo = ({ offset, month }: RuleDay): number =>
      periodOf(this.#parts, start + offset, year, month) - this.#firstPeriod
    if (Math.ceil(periodsTo(first) / INTERVAL) * INTERVAL > periodsTo(last)) return []
    const phase = periodsTo(first) % INTERVAL
    const byPhase = known.get(days) ?? new Map<number, RuleDay[]>()
    const left = byPhase.get(phase) ?? days.filter((day) => periodsTo(day) % INTERVAL === 0)
    known.set(days, byPhase.set(phase, left))
    return left
  }

  #exclude({ wall, isDate, isUtc }: CalendarTime, otherZone: string | undefined, zone: Zone): void {
    const instant = isUtc ? wall : otherZone === undefined ? undefined : zoneNamed(otherZone).instantsOf(wall)[0]
    const local = instant === undefined ? wall : instant + zone.offsetAt(instant)
    const midnight = startOfDay(local)
    const times = this.#excluded.get(midnight) ?? new Set()
    this.#excluded.set(midnight, isDate || times === 'all' ? 'all' : times.add(local - midnight))
  }
}

/** The last wall time that UNTIL allows. An hour that the clocks repeat has been passed once by the time of its second pass. */
function lastWallTime({ wall, isDate, isUtc }: CalendarTime, zone: Zone): number {
  if (!isUtc) return Math.min(END_OF_TIME, isDate ? wall + DAY - 1 : wall)
  const change = zone.changeBetween(wall - DAY, wall)
  const beforeChange = change === undefined ? -NEVER : change - 1 + zone.offsetAt(change - 1)
  return Math.min(END_OF_TIME, Math.max(wall + zone.offsetAt(wall), beforeChange))
}
