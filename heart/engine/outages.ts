import { MAX_BATCH } from '../../events/contract/limits.ts'
import { findEntries } from '../log/event-log.ts'
import { PRESENT_FOR, REPORT_EVERY } from '../queries/status.ts'
import type { StoredHeartbeat } from '../records/stored.ts'
import type { Outage } from '../timing/delay.ts'
import { listNotes, lockNote, type Notes, setNote } from '../transaction/notes.ts'
import type { Operation } from '../transaction/operation.ts'
import type { Turn } from '../transaction/turn.ts'

/** Only heartbeats that are still overdue look at past outages, so the latest few are enough. */
const OUTAGES_KEPT = 10
/** A running Heart fires a due heartbeat, or at least some other one, within this time. */
const FIRES_WITHIN = 250
const OVERDUE_EXAMINED = 10

/** A Heart that has just started, or has not scanned for a while. */
export interface ReturningHeart {
  id: string
  /** When it last scanned, if it ever has. */
  scannedAt: number | undefined
  /** Since when it has been back. It may have applied requests, and logged them, before its first scan. */
  returnedAt: number
}

/**
 * Records an outage that ends now, if the store shows that no other Heart ran while this one was away.
 * Call it before pruning, which removes the notes of Hearts that have died.
 */
export function* recordOutage(turn: Turn, heart: ReturningHeart): Operation {
  const uptime = yield* lockUptime(turn)
  const from = yield* startOfOutage(turn, heart, uptime.stoppedAt)
  if (from === undefined || from >= turn.now) return
  const outage: Outage = { from, to: turn.now }
  yield* saveUptime(turn, { ...uptime, outages: [...uptime.outages, outage].slice(-OUTAGES_KEPT) })
}

/** Records when a stopping Heart last scanned, since its own note goes with it. */
export function* recordStop(turn: Turn, scannedAt: number): Operation {
  const uptime = yield* lockUptime(turn)
  yield* saveUptime(turn, { ...uptime, stoppedAt: Math.max(scannedAt, uptime.stoppedAt ?? scannedAt) })
}

function* startOfOutage(
  turn: Turn,
  { id, scannedAt, returnedAt }: ReturningHeart,
  stoppedAt: number | undefined,
): Operation<number | undefined> {
  const others = (yield* listNotes(turn.records, 'heart', MAX_BATCH)).filter(([other]) => other !== id)
  const reports = others.map(([, { seenAt }]) => seenAt)
  const lastSign = Math.max(...[scannedAt, stoppedAt, ...reports].filter((time) => time !== undefined))
  const latest = { order: { column: 'id', descending: true }, limit: MAX_BATCH, withoutData: true }
  const loggedAt = (yield* findEntries(turn, latest)).map(({ at }) => Number(at))
  if (Number.isFinite(lastSign) && reports.every((seenAt) => seenAt + PRESENT_FOR <= turn.now)) {
    // A Heart that dies may have worked on after its last report, up to when the next was due.
    return Math.max(lastSign, ...loggedAt.filter((at) => reports.some((seenAt) => at <= seenAt + REPORT_EVERY)))
  }

  // Another Heart reported a moment ago and may have died since, or no Heart has left a sign. What shows an outage then
  // is a heartbeat that fell due and was left alone, with nothing logged until this Heart returned.
  const lastLogged = loggedAt.find((at) => at < returnedAt)
  if (lastLogged === undefined) return undefined
  const overdue = yield* turn.records.find('heartbeats', {
    order: { column: 'wakeAt', from: Math.max(lastSign, lastLogged) + 1, to: returnedAt - FIRES_WITHIN },
    limit: OVERDUE_EXAMINED,
  })
  return overdue.find(wasLeftAlone)?.wakeAt
}

/** A heartbeat is also overdue if it has just stopped waiting for its run, or was just published for a past time. */
function wasLeftAlone({ wakeAt = 0, blocked, activeSince }: StoredHeartbeat): boolean {
  return wakeAt > Math.max(blocked?.at ?? 0, activeSince ?? 0)
}

function* lockUptime({ records }: Turn): Operation<Notes['uptime']> {
  return (yield* lockNote(records, 'uptime', 'hearts')) ?? { outages: [] }
}

function saveUptime({ records, now, settings }: Turn, uptime: Notes['uptime']): Operation {
  return setNote(records, 'uptime', 'hearts', uptime, now + settings.retention.events)
}
