import { HeartError } from '../../events/contract/errors.ts'
import type { Plan } from '../../events/contract/plan.ts'
import { END_OF_TIME, millis } from '../../events/contract/time.ts'
import { fractionOf } from '../../events/runtime/ids.ts'
import type { StoredHeartbeat } from '../records/stored.ts'
import { dueTime } from '../records/views.ts'
import { endReason, untilOf } from './fire-decision.ts'
import type { OpeningHours } from './opening-hours.ts'
import { type Series, seriesOf } from './series.ts'

// A heartbeat with a window sleeps through closed time. Its `nextFor` stays at the first occurrence that no event has
// accounted for, and its `opensAt` is when it will really fire. The occurrences in between are accounted for then.

/** A search for an open occurrence gives up after this many closed stretches. With one a day, that is over a year. */
const MAX_CLOSED_STRETCHES = 800

/** When a heartbeat acts next. Without `fires`, it has no open occurrence left, and only logs those that it skipped. */
export interface Opening {
  at: number
  fires: boolean
  isHeldUp?: true
}

export function defers({ plan, isRescheduled }: StoredHeartbeat): boolean {
  return !plan.recurrence || plan.window?.outside === 'defer' || isRescheduled === true
}

/** The first occurrence from `from` up to `until` that lies in open time, among `occurrence` and those that follow it. */
export function firstOpen(
  series: Series,
  hours: OpeningHours,
  occurrence: number,
  from: number,
  until: number,
): Opening {
  let at = from
  let next = series.after(occurrence, from - 1)
  for (let stretch = 0; stretch < MAX_CLOSED_STRETCHES && next <= until; stretch++) {
    at = hours.opensAt(next)
    if (at === next) return { at, fires: true }
    next = series.after(next, at - 1)
  }
  return { at: Math.min(at, until + 1), fires: false }
}

/** Throws if a recurrence that begins with the occurrence `first` would never fire, because its window skips them all. */
export function requireOpening(plan: Plan, first: number, hours: OpeningHours | undefined): void {
  if (!hours || !plan.recurrence || plan.window?.outside === 'defer' || first > END_OF_TIME) return
  if (firstOpen(seriesOf(plan.recurrence), hours, first, first, END_OF_TIME).fires) return
  throw new HeartError(
    'VALIDATION_FAILED',
    "The window is never open at a time of this recurrence, so it would never fire. Change one of them, or set `outside: 'defer'`.",
  )
}

/** Sets when a heartbeat will really fire. Call it whenever `nextFor` or the window has changed, and before a fire. */
export function place(heartbeat: StoredHeartbeat, hours: OpeningHours | undefined, now: number): void {
  if (!hours) return
  const { id, plan, nextFor } = heartbeat
  const { at, fires, isHeldUp } = openingOf(heartbeat, hours, now)
  heartbeat.opensAt = at > nextFor ? at : undefined
  heartbeat.neverOpens = !fires || undefined
  heartbeat.isHeldUp = isHeldUp
  if (!plan.spread) return
  // The spread shrinks to the time that the window stays open.
  const spread = millis(plan.spread)
  heartbeat.offset = Math.floor(fractionOf(id) * Math.min(spread, hours.closesAt(at, at + spread) - at))
}

function openingOf(heartbeat: StoredHeartbeat, hours: OpeningHours, now: number): Opening {
  const { plan, nextFor, opensAt = nextFor, offset = 0 } = heartbeat
  const series = plan.recurrence && !defers(heartbeat) ? seriesOf(plan.recurrence) : undefined
  const catchesUp = plan.missed === 'all'
  const deferredFrom = (time: number): Opening => ({ at: hours.opensAt(time), fires: true })
  const firstFrom = (time: number): Opening =>
    series ? firstOpen(series, hours, nextFor, time, untilOf(plan)) : deferredFrom(time)

  // Time that has passed as closed stays so, even if the window or its calendar has changed since.
  const opening = firstFrom(
    series && catchesUp && heartbeat.isHeldUp ? nextFor : Math.max(nextFor, Math.min(opensAt, now)),
  )
  if (opening.at > now || !opening.fires || hours.isOpen(now)) return opening
  // It is overdue, and the window has closed meanwhile.
  const isTooLate =
    !plan.recurrence && plan.maxLateness !== undefined && now > opening.at + offset + millis(plan.maxLateness)
  if (isTooLate) return opening
  return series && catchesUp ? { ...deferredFrom(now), isHeldUp: true } : firstFrom(now)
}

/**
 * Up to `most` of the next times at which a heartbeat will really fire.
 * The list stops at `until` or `maxFires`, or if the recurrence is unreadable.
 */
export function comingTimes(stored: StoredHeartbeat, hours: OpeningHours | undefined, most: number): number[] {
  const heartbeat = { ...stored, fires: stored.fires ?? 0 }
  const times: number[] = []
  try {
    while (times.length < most && !endReason(heartbeat) && !heartbeat.neverOpens) {
      const { plan, nextFor, opensAt = nextFor } = heartbeat
      times.push(dueTime(heartbeat))
      if (!plan.recurrence) break
      heartbeat.nextFor = seriesOf(plan.recurrence).after(nextFor, Math.max(nextFor, opensAt))
      heartbeat.isRescheduled = undefined
      heartbeat.fires++
      if (!endReason(heartbeat)) place(heartbeat, hours, heartbeat.nextFor)
    }
  } catch {}
  return times
}
