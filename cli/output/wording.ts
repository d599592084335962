import { shorten } from '../../events/contract/errors.ts'
import type { RunError } from '../../events/contract/records.ts'

/** `format` writes the number, for a count that may have stopped at a cap. */
export function counted(count: number, noun: string, format = (value: number) => value.toLocaleString('en')): string {
  return `${format(count)} ${noun}${count === 1 ? '' : 's'}`
}

export function errorInWords({ code, message }: RunError): string {
  return code ? `${code}: ${message}` : message
}

/** For a table. `show` has all of it. */
export function briefError(error: RunError | undefined): string | undefined {
  return error && shorten(errorInWords(error).replace(/\s+/g, ' '), 100)
}
