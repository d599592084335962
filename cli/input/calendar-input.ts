import { HeartError, quote } from '../../events/contract/errors.ts'
import { localDate } from '../../events/contract/window.ts'
import { readText } from './files.ts'

const MAX_FILE_BYTES = 1024 * 1024

/** The value of a flag, or the text of a file if the value is `@` and its path. */
async function textOf(given: string): Promise<string> {
  return given.startsWith('@')
    ? readText(given.slice(1), 'The file', MAX_FILE_BYTES, 'it may have at most 1 MiB')
    : given
}

export function readRule(given: string): Promise<string> {
  return textOf(given)
}

/** Dates with commas, semicolons, spaces or line ends between them. A spreadsheet may have put quotes around each. */
export async function readDates(given: string): Promise<string[]> {
  const dates = (await textOf(given)).split(/[\s,;"]+/).filter(Boolean)
  // A failed download leaves an empty file, which must not open every holiday.
  if (!dates.length && given.startsWith('@'))
    throw new HeartError('VALIDATION_FAILED', `The file ${quote(given.slice(1))} has no dates. To give none, pass "".`)
  const wrong = dates.find((date) => !localDate.safeParse(date).success)
  if (wrong === undefined) return dates
  throw new HeartError('VALIDATION_FAILED', `${quote(wrong)} is not a date. Give only dates such as 2027-12-25.`)
}
