import { shorten } from '../../events/contract/errors.ts'
import type { RunError } from '../../events/contract/records.ts'

/** A count with its noun, such as "1 run" or "2,000 runs". Pass `format` to write the number another way. */
export function counted(count: number, noun: string, format = (value: number) => value.toLocaleString('en')): string {
  return `${format(count)} ${noun}${count === 1 ? '' : 's'}`
}

export function errorInWords({ code, message }: RunError): string {
  return code ? `${code}: ${message}` : message
}

/** An error on one short line, to fit in a table. `heart show` prints the whole error. */
export function briefError(error: RunError | undefined): string | undefined {
  return error && shorten(errorInWords(error).replace(/\s+/g, ' '), 100)
}
