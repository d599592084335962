import { quote } from '../../events/contract/errors.ts'

// The croner library parses patterns. This file rewrites what people write and croner does not read (long names, and
// ranges that wrap), and explains the forms of other schedulers that Heart refuses.

interface Field {
  label: string
  first: number
  /** How many values there are before they repeat. */
  size: number
  /** The largest number that may be written. It is 7 for weekdays, where both 0 and 7 are Sunday. */
  largest: number
  names?: string[]
}

const FIELDS: Field[] = [
  { label: 'minute', first: 0, size: 60, largest: 59 },
  { label: 'hour', first: 0, size: 24, largest: 23 },
  { label: 'day', first: 1, size: 31, largest: 31 },
  {
    label: 'month',
    first: 1,
    size: 12,
    largest: 12,
    names: 'january february march april may june july august september october november december'.split(' '),
  },
  {
    label: 'weekday',
    first: 0,
    size: 7,
    largest: 7,
    names: 'sunday monday tuesday wednesday thursday friday saturday'.split(' '),
  },
]

const NICKNAMES = new Map([
  ['@hourly', '0 * * * *'],
  ['@daily', '0 0 * * *'],
  ['@midnight', '0 0 * * *'],
  ['@weekly', '0 0 * * 0'],
  ['@monthly', '0 0 1 * *'],
  ['@yearly', '0 0 1 1 *'],
  ['@annually', '0 0 1 1 *'],
])

export const CRON_FORMAT = 'Write minute, hour, day, month and weekday, as in "0 8 * * 1-5", or "@daily"'

/** What to say of text that is not five fields. The first entry that fits is used. */
const OTHER_FORMS: [form: RegExp, why: string][] = [
  [
    /\b(CRON_)?TZ=|\s(UTC|[a-z]+\/[a-z]\S*)$/i,
    'it names a time zone. Give the zone as `timeZone`, or as --tz in the command',
  ],
  [/^@minutely$/i, 'there is no such nickname. Write "* * * * *"'],
  [/^@every/i, 'it is an interval. Give it as `every`, such as "1h", or as --every in the command'],
  [/^@reboot$/i, 'it names no time. To run a job when the application starts, call `enqueue` there'],
  [/^@\w+$/, `there is no such nickname. Use one of ${[...NICKNAMES.keys()].join(', ')}`],
  [/^(?=(\S+\s+){5}).*(,\s|\s,)/, 'a list has a space in it, and a space ends a field. Write lists as in "MON,WED"'],
  [
    /^(\S+\s+){5,6}\S+$/,
    'it needs five fields, with no seconds, year or command. Remove those, or use `every` to repeat within a minute',
  ],
]

/** A pattern's five fields, as croner reads them. Throws an error that says what is wrong with the pattern. */
export function cronFields(pattern: string): string[] {
  const text = pattern.trim()
  const fields = (NICKNAMES.get(text.toLowerCase()) ?? text).split(/\s+/)
  // croner would take text with a colon for a date.
  if (fields.length !== FIELDS.length || /[:=@]/.test(fields.join(''))) {
    throw new Error(OTHER_FORMS.find(([form]) => form.test(text))?.[1] ?? `it needs five fields. ${CRON_FORMAT}`)
  }
  return FIELDS.map((field, index) => unwrapRanges(shortenNames(fields[index] ?? '', field), field))
}

/** Cuts each name, such as "Thursday" or "Thurs", to three letters. An L after a weekday's name is kept. */
function shortenNames(text: string, { label, names }: Field): string {
  if (!names) return text
  const isName = (word: string): boolean => word.length >= 3 && names.some((name) => name.startsWith(word))
  return text.replace(/[a-z]{2,}/gi, (written) => {
    const word = written.toLowerCase()
    if (isName(word)) return word.slice(0, 3)
    if (word.endsWith('l') && isName(word.slice(0, -1))) return `${word.slice(0, 3)}L`
    throw new Error(`${quote(written)} is not a ${label}. ${CRON_FORMAT}`)
  })
}

/** Replaces each range that runs past the field's last value, such as the hours `22-2`, with a list of its values. */
function unwrapRanges(text: string, { label, first, size, largest, names = [] }: Field): string {
  const numberOf = (value: string): number =>
    /\d/.test(value) ? Number(value) : first + names.findIndex((name) => name.startsWith(value))
  const range = /(?<=^\+?|,)(\d+|[a-z]{3})-(\d+|[a-z]{3})(?:\/(\d+))?(#\w+|L)?(?=,|$)/gi
  return text.replace(range, (written, start: string, end: string, stride = '1', nth = '') => {
    const [from, to, step] = [numberOf(start), numberOf(end), Number(stride)]
    if (from <= to) return written
    if (to < first || from > largest || step < 1 || step > size)
      throw new Error(
        `the ${label} range ${quote(written)} needs ends from ${first} to ${largest}, and a step from 1 to ${size}`,
      )
    const count = Math.floor((to + size - from) / step) + 1
    return Array.from({ length: count }, (_, n) => `${first + ((from - first + n * step) % size)}${nth}`).join(',')
  })
}
