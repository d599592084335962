import { DAY, iso } from '../../events/contract/time.ts'
import type { StoredHeartbeat } from '../records/stored.ts'
import { type FireDecision, type Skip, untilOf } from './fire-decision.ts'
import type { OpeningHours } from './opening-hours.ts'
import { defers, firstOpen } from './placement.ts'
import { seriesOf } from './series.ts'

/** After a longer outage, older occurrences are all logged as missed, and not stretch by stretch. */
const ITEMIZED = 31 * DAY

/** What a window does with the overdue occurrences of a heartbeat, before the other policies see them. */
export interface WindowDecision {
  /** The leading stretches that are skipped, each with the occurrence that follows it. */
  skips: (Skip & { next: number })[]
  /** The heartbeat as the other policies are to see it: only with occurrences that may fire. Unset if it has none. */
  allowed: StoredHeartbeat | undefined
  /** For a deferred fire: when the window opened, and how many earlier occurrences the fire covers. */
  deferred?: { until: number; covered: number }
}

/** The heartbeat must have been placed, and be due. So its window is open, unless it will not fire. */
export function decideWindow(heartbeat: StoredHeartbeat, hours: OpeningHours, now: number): WindowDecision {
  return defers(heartbeat) ? defer(heartbeat, hours, now) : skipClosed(heartbeat, hours, now)
}

/** Deferred occurrences become one, the latest, which is due at the opening. So its lateness counts from there. */
function defer(heartbeat: StoredHeartbeat, hours: OpeningHours, now: number): WindowDecision {
  const { plan, nextFor, opensAt = nextFor, offset = 0 } = heartbeat
  const upTo = Math.min(plan.missed === 'all' ? opensAt : now - offset, untilOf(plan))
  const series = plan.recurrence && seriesOf(plan.recurrence)
  const { count, last } = series?.span(nextFor, Math.max(nextFor, upTo)) ?? { count: 1, last: nextFor }
  const until = Math.max(opensAt, hours.opensAt(last))
  if (opensAt <= nextFor && until === last) return { skips: [], allowed: between(heartbeat, nextFor, last) }
  const allowed = { ...between(heartbeat, last, last), offset: Math.min(until + offset, now) - last }
  return { skips: [], allowed, deferred: { until, covered: count - 1 } }
}

/** Adds the earlier deferred occurrences to what was decided for the latest. */
export function withDeferred({ skip, fire, next }: FireDecision, covered: number): FireDecision {
  return { next, skip: skip && { ...skip, count: skip.count + covered }, fire: fire && { ...fire, missed: covered } }
}

/** Skips the leading closed stretch. After an outage it skips on to the last open one, so that there is one catch-up. */
function skipClosed(heartbeat: StoredHeartbeat, hours: OpeningHours, now: number): WindowDecision {
  const { plan, nextFor, opensAt = nextFor, offset = 0, neverOpens } = heartbeat
  const series = seriesOf(plan.recurrence as NonNullable<typeof plan.recurrence>)
  const horizon = Math.min(now - offset, untilOf(plan))
  const skips: WindowDecision['skips'] = []
  let next = nextFor
  const openFrom = (time: number): ReturnType<typeof firstOpen> => firstOpen(series, hours, next, time, horizon)
  const skipBefore = (end: number, reason: Skip['reason']): void => {
    const to = Math.min(end - 1, horizon)
    if (next > to) return
    const span = series.span(next, to)
    next = series.next(span.last)
    skips.push({ ...span, reason, next })
  }

  skipBefore(opensAt, 'window')
  if (neverOpens || next > horizon) return { skips, allowed: undefined }
  if (plan.missed === 'all') {
    const end = Math.min(horizon, next + DAY)
    return { skips, allowed: between(heartbeat, next, Math.min(end, hours.closesAt(next, end) - 1)) }
  }

  const recent = next < horizon - ITEMIZED ? openFrom(horizon - ITEMIZED) : undefined
  if (recent?.fires) skipBefore(recent.at, 'missed')
  for (let open = next; ; ) {
    const closes = hours.closesAt(open, horizon)
    const following = closes <= horizon ? openFrom(closes) : undefined
    if (!following?.fires) return { skips, allowed: between(heartbeat, next, Math.min(horizon, closes - 1)) }
    if (series.after(open, closes - 1) < following.at) {
      skipBefore(closes, 'missed')
      skipBefore(following.at, 'window')
    }
    open = following.at
  }
}

function between(heartbeat: StoredHeartbeat, first: number, last: number): StoredHeartbeat {
  return { ...heartbeat, nextFor: first, plan: { ...heartbeat.plan, until: iso(last) } }
}
