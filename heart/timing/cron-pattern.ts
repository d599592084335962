import { Cron, CronPattern as ParsedFields } from 'croner'
import { LRUCache } from 'lru-cache'
import { HeartError, messageOf, quote } from '../../events/contract/errors.ts'
import { DAY, HOUR, MINUTE } from '../../events/contract/time.ts'
import { CRON_FORMAT, cronFields } from './cron-syntax.ts'

const CRONER_OPTIONS = { mode: '5-part', utcOffset: 0, sloppyRanges: true } as const

/** The values that a pattern matches, each list in ascending order. */
export interface CronValues {
  minutes: number[]
  hours: number[]
  /** The days of the month, or the field's text if it uses `L` or `W`. */
  days: number[] | string
  months: number[]
  /** The weekdays, with Sunday as 0, or the field's text if it uses `L` or `#`. */
  weekdays: number[] | string
  /** Whether a date must be in both `days` and `weekdays`. If not, either is enough. */
  needsBoth: boolean
}

/**
 * A cron pattern, evaluated in wall time: a local clock's reading, in ms as if it were UTC. `Zone` converts that to
 * real instants, because the croner library's own zone support skips and repeats occurrences around daylight-saving
 * changes.
 */
export class CronPattern {
  readonly #fields: string[]
  readonly #needsBoth: boolean
  readonly #cron: Cron
  readonly #firstDay: number
  #timesOfDay: number[] | undefined
  #values: CronValues | undefined

  constructor(pattern: string) {
    try {
      this.#fields = cronFields(pattern)
      this.#needsBoth = needsBoth(this.#fields)
      this.#cron = cronOf(this.#fields, this.#needsBoth)
      this.#firstDay = startOfDay(this.next(-1))
      if (!Number.isFinite(this.#firstDay)) throw new Error(`it never matches. ${CRON_FORMAT}`)
    } catch (error) {
      throw new HeartError('VALIDATION_FAILED', `Invalid cron pattern ${quote(pattern)}: ${messageOf(error)}.`)
    }
  }

  /** The first match strictly after a wall time, or infinity. */
  next(wall: number): number {
    return this.#cron.nextRun(new Date(wall))?.getTime() ?? Number.POSITIVE_INFINITY
  }

  /** The times of day that the pattern matches, in ms from midnight. */
  get timesOfDay(): number[] {
    const { hours, minutes } = this.values
    this.#timesOfDay ??= hours.flatMap((hour) => minutes.map((minute) => hour * HOUR + minute * MINUTE))
    return this.#timesOfDay
  }

  get values(): CronValues {
    if (this.#values) return this.#values
    const { minute, hour, day, month, dayOfWeek } = new ParsedFields(this.#fields.join(' '), undefined, CRONER_OPTIONS)
    const [, , days = '', , weekdays = ''] = this.#fields
    const marked = (flags: number[], first: number): number[] => flags.flatMap((flag, n) => (flag ? first + n : []))
    this.#values = {
      minutes: marked(minute, 0),
      hours: marked(hour, 0),
      days: /[LW]/i.test(days) ? days.toUpperCase() : marked(day, 1),
      months: marked(month, 1),
      weekdays: /[L#]/i.test(weekdays) ? weekdays.toUpperCase() : marked(dayOfWeek, 0),
      needsBoth: this.#needsBoth,
    }
    return this.#values
  }

  get coversEveryHour(): boolean {
    return this.values.hours.length === 24
  }

  /** The shortest wall time between two consecutive matches, measured over the first 100 days that match. */
  get shortestGap(): number {
    const times = this.timesOfDay
    const gaps = times.slice(1).map((time, index) => time - (times[index] ?? 0))
    const lastTime = times.at(-1) ?? 0
    for (let last = this.#firstDay + lastTime, days = 0; days < 100; days++) {
      const next = this.next(last)
      gaps.push(next - last)
      last = startOfDay(next) + lastTime
    }
    return Math.min(...gaps)
  }
}

/**
 * Whether a date has to match both the day and the weekday. As in Vixie cron, it does if either field starts with a
 * star, even one with a step. A `+` before the weekday asks for the same.
 */
function needsBoth(fields: string[]): boolean {
  const [, , day = '', , weekday = ''] = fields
  const firstItems = [day, weekday].map((field) => field.split(',')[0] ?? '')
  if (weekday.startsWith('+') || firstItems.some((item) => /^[*?]$/.test(item))) return true
  // A stored heartbeat may have a stepped star and no date that matches both. Its pattern has to stay valid.
  return firstItems.some((item) => /^[*?]/.test(item)) && cronOf(fields, true).nextRun(new Date(0)) !== null
}

function cronOf(fields: string[], domAndDow: boolean): Cron {
  try {
    return new Cron(fields.join(' '), { ...CRONER_OPTIONS, domAndDow })
  } catch (error) {
    throw new Error(`${messageOf(error).replace(/^CronPattern: |\.$/g, '')}. ${CRON_FORMAT}`)
  }
}

export function startOfDay(wall: number): number {
  return Math.floor(wall / DAY) * DAY
}

const patterns = new LRUCache<string, CronPattern>({ max: 2000, memoMethod: (text) => new CronPattern(text) })

export function cronPattern(text: string): CronPattern {
  return patterns.memo(text)
}
