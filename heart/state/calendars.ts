import { type Failure, quote } from '../../events/contract/errors.ts'
import type { Plan } from '../../events/contract/plan.ts'
import type { StoredHeartbeat } from '../records/stored.ts'
import { type Calendar, type OpeningHours, openingHoursOf } from '../timing/opening-hours.ts'
import { noteId } from '../transaction/notes.ts'
import type { Operation } from '../transaction/operation.ts'
import type { Turn } from '../transaction/turn.ts'

/** Loads the calendars that these heartbeats name, for `calendarOf` and `hoursOf`. */
export function loadCalendars({ records }: Turn, heartbeats: { plan: Plan }[]): Operation {
  const names = heartbeats.flatMap(({ plan }) => plan.window?.calendar ?? [])
  return records.readAll('notes', [...new Set(names)].map(calendarId))
}

export function calendarId(name: string): string {
  return noteId('calendar', name)
}

/** The calendar that a plan names. It is `undefined` if the plan names none, or the calendar is missing or damaged. */
export function* calendarOf({ records }: Turn, { window }: Plan, lock?: 'lock'): Operation<Calendar | undefined> {
  if (window?.calendar === undefined) return undefined
  const calendar = (yield* records[lock ?? 'read']('notes', calendarId(window.calendar)))?.value as Calendar | undefined
  return Array.isArray(calendar?.dates) ? calendar : undefined
}

/** The opening hours of a stored heartbeat. If they cannot be read it has none here, and is paused when it comes due. */
export function* hoursOf(turn: Turn, { plan }: StoredHeartbeat): Operation<OpeningHours | undefined> {
  const calendar = yield* calendarOf(turn, plan)
  try {
    return openingHoursOf(plan, calendar)
  } catch {
    return undefined
  }
}

/** Says so if a plan names a calendar, and `calendarOf` did not find it. */
export function missingCalendar({ window }: Plan, found: Calendar | undefined): Failure | undefined {
  if (found || window?.calendar === undefined) return undefined
  return {
    code: 'NOT_FOUND',
    message: `There is no calendar ${quote(window.calendar)}. Store it with \`setCalendar\` first.`,
  }
}
