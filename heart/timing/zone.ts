import { LRUCache } from 'lru-cache'
import { HeartError, quote } from '../../events/contract/errors.ts'
import { DAY, HOUR, MINUTE, SECOND } from '../../events/contract/time.ts'

/** A zone's offset at the start of one UTC day, and the change of offset during that day, if there is one. */
interface Day {
  offset: number
  change?: { at: number; offset: number }
}

/**
 * The IANA names that have no slash, less the abbreviations such as EST and CET. They are listed because Intl accepts
 * more, with surprising results: it reads BST as Bangladesh's time and EST as Panama's, and newer releases of Node take
 * offsets too.
 */
const NAMES_WITHOUT_SLASH = new Set(
  `UTC UCT Universal Zulu GMT GMT0 GMT+0 GMT-0 Greenwich EST5EDT CST6CDT MST7MDT PST8PDT
  Cuba Egypt Eire GB GB-Eire Hongkong Iceland Iran Israel Jamaica Japan Kwajalein Libya Navajo NZ NZ-CHAT
  Poland Portugal PRC ROC ROK Singapore Turkey W-SU`
    .toLowerCase()
    .split(/\s+/),
)

/** Enough for a window's search through 800 nights, which would otherwise ask Intl about each day every time. */
const DAYS_KEPT = 1024

/** Maps between instants and a zone's wall time, which is written as ms since 1970 as if it were UTC. */
export class Zone {
  readonly #format: Intl.DateTimeFormat
  readonly #days = new LRUCache<number, Day>({ max: DAYS_KEPT, memoMethod: (day) => this.#readDay(day * DAY) })

  constructor(name: string) {
    try {
      if (!name.includes('/') && !NAMES_WITHOUT_SLASH.has(name.toLowerCase())) throw new RangeError()
      this.#format = new Intl.DateTimeFormat('en-US', { timeZone: name, timeZoneName: 'longOffset' })
    } catch {
      throw new HeartError(
        'VALIDATION_FAILED',
        `Unknown time zone ${quote(name)}. Use "UTC" or an IANA name such as "Europe/Paris". An abbreviation or an offset does not say when the clocks change.`,
      )
    }
  }

  offsetAt(instant: number): number {
    const { offset, change } = this.#days.memo(Math.floor(instant / DAY))
    return change && instant >= change.at ? change.offset : offset
  }

  /** The first change of offset after `from` and up to `to`. */
  changeBetween(from: number, to: number): number | undefined {
    for (let day = Math.floor(from / DAY); day * DAY <= to; day++) {
      const at = this.#days.memo(day).change?.at
      if (at !== undefined && at > from && at <= to) return at
    }
    return undefined
  }

  /**
   * The instants at which the zone's clocks show a wall time: one, or two if daylight saving repeats the time.
   * A time that daylight saving skips maps to the end of the gap.
   */
  instantsOf(wall: number): [number, ...number[]] {
    const change = this.changeBetween(wall - DAY, wall + DAY)
    if (change === undefined) return [wall - this.offsetAt(wall)]
    const early = wall - this.offsetAt(change - 1)
    const late = wall - this.offsetAt(change)
    if (early < change) return late >= change ? [early, late] : [early]
    return [Math.max(late, change)]
  }

  #readDay(start: number): Day {
    const offset = this.#readOffset(start)
    const next = this.#readOffset(start + DAY)
    if (offset === next) return { offset }
    let [before, at] = [start, start + DAY]
    while (at - before > 1) {
      const middle = Math.floor((before + at) / 2)
      if (this.#readOffset(middle) === offset) before = middle
      else at = middle
    }
    return { offset, change: { at, offset: next } }
  }

  #readOffset(instant: number): number {
    const [, sign, hours = 0, minutes = 0, seconds = 0] =
      /GMT([+-])(\d+):(\d+)(?::(\d+))?/.exec(this.#format.format(instant)) ?? []
    return (sign === '-' ? -1 : 1) * (Number(hours) * HOUR + Number(minutes) * MINUTE + Number(seconds) * SECOND)
  }
}

const zones = new LRUCache<string, Zone>({ max: 1000, memoMethod: (name) => new Zone(name) })

export function zoneNamed(name: string): Zone {
  return zones.memo(name)
}
