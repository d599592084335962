import { LRUCache } from 'lru-cache'
import type { Plan } from '../../events/contract/plan.ts'
import { DAY } from '../../events/contract/time.ts'
import { daysOf, type Hours, hoursOf, type Window } from '../../events/contract/window.ts'
import { startOfDay } from './cron-pattern.ts'
import { weekdayOf } from './rule-years.ts'
import { type Zone, zoneNamed } from './zone.ts'

/** A named list of dates on which windows stay closed. `digest` tells its versions apart. */
export interface Calendar {
  dates: string[]
  digest: string
}

/** Says at which instants a window is open. It reads no clock and no store. */
export class OpeningHours {
  readonly #zone: Zone
  readonly #hours: Hours[]
  readonly #weekdays: number[] | undefined
  /** The midnights of the closed dates, in wall time. */
  readonly #closedDates: Set<number>[]
  /** The last closed stretch that `opensAt` found. Heartbeats that share a window ask about the same one. */
  #closed = { from: 0, opensAt: 0 }

  constructor({ hours, days, except = [] }: Window, timeZone: string, calendar: Calendar | undefined) {
    this.#zone = zoneNamed(timeZone)
    this.#hours = hours === undefined ? [{ from: 0, to: DAY }] : hoursOf(hours)
    this.#weekdays = days === undefined ? undefined : daysOf(days)
    this.#closedDates = [midnightsOf(except)]
    if (calendar) this.#closedDates.push(calendars.memo(calendar.digest, { context: calendar }))
  }

  isOpen(instant: number): boolean {
    const wall = instant + this.#zone.offsetAt(instant)
    const time = wall - startOfDay(wall)
    const includes = ({ from, to }: Hours): boolean =>
      from < to ? time >= from && time < to : time >= from || time < to
    return this.#isOpenOn(startOfDay(wall)) && this.#hours.some(includes)
  }

  /** The first open instant from this one on. There always is one, since the closed dates come to an end. */
  opensAt(instant: number): number {
    let time = instant
    const { from, opensAt } = this.#closed
    while (!this.isOpen(time)) time = time >= from && time < opensAt ? opensAt : this.#nextEdge(time)
    if (time > instant) this.#closed = { from: time === opensAt ? Math.min(from, instant) : instant, opensAt: time }
    return time
  }

  /** The first closed instant from this one on, or infinity if there is none up to `limit`. */
  closesAt(instant: number, limit: number): number {
    for (let time = instant; time <= limit; time = this.#nextEdge(time)) if (!this.isOpen(time)) return time
    return Number.POSITIVE_INFINITY
  }

  #isOpenOn(midnight: number): boolean {
    return (
      this.#weekdays?.includes(weekdayOf(midnight)) !== false && !this.#closedDates.some((dates) => dates.has(midnight))
    )
  }

  /** The next instant at which the window could open or close: an end of its hours, midnight, or a change of the clocks. */
  #nextEdge(instant: number): number {
    const wall = instant + this.#zone.offsetAt(instant)
    const time = wall - startOfDay(wall)
    let edge = DAY
    for (const { from, to } of this.#hours) edge = Math.min(edge, from > time ? from : DAY, to > time ? to : DAY)
    return this.#zone.changeBetween(instant, instant + edge - time) ?? instant + edge - time
  }
}

function midnightsOf(dates: string[]): Set<number> {
  return new Set(dates.map((date) => Date.parse(date)))
}

const calendars = new LRUCache<string, Set<number>, Calendar>({
  max: 500,
  memoMethod: (_digest, _stale, { context }) => midnightsOf(context.dates),
})
const known = new LRUCache<string, OpeningHours>({ max: 2000 })

/** The zone of a plan's local times: its window's, or else its recurrence's, or else UTC. */
export function timeZoneOf({ window, recurrence }: Pick<Plan, 'window' | 'recurrence'>): string {
  return window?.timeZone ?? (recurrence && 'timeZone' in recurrence ? recurrence.timeZone : 'UTC')
}

/** The opening hours of a plan that has a window. Throws if the window or its zone is invalid. */
export function openingHoursOf(
  plan: Pick<Plan, 'window' | 'recurrence'>,
  calendar?: Calendar,
): OpeningHours | undefined {
  if (!plan.window) return undefined
  const { hours, days, except } = plan.window
  const timeZone = timeZoneOf(plan)
  const key = `${timeZone}\0${hours}\0${days}\0${except}\0${calendar?.digest}`
  let opening = known.get(key)
  if (!opening) {
    opening = new OpeningHours(plan.window, timeZone, calendar)
    known.set(key, opening)
  }
  return opening
}
