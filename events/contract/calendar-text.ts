import { quote } from './errors.ts'

// Finds the lines that say when an event repeats, in text as calendars export it (RFC 5545).

/** A DTSTART, or one value of an EXDATE. */
export interface ZonedValue {
  value: string
  timeZone: string | undefined
}

export interface CalendarText {
  /** In capitals, with no spaces. */
  rule: string
  start: ZonedValue | undefined
  exceptions: ZonedValue[]
}

/** Properties that say nothing of when an event starts. */
const DESCRIPTIVE = new Set(
  `ATTACH ATTENDEE CALSCALE CATEGORIES CLASS COLOR COMMENT CONFERENCE CONTACT CREATED DESCRIPTION DTEND DTSTAMP DUE DURATION
  GEO IMAGE LAST-MODIFIED LOCATION METHOD NAME ORGANIZER PRIORITY PRODID RELATED-TO RESOURCES SEQUENCE STATUS SUMMARY TRANSP
  UID URL VERSION`.split(/\s+/),
)
/** Components that have times and rules of their own, which are not the event's. */
const ASIDES = ['VTIMEZONE', 'VALARM']

/** A line that starts with a space continues the one before, unless it is only indented, as in a template literal. */
const FOLD = /\n[ \t](?![ \t]*(?:BEGIN|END|DTSTART|[RE]X?(?:RULE|DATE))[:;])/gi
const PROPERTY = /^([a-z][\w-]*)((?:;[\w-]+=(?:"[^"]*"\s*|[^";:]*))+|\s*):(.*)$/i

/** Throws an error that names the line at fault. */
export function readCalendarText(text: string): CalendarText {
  const found = { RRULE: [] as string[], DTSTART: [] as ZonedValue[], EXDATE: [] as ZonedValue[] }
  let aside: string | undefined
  for (const line of linesOf(text)) {
    const [, written = 'RRULE', parameters = '', rest = line] = PROPERTY.exec(line) ?? []
    const [name, value] = [written.toUpperCase(), rest.replace(/\s/g, '').toUpperCase()]
    if (aside) aside = name === 'END' && value === aside ? undefined : aside
    else if (name === 'BEGIN' || name === 'END') aside = name === 'BEGIN' && ASIDES.includes(value) ? value : undefined
    else if (name === 'RRULE') found.RRULE.push(value.replace(/(?<!;);+$/, ''))
    else if (name === 'DTSTART' || name === 'EXDATE') found[name].push(...zonedValues(value, parameters))
    else if (name === 'STATUS' && value === 'CANCELLED') throw new Error('its event has STATUS:CANCELLED')
    else if (!DESCRIPTIVE.has(name) && !name.startsWith('X-'))
      throw new Error(`${quote(name)} is not supported. Use RRULE, DTSTART and EXDATE`)
  }
  const [rule, second] = found.RRULE
  if (!rule) throw new Error('it has no RRULE, such as "FREQ=WEEKLY;BYDAY=TU"')
  if (second !== undefined) throw new Error(`it has a second RRULE, or a line that is no property: ${quote(second)}`)
  if (found.DTSTART.length > 1) throw new Error('it has more than one DTSTART. Give one event at a time')
  return { rule, start: found.DTSTART[0], exceptions: found.EXDATE }
}

function linesOf(text: string): string[] {
  const lines = text.replace(/\r\n?/g, '\n').trim().replace(FOLD, '').split('\n')
  return lines.map((line) => line.trim()).filter(Boolean)
}

function zonedValues(values: string, parameters: string): ZonedValue[] {
  const [, quoted, plain] = /;TZID=(?:"([^"]*)"|([^;]*))/i.exec(parameters) ?? []
  return values.split(',').map((value) => ({ value, timeZone: (quoted ?? plain)?.trim() }))
}
