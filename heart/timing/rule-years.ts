import { LRUCache } from 'lru-cache'
import { type RuleParts, WEEKDAYS } from '../../events/contract/rule-parts.ts'
import { DAY, HOUR, MINUTE, SECOND } from '../../events/contract/time.ts'
import { startOfDay } from './cron-pattern.ts'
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

/** How many years the library has expanded in this process. Each takes milliseconds. */
export let expansions = 0

/**
 * The days that a rule's BY parts match, year by year. They depend only on the weekday that a year starts on, and on which
 * of it and its neighbours is a leap year. So the library expands at most 28 years, for all the rules that share those
 * parts, however old they are and however far ahead they are searched.
 */
class RuleYears {
  readonly #rule: string
  readonly #looksAtNeighbours: boolean
  readonly #ofKind = new Map<number, RuleDay[]>()

  constructor(rule: string) {
    this.#rule = rule
    this.#looksAtNeighbours = rule.includes('BYWEEKNO')
  }

  of(year: number): RuleDay[] {
    const leapYear = (this.#looksAtNeighbours ? [year, year - 1, year + 1] : [year]).findIndex(isLeap)
    const kind = 7 * (leapYear + 1) + weekdayOf(Date.UTC(year, 0))
    const days = this.#ofKind.get(kind) ?? this.#expand(year)
    this.#ofKind.set(kind, days)
    return days
  }

  #expand(year: number): RuleDay[] {
    const { RRuleTemporal } = loadLibrary()
    const [start, end] = [Date.UTC(year, 0), Date.UTC(year + 1, 0)]
    // A week at the edge of the year is expanded whole, so that BYSETPOS and BYWEEKNO count it rightly.
    const margin = this.#looksAtNeighbours || this.#rule.includes('WEEKLY') ? 7 * DAY : 0
    const rruleString = `DTSTART:${stamp(start - margin)}\nRRULE:${this.#rule};UNTIL=${stamp(end + margin - SECOND)}`
    expansions++
    const days: RuleDay[] = []
    for (const { epochMilliseconds: wall } of new RRuleTemporal({ rruleString, cache: false }).all()) {
      const offset = startOfDay(wall) - start
      if (wall < start || wall >= end) continue
      if (days.at(-1)?.offset !== offset) days.push({ offset, month: new Date(wall).getUTCMonth(), times: [] })
      days.at(-1)?.times.push(wall - startOfDay(wall))
    }
    return days
  }
}

const known = new LRUCache<string, RuleYears>({ max: 500, memoMethod: (rule) => new RuleYears(rule) })

/** A rule's days, and the times of day that replace each day's own, unless BYSETPOS chooses among several. */
export function expansionOf(parts: RuleParts, start: number): { years: RuleYears; times: number[] | undefined } {
  const date = new Date(start)
  const { FREQ, WKST, BYSETPOS } = parts
  const { BYHOUR = [date.getUTCHours()], BYMINUTE = [date.getUTCMinutes()], BYSECOND = [date.getUTCSeconds()] } = parts
  const times = BYHOUR.flatMap((hour) =>
    BYMINUTE.flatMap((minute) => BYSECOND.map((second) => hour * HOUR + minute * MINUTE + second * SECOND)),
  )
  const choosesTimes = BYSETPOS && times.length > 1
  const all = { FREQ, WKST, ...dateParts(parts, date), ...(choosesTimes && { BYHOUR, BYMINUTE, BYSECOND }), BYSETPOS }
  const rule = Object.entries(all).flatMap(([name, value]) => (value ? `${name}=${value}` : []))
  return { years: known.memo(rule.join(';')), times: choosesTimes ? undefined : times }
}

/** The parts that choose days. What a rule leaves open is taken from its start, as RFC 5545 says. */
function dateParts({ FREQ, BYMONTH, BYWEEKNO, BYYEARDAY, BYMONTHDAY, BYDAY }: RuleParts, start: Date): object {
  const given = { BYMONTH, BYWEEKNO, BYYEARDAY, BYMONTHDAY, BYDAY }
  if (FREQ === 'DAILY' || BYYEARDAY || BYMONTHDAY || BYDAY) return given
  if (FREQ === 'WEEKLY' || BYWEEKNO) return { ...given, BYDAY: WEEKDAYS[start.getUTCDay()] }
  const month = FREQ === 'YEARLY' ? (BYMONTH ?? start.getUTCMonth() + 1) : BYMONTH
  return { BYMONTH: month, BYMONTHDAY: start.getUTCDate() }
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
