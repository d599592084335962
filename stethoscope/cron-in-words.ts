import { toString as describeCron } from 'cronstrue'
import { type CronValues, cronPattern } from '../heart/timing/cron-pattern.ts'

/** A list of more items than this is harder to read than the pattern. */
const MAX_ITEMS = 12

/**
 * A cron pattern in words, or the pattern itself if there are no short and true words for it.
 *
 * The cronstrue library words a pattern's syntax, which can contradict its times: it calls a step of 45 minutes "every
 * 45 minutes", although the step restarts each hour. So it is given a pattern that is rebuilt from the values that
 * match, using only the forms that it words truly.
 */
export function cronInWords(pattern: string): string {
  try {
    const values = cronPattern(pattern).values
    const [time, date] = [timeFields(values), dateFields(values)]
    if (!time || !date) return pattern
    const fields = [...time, ...date]
    if (fields.some((field) => field.split(',').length > MAX_ITEMS)) return pattern
    const rebuilt = fields.join(' ')
    return describeCron(rebuilt, {
      use24HourTimeFormat: true,
      logicalAndDayFields: values.needsBoth,
      // Verbose mode adds "every day", which "At 08:00" needs and "Every 5 minutes" does not.
      verbose: /^\d+ [\d,]+ \* \* \*$/.test(rebuilt),
    })
  } catch {
    // A damaged heartbeat can hold an invalid pattern.
    return pattern
  }
}

function timeFields({ minutes, hours }: CronValues): string[] | undefined {
  const minute = evenStep(minutes, 60) ?? listOf(minutes)
  if (hours.length === 24) return [minute, '*']
  const stretch = stretchOf(hours, 0, 24)
  if (minutes.length === 1) return [minute, (hours.length > 2 && (evenStep(hours, 24) ?? stretch)) || hours.join()]
  // With a list of hours, cronstrue would say "Every 5 minutes, at 09:00 and 14:00".
  return stretch ? [minute, stretch] : undefined
}

function dateFields({ days, months, weekdays, needsBoth }: CronValues): string[] | undefined {
  const month = months.length === 12 ? '*' : nameList(months, 1, 12)
  const everyDay = Array.isArray(days) && days.length === 31
  const everyWeekday = Array.isArray(weekdays) && weekdays.length === 7
  if (needsBoth ? everyDay && everyWeekday : everyDay || everyWeekday) return ['*', month, '*']
  // `L`, `W` and `#` are worded truly only when they stand alone.
  if (typeof days === 'string') return everyWeekday && /^(L|LW|\d+W)$/.test(days) ? [days, month, '*'] : undefined
  if (typeof weekdays === 'string')
    return everyDay && /^\w+(L|#\d)$/.test(weekdays) ? ['*', month, weekdays] : undefined
  if (everyDay) return ['*', month, nameList(weekdays, 0, 7)]
  // Beside days, a range of weekdays would read as "and Monday through Friday", which could mean both or either.
  return [listOf(days), month, everyWeekday ? '*' : weekdays.join()]
}

/** A star with a step, if the values start at zero and keep one distance all the way round. */
function evenStep(values: number[], size: number): string | undefined {
  const step = size / values.length
  if (step === 1) return '*'
  return step < size && values.every((value, index) => value === index * step) ? `*/${step}` : undefined
}

/** The values as one range, which may wrap, if they have no gap. */
function stretchOf(values: number[], first: number, size: number): string | undefined {
  const hasNeighbour = (value: number, side: number): boolean =>
    values.includes(first + ((value - first + side + size) % size))
  const starts = values.filter((value) => !hasNeighbour(value, -1))
  return starts.length === 1 ? `${starts[0]}-${values.find((value) => !hasNeighbour(value, 1))}` : undefined
}

/** Months or weekdays: one range if there are several in a row, and otherwise each of them. */
function nameList(values: number[], first: number, size: number): string {
  return (values.length > 2 && stretchOf(values, first, size)) || values.join()
}

/** The values, with three or more in a row written as a range. */
function listOf(values: number[]): string {
  const runs: number[][] = []
  for (const value of values) {
    const run = runs.at(-1)
    if (run?.at(-1) === value - 1) run.push(value)
    else runs.push([value])
  }
  return runs.map((run) => (run.length > 2 ? `${run[0]}-${run.at(-1)}` : run.join())).join()
}
