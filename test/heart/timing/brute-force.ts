export const MINUTE = 60_000
export const HOUR = 60 * MINUTE
export const DAY = 24 * HOUR

/** A cron field as it is written, with the values that it stands for. */
export interface Field {
  text: string
  values: number[]
}

const formats = new Map<string, Intl.DateTimeFormat>()
const offsets = new Map<string, number>()

/** What a zone's clocks show at an instant, as if it were UTC. In the years tested, clocks change on a quarter hour. */
export function wallTime(timeZone: string, instant: number): number {
  const quarter = instant - (instant % (15 * MINUTE))
  const key = `${timeZone} ${quarter}`
  if (!formats.has(timeZone)) {
    formats.set(timeZone, new Intl.DateTimeFormat('sv-SE', { timeZone, dateStyle: 'short', timeStyle: 'medium' }))
  }
  if (!offsets.has(key)) offsets.set(key, Date.parse(`${formats.get(timeZone).format(quarter)}Z`) - quarter)
  return instant + offsets.get(key)
}

/** The starts of the UTC days of a year on which a zone's clocks change. */
export function daysOfChange(timeZone: string, year: number): number[] {
  const days = Array.from({ length: 365 }, (_, day) => Date.UTC(year, 0, 1 + day))
  return days.filter((day) => wallTime(timeZone, day + DAY) - wallTime(timeZone, day) !== DAY)
}

function matches([minute, hour, day, month, weekday]: Field[], wall: number): boolean {
  const date = new Date(wall)
  const onDay = day.values.includes(date.getUTCDate())
  const onWeekday = weekday.values.includes(date.getUTCDay())
  return (
    minute.values.includes(date.getUTCMinutes()) &&
    hour.values.includes(date.getUTCHours()) &&
    month.values.includes(date.getUTCMonth() + 1) &&
    (day.text === '*' || weekday.text === '*' ? onDay && onWeekday : onDay || onWeekday)
  )
}

/**
 * The daylight-saving rule, read by watching the clocks minute by minute. It shares nothing with the real code.
 * A minute runs if the clocks reach or pass a matching time that they have never shown,
 * or if they show one again and the pattern covers every hour.
 */
export function occurrencesBetween(fields: Field[], timeZone: string, after: number, to: number): number[] {
  const found: number[] = []
  const start = after - (after % MINUTE) - 3 * HOUR
  let furthest = wallTime(timeZone, start)
  for (let instant = start; instant <= to; instant += MINUTE) {
    const wall = wallTime(timeZone, instant)
    let runs = fields[1].values.length === 24 && matches(fields, wall)
    while (furthest < wall) {
      furthest += MINUTE
      runs ||= matches(fields, furthest)
    }
    if (runs && instant > after) found.push(instant)
  }
  return found
}
