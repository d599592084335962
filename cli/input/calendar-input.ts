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
  return (await textOf(given)).split(/[\s,;"]+/).filter(Boolean)
}
