import { readCalendarText, type ZonedValue } from './calendar-text.ts'
import { quote } from './errors.ts'
import { calendarTime, ruleParts } from './rule-parts.ts'

/** A calendar rule as it is given. The start and the zone may be in the text instead, as a DTSTART line. */
export interface GivenRule {
  rrule: string
  start?: string | undefined
  timeZone?: string | undefined
}

/** A calendar rule as it is stored. `rrule` has the rule on its first line, and an EXDATE on each further one. */
export interface Rule {
  rrule: string
  /** Wall time, as in `2027-01-05T09:00`. */
  start: string
  timeZone: string
}

/** Checks a rule's syntax, and rewrites it in the one form that is stored. Throws an error that names the fault. */
export function cleanRule(given: GivenRule): Rule {
  const { rule, start: line, exceptions } = readCalendarText(given.rrule)
  ruleParts(rule)
  const start = startOf(given.start, line)
  const timeZone = zoneOf(given.timeZone, line)
  const isLocal = (zone = timeZone): boolean => [timeZone, line?.timeZone ?? ''].some((own) => sameZone(own, zone))
  const exceptionLines = exceptions.map(({ value, timeZone: zone }) => {
    const { isDate, isUtc } = calendarTime(value, 'EXDATE')
    return isDate || isUtc || isLocal(zone) ? `EXDATE:${value}` : `EXDATE;TZID="${zone}":${value}`
  })
  return { rrule: [rule, ...new Set(exceptionLines.sort())].join('\n'), start, timeZone }
}

/** Reads a date, or a date and a time with no offset, as ms as if it were UTC. `what` names it in the error. */
export function wallTimeOf(text: string, what: string): number {
  const [, date, time = '00:00', seconds = ':00'] =
    /^(\d{4}-\d\d-\d\d)(?:[T ](\d\d:\d\d)(:\d\d)?(?:\.0+)?)?$/i.exec(text.trim()) ?? []
  if (!date) throw new Error(`${what} ${quote(text)} must be a local time with no offset, such as "2027-01-05T09:00"`)
  return calendarTime(`${date}T${time}${seconds}`.replace(/[-:]/g, ''), what).wall
}

/** Writes a wall time as `wallTimeOf` reads it. */
export function wallTimeText(wall: number): string {
  return new Date(wall).toISOString().slice(0, 19).replace(/:00$/, '')
}

function startOf(option: string | undefined, line: ZonedValue | undefined): string {
  const inText = line && calendarTime(line.value, 'DTSTART').wall
  const start = option === undefined ? inText : wallTimeOf(option, 'the start')
  if (start === undefined) throw new Error('it needs a `start`, such as "2027-01-05T09:00", or a DTSTART line')
  if (start !== (inText ?? start)) throw new Error('its DTSTART and its `start` differ. Give one of them')
  return wallTimeText(start)
}

function zoneOf(option: string | undefined, line: ZonedValue | undefined): string {
  const inText = line?.value.endsWith('Z') ? 'UTC' : line?.timeZone
  // Outlook names zones as in "Romance Standard Time". Only the caller can say which IANA zone that is.
  if (option !== undefined && inText !== undefined && !sameZone(option, inText) && !inText.includes(' '))
    throw new Error(`its DTSTART is in ${quote(inText)}, and its \`timeZone\` is ${quote(option)}. Give one of them`)
  return (option ?? inText ?? 'UTC').replace(/^utc$/i, 'UTC')
}

export function sameZone(a: string, b: string): boolean {
  return a.toLowerCase() === b.toLowerCase()
}
