import { HeartError, messageOf, shorten } from '../../events/contract/errors.ts'

const utf8 = new TextDecoder('utf-8', { fatal: true })
const STRING_OR_NUMBER = /"[^"\\]*(?:\\.[^"\\]*)*"|-?\d[\d.eE+-]*/g

function refuse(what: string, why: string): HeartError {
  return new HeartError('VALIDATION_FAILED', `${what} ${why}`)
}

/** The text of UTF-8 bytes, without a byte order mark. UTF-16 can pass for UTF-8, but for its NULs. */
export function textOf(bytes: Uint8Array, what: string): string {
  try {
    if (!bytes.includes(0)) return utf8.decode(bytes)
  } catch {}
  throw refuse(what, 'is not UTF-8 text. Save the file as UTF-8.')
}

/** Refuses a number that would be stored as another, as a 64-bit id would. */
export function parseJson(text: string, what: string, fix = ''): unknown {
  let value: unknown
  try {
    value = JSON.parse(text)
  } catch (error) {
    throw refuse(what, `is not JSON: ${messageOf(error)}. ${fix}`.trimEnd())
  }
  const changed = /\d{16}|\de\+?\d{3}/i.test(text) && text.match(STRING_OR_NUMBER)?.find(isChangedByReading)
  if (changed)
    throw refuse(
      what,
      `holds the number ${shorten(changed, 40)}, which is too large to keep exactly. Put it in quotes.`,
    )
  return value
}

function isChangedByReading(token: string): boolean {
  if (token.startsWith('"')) return false
  const number = Number(token)
  return !Number.isFinite(number) || (/^-?\d{16,}$/.test(token) && String(number) !== token)
}
