import { SECOND } from '../../events/contract/time.ts'
import type { Window } from '../../index.ts'
import type { Chance } from './chance.ts'

/**
 * A history begins shortly before a whole minute, so that cron heartbeats come due. In the zone of the windows that minute
 * is an ordinary one, or the clocks skip midnight, or they go back to it, or a day begins.
 */
export const STARTS = ['2027-01-04T09:59:45Z', '2027-03-28T00:59:45Z', '2027-10-31T00:59:45Z', '2027-01-04T00:59:45Z']
const ZONE = 'Atlantic/Azores'
export const CALENDAR = 'holidays'

const format = new Intl.DateTimeFormat('sv', { timeZone: ZONE, dateStyle: 'short', timeStyle: 'medium' })

/** The local date and time of day, read from `Intl` and from nothing of Heart's. */
export function localOf(instant: number): [date: string, time: string] {
  return format.format(instant).split(' ') as [string, string]
}

/** A window that is closed twice for some seconds, soon after `now`. */
export function chooseWindow(chance: Chance, now: number): Window {
  let time = now - 3 * SECOND
  const edges = [0, 1, 2, 3].map(() => {
    time += chance.between(1, 6) * SECOND
    return localOf(time)[1]
  })
  const [closes, opens, closesAgain, opensAgain] = [...new Set(edges)].sort()
  const hours = opensAgain ? `${opens}-${closesAgain},${opensAgain}-${closes}` : `${opens}-${closes}`
  return { timeZone: ZONE, hours, calendar: chance.maybe(0.5, CALENDAR), outside: chance.pick([undefined, 'defer']) }
}

export function isOpen({ hours, calendar }: Window, holidays: string[], instant: number): boolean {
  const [date, time] = localOf(instant)
  const includes = ([from, to]: string[]) => (from < to ? time >= from && time < to : time >= from || time < to)
  return !(calendar && holidays.includes(date)) && hours.split(',').some((range) => includes(range.split('-')))
}
