import { Cron } from 'croner'
import { LRUCache } from 'lru-cache'
import { HeartError, messageOf, quote } from '../../events/contract/errors.ts'
import { DAY, HOUR } from '../../events/contract/time.ts'

/**
 * A cron pattern, evaluated in wall time: a local clock's reading, in ms as if it were UTC. `Zone` converts that to
 * real instants, because the croner library's own zone support skips and repeats occurrences around daylight-saving
 * changes.
 */
export class CronPattern {
  readonly #cron: Cron
  readonly #firstDay: number
  #timesOfDay: number[] | undefined

  constructor(pattern: string) {
    try {
      if (!/^\s*(@\w+|[^\s:]+(\s+[^\s:]+){4})\s*$/.test(pattern)) throw new Error('it needs five fields')
      this.#cron = new Cron(pattern, { mode: '5-part', utcOffset: 0, sloppyRanges: true })
      this.#firstDay = startOfDay(this.next(-1))
      if (!Number.isFinite(this.#firstDay)) throw new Error('it never matches')
    } catch (error) {
      throw new HeartError(
        'VALIDATION_FAILED',
        `Invalid cron pattern ${quote(pattern)}: ${messageOf(error).replace(/^CronPattern: |\.$/g, '')}. Write minute, hour, day, month and weekday, as in "0 8 * * 1-5", or "@daily".`,
      )
    }
  }

  /** The first match strictly after a wall time, or infinity. */
  next(wall: number): number {
    return this.#cron.nextRun(new Date(wall))?.getTime() ?? Number.POSITIVE_INFINITY
  }

  /** The times of day that the pattern matches, in ms from midnight. */
  get timesOfDay(): number[] {
    if (this.#timesOfDay) return this.#timesOfDay
    const times: number[] = []
    for (let wall = this.next(this.#firstDay - 1); wall < this.#firstDay + DAY; wall = this.next(wall)) {
      times.push(wall - this.#firstDay)
    }
    this.#timesOfDay = times
    return times
  }

  get coversEveryHour(): boolean {
    return new Set(this.timesOfDay.map((time) => Math.floor(time / HOUR))).size === 24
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

export function startOfDay(wall: number): number {
  return Math.floor(wall / DAY) * DAY
}

const patterns = new LRUCache<string, CronPattern>({ max: 2000, memoMethod: (text) => new CronPattern(text) })

export function cronPattern(text: string): CronPattern {
  return patterns.memo(text)
}
