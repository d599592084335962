import { LRUCache } from 'lru-cache'
import { type RuleParts, WEEKDAYS } from '../../events/contract/rule-parts.ts'
import { DAY, HOUR, MINUTE, SECOND } from '../../events/contract/time.ts'
import loadLibrary from './rule-library.cts'

/** A day on which a rule matches, if its INTERVAL does not leave the day out. */
export interface RuleDay {
  /** When the day begins, in ms from the start of its year. */
  offset: number
  /** 0 for January. */
  month: number
  /** The times of day that match, ascending, in ms from midnight. */
  times: number[]
}

/** The parts that choose days, and the times of day that BYSETPOS chooses among. */
type DayParts = Omit<RuleParts, 'INTERVAL' | 'COUNT' | 'UNTIL' | 'BYHOUR' | 'BYMINUTE' | 'BYSECOND'> & {
  times: number[]
}

/** How many years of rules this process has expanded. Each takes up to milliseconds. */
export let expansions = 0

/**
 * The days that a rule's BY parts match, year by year. They depend only on the weekday that a year starts on, and on which
 * of it and its neighbours is a leap year. So at most 28 years are expanded, for all the rules that share those parts,
 * however old they are and however far ahead they are searched.
 */
class RuleYears {
  readonly #parts: DayParts
  readonly #ofKind = new Map<number, RuleDay[]>()
  /** By the number of days that match in a period, the times that BYSETPOS leaves to each. */
  readonly #chosen = new Map<number, (number[] | undefined)[]>()

  constructor(parts: DayParts) {
    this.#parts = parts
  }

  of(year: number): RuleDay[] {
    const leapYear = (this.#parts.BYWEEKNO ? [year, year - 1, year + 1] : [year]).findIndex(isLeap)
    const kind = 7 * (leapYear + 1) + weekdayOf(Date.UTC(year, 0))
    const days = this.#ofKind.get(kind) ?? this.#expand(year)
    this.#ofKind.set(kind, days)
    return days
  }

  #expand(year: number): RuleDay[] {
    const { FREQ, BYWEEKNO, BYSETPOS, times } = this.#parts
    const [start, end] = [Date.UTC(year, 0), Date.UTC(year + 1, 0)]
    // BYSETPOS counts within whole periods. A week, and a year of numbered weeks, reach into the neighbouring years.
    const reach = !BYSETPOS ? [0] : BYWEEKNO ? [-2, -1, 0, 1, 2] : FREQ === 'WEEKLY' ? [-1, 0, 1] : [0]
    expansions++
    const periods = new Map<number, number[]>()
    for (const midnight of reach.flatMap((away) => this.#matchingIn(year + away))) {
      const date = new Date(midnight)
      const period = periodOf(this.#parts, midnight, date.getUTCFullYear(), date.getUTCMonth())
      if (!periods.get(period)?.push(midnight)) periods.set(period, [midnight])
    }
    const days: RuleDay[] = []
    for (const midnights of periods.values())
      for (const [index, midnight] of midnights.entries()) {
        const left = BYSETPOS ? this.#choose(BYSETPOS, midnights.length)[index] : times
        if (left && midnight >= start && midnight < end)
          days.push({ offset: midnight - start, month: new Date(midnight).getUTCMonth(), times: left })
      }
    return days
  }

  /**
   * The midnights of the days that all parts match. The library gets one part at a time, since it takes seconds over
   * some that contradict each other.
   */
  #matchingIn(year: number): number[] {
    const { FREQ, WKST, BYMONTH, BYWEEKNO, BYYEARDAY, BYMONTHDAY, BYDAY } = this.#parts
    const start = Date.UTC(year, 0)
    const expanded = (frequency: string, part: string, values: unknown[] | undefined): Set<number> | undefined =>
      values?.length ? offsetsOf(`FREQ=${frequency};${part}=${values}`, year) : undefined
    const yearDays = expanded('YEARLY', 'BYYEARDAY', BYYEARDAY)
    const monthDays = expanded('MONTHLY', 'BYMONTHDAY', BYMONTHDAY)
    const numbered = BYDAY?.filter((day) => day.length > 2)
    const numberedDays = expanded(BYMONTH ? 'MONTHLY' : FREQ, 'BYDAY', numbered)
    const weekdays = WEEKDAYS.map((day) => BYDAY?.includes(day) ?? true)
    const midnights: number[] = []
    for (let offset = 0; offset < (isLeap(year) ? 366 : 365) * DAY; offset += DAY) {
      const midnight = start + offset
      if (!weekdays[weekdayOf(midnight)] && !numberedDays?.has(offset)) continue
      if (yearDays?.has(offset) === false || monthDays?.has(offset) === false) continue
      if (BYMONTH && !BYMONTH.includes(new Date(midnight).getUTCMonth() + 1)) continue
      if (!BYWEEKNO || weekNumbers(midnight, WKST).some((week) => BYWEEKNO.includes(week))) midnights.push(midnight)
    }
    return midnights
  }

  #choose(positions: number[], days: number): (number[] | undefined)[] {
    let chosen = this.#chosen.get(days)
    if (chosen) return chosen
    const { times } = this.#parts
    const indexes = positions.map((position) => (position > 0 ? position - 1 : days * times.length + position))
    chosen = []
    for (const index of new Set(indexes.filter((one) => one >= 0).sort((a, b) => a - b))) {
      const day = Math.floor(index / times.length)
      chosen[day] = [...(chosen[day] ?? []), times[index % times.length] ?? 0]
    }
    this.#chosen.set(days, chosen)
    return chosen
  }
}

const knownOffsets = new LRUCache<string, Set<number>>({ max: 2000 })

/** The days of a year that a rule with one BY part matches, in ms from the start of the year. */
function offsetsOf(rule: string, year: number): Set<number> {
  const [start, end] = [Date.UTC(year, 0), Date.UTC(year + 1, 0)]
  const key = `${rule} ${isLeap(year)} ${rule.includes('BYDAY') && weekdayOf(start)}`
  let offsets = knownOffsets.get(key)
  if (offsets) return offsets
  const { RRuleTemporal } = loadLibrary()
  const rruleString = `DTSTART:${stamp(start)}\nRRULE:${rule};UNTIL=${stamp(end - SECOND)}`
  offsets = new Set(new RRuleTemporal({ rruleString, cache: false }).all().map((day) => day.epochMilliseconds - start))
  knownOffsets.set(key, offsets)
  return offsets
}

const known = new LRUCache<string, RuleYears, DayParts>({
  max: 500,
  memoMethod: (_key, _stale, { context }) => new RuleYears(context),
})

/** A rule's days, and the times of day that replace each day's own, unless BYSETPOS chooses among several. */
export function expansionOf(parts: RuleParts, start: number): { years: RuleYears; times: number[] | undefined } {
  const date = new Date(start)
  const { FREQ, WKST, BYSETPOS } = parts
  const { BYHOUR = [date.getUTCHours()], BYMINUTE = [date.getUTCMinutes()], BYSECOND = [date.getUTCSeconds()] } = parts
  const times = BYHOUR.flatMap((hour) =>
    BYMINUTE.flatMap((minute) => BYSECOND.map((second) => hour * HOUR + minute * MINUTE + second * SECOND)),
  )
  const choosesTimes = BYSETPOS && times.length > 1
  const context = { FREQ, WKST, ...dateParts(parts, date), BYSETPOS, times: choosesTimes ? times : [0] }
  return { years: known.memo(JSON.stringify(context), { context }), times: choosesTimes ? undefined : times }
}

/** The parts that choose days. What a rule leaves open is taken from its start, as RFC 5545 says. */
function dateParts(
  { FREQ, BYMONTH, BYWEEKNO, BYYEARDAY, BYMONTHDAY, BYDAY }: RuleParts,
  start: Date,
): Partial<DayParts> {
  const given = { BYMONTH, BYWEEKNO, BYYEARDAY, BYMONTHDAY, BYDAY }
  if (FREQ === 'DAILY' || BYYEARDAY || BYMONTHDAY || BYDAY) return given
  if (FREQ === 'WEEKLY' || BYWEEKNO) return { ...given, BYDAY: [WEEKDAYS[start.getUTCDay()] ?? ''] }
  const months = FREQ === 'YEARLY' ? (BYMONTH ?? [start.getUTCMonth() + 1]) : BYMONTH
  return { BYMONTH: months, BYMONTHDAY: [start.getUTCDate()] }
}

/** Numbers the days, weeks, months or years that INTERVAL counts, and within which BYSETPOS chooses. */
export function periodOf(
  { FREQ, WKST, BYWEEKNO }: Pick<RuleParts, 'FREQ' | 'WKST' | 'BYWEEKNO'>,
  midnight: number,
  year: number,
  month: number,
): number {
  if (FREQ === 'DAILY') return midnight / DAY
  if (FREQ === 'MONTHLY') return 12 * year + month
  if (FREQ === 'WEEKLY') return Math.floor(middleOfWeek(midnight, WKST) / (7 * DAY))
  return BYWEEKNO ? new Date(middleOfWeek(midnight, WKST)).getUTCFullYear() : year
}

/** The fourth day of a day's week. A numbered week belongs to the year that has this day. */
function middleOfWeek(midnight: number, weekStart = 'MO'): number {
  return midnight + (3 - ((weekdayOf(midnight) - WEEKDAYS.indexOf(weekStart) + 7) % 7)) * DAY
}

/** The number of a day's week, counted from the start of its year and from the end. */
function weekNumbers(midnight: number, weekStart: string | undefined): number[] {
  const middle = middleOfWeek(midnight, weekStart)
  const year = new Date(middle).getUTCFullYear()
  return [
    Math.floor((middle - Date.UTC(year, 0)) / (7 * DAY)) + 1,
    Math.floor((middle - Date.UTC(year + 1, 0)) / (7 * DAY)),
  ]
}

function isLeap(year: number): boolean {
  return year % 4 === 0 && (year % 100 !== 0 || year % 400 === 0)
}

/** As `Date.getUTCDay`. 1970 began on a Thursday. */
export function weekdayOf(wall: number): number {
  return (((Math.floor(wall / DAY) + 4) % 7) + 7) % 7
}

function stamp(wall: number): string {
  return new Date(wall).toISOString().replace(/[-:]|\.\d+/g, '')
}
