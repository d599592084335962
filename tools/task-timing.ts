import { exactDuration } from '../events/contract/duration-in-words.ts'
import { HeartError, quote, validate } from '../events/contract/errors.ts'
import { type Plan, recurrence as recurrenceSchema } from '../events/contract/plan.ts'
import { wallTimeOf, wallTimeText } from '../events/contract/rule.ts'
import { duration, END_OF_TIME, instant, iso, MINUTE, millis } from '../events/contract/time.ts'
import { DAY_NAMES } from '../events/contract/window.ts'
import { openingHoursOf } from '../heart/timing/opening-hours.ts'
import { firstOpen } from '../heart/timing/placement.ts'
import { seriesOf } from '../heart/timing/series.ts'
import { zoneNamed } from '../heart/timing/zone.ts'
import { windowInWords } from '../stethoscope/recurrence-in-words.ts'
import type { ToolSettings } from './options.ts'

/** When a model wants a task to run. What it left out, or gave as null or empty text, is `undefined`. */
export type When = Partial<Record<'after' | 'at' | 'every' | 'cron' | 'rrule', string | undefined>>
type Timing = Pick<Plan, 'runAt' | 'recurrence' | 'until'>

export function mistake(message: string): HeartError {
  return new HeartError('VALIDATION_FAILED', message)
}

/** An instant as the user's clocks show it, in the form that `at` takes. */
export function localTime(time: number, timeZone: string): string {
  return wallTimeText(time + zoneNamed(timeZone).offsetAt(time))
}

export function localWeekday(time: number, timeZone: string): string {
  return DAY_NAMES[new Date(time + zoneNamed(timeZone).offsetAt(time)).getUTCDay()] ?? ''
}

/** Turns a model's words into a heartbeat's times. Throws an error that tells the model how to mend them. */
export function timingOf(when: When, settings: ToolSettings, now: number): Timing {
  const { timeZone, minInterval, expireAfter } = settings
  const start = startOf(when, timeZone, now)
  const recurrence = recurrenceOf(when, start, timeZone, now)
  const runAt = start === undefined ? undefined : iso(start)
  if (!recurrence) {
    if (!runAt) throw mistake('Say when: give `after` or `at` to run once, or `every`, `cron` or `rrule` to repeat.')
    return { runAt }
  }
  const series = seriesOf(recurrence)
  if (series.shortestGap() < minInterval)
    throw mistake(`That repeats too often. A task may repeat at most every ${exactDuration(minInterval)}.`)
  const [first, until] = [series.first(start, now), now + expireAfter]
  if (first > END_OF_TIME) throw mistake('That rule has no time left in the future. Check its COUNT and UNTIL.')
  if (first > until)
    throw mistake(
      `A repeating task ends after ${exactDuration(expireAfter)}, and this would first run at ${localTime(first, timeZone)}. Schedule it once instead, with \`at\` alone.`,
    )
  // An interval with no start may keep the times of the task that it replaces, so only the Heart can judge it.
  const skips = settings.window?.outside !== 'defer' && (start !== undefined || !('every' in recurrence))
  const hours = skips && openingHoursOf(settings)
  if (hours && !firstOpen(series, hours, first, first, until).fires) throw neverRuns(settings, recurrence)
  return { runAt, recurrence, until: iso(until) }
}

/** A model cannot see or change the window, so it is told the hours. */
export function neverRuns({ window }: ToolSettings, recurrence: Plan['recurrence']): HeartError {
  return mistake(`That would never run. Choose times at which tasks may run. ${windowInWords({ window, recurrence })}.`)
}

function startOf({ after, at }: When, timeZone: string, now: number): number | undefined {
  if (after && at) throw mistake('Give `after` or `at`, not both.')
  if (after) return now + lengthOf(after, 'after')
  if (!at) return undefined
  const time = instantOf(at, timeZone)
  if (time < now) throw mistake(`${quote(at)} is in the past. It is now ${localTime(now, timeZone)} for the user.`)
  return time
}

function instantOf(at: string, timeZone: string): number {
  const withOffset = instant.safeParse(at).data
  if (withOffset) return Date.parse(withOffset)
  try {
    if (at.includes(':')) return zoneNamed(timeZone).instantsOf(wallTimeOf(at, '`at`'))[0]
  } catch {}
  throw mistake(
    `\`at\` needs a date and a time of day in local time, such as "2027-01-05T09:00". ${quote(at)} is not a real date and time.`,
  )
}

/** A bare number is refused: Heart would read it as ms, which no model means. */
function lengthOf(text: string, field: string): number {
  if (!/[a-z]/i.test(text)) throw mistake(`\`${field}\` needs a unit, as in "90m", "2h" or "3d".`)
  return millis(validate(duration, text, `\`${field}\``))
}

function recurrenceOf(when: When, start: number | undefined, timeZone: string, now: number): Plan['recurrence'] {
  const { at, every, cron, rrule } = when
  if ([every, cron, rrule].filter(Boolean).length > 1)
    throw mistake(
      'Give only one of `every`, `cron` and `rrule`. For two schedules, make two tasks with different names.',
    )
  if (every) return { every: lengthOf(every, 'every') || 1 }
  if (cron) return validate(recurrenceSchema, { cron, timeZone }, '`cron`')
  if (!rrule) return undefined
  const hasStart = /DTSTART/i.test(rrule)
  if (start === undefined && !hasStart && !/BYHOUR=/i.test(rrule))
    throw mistake('`rrule` needs `at`, the local date and time from which it repeats.')
  // A wall time that the clocks skip on the first day must still be the time of all the others.
  const asWritten = at && !instant.safeParse(at).success ? at : undefined
  // A start within a minute is rounded up. Rounded down it would lie before `runAt`, and the first day would be lost.
  const rounded = start === undefined ? undefined : localTime(Math.ceil(start / MINUTE) * MINUTE, timeZone)
  const begins = hasStart ? undefined : (asWritten ?? rounded ?? startFromNow(rrule, timeZone, now))
  return validate(recurrenceSchema, { rrule, start: begins, timeZone }, '`rrule`')
}

/** The start of a rule that was given none: today, or with a COUNT its next match, so that none of those is in the past. */
function startFromNow(rrule: string, timeZone: string, now: number): string {
  const today = localTime(now, timeZone).slice(0, 10)
  const endless = rrule.replace(/;COUNT=\d+|COUNT=\d+;/i, '')
  if (endless === rrule) return today
  const rule = validate(recurrenceSchema, { rrule: endless, start: today, timeZone }, '`rrule`')
  const first = seriesOf(rule).first(undefined, now)
  return first > END_OF_TIME ? today : localTime(first, timeZone)
}
