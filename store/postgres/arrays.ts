import type { Value } from '../store.ts'

const TYPE_IDS = { text: 25, integer: 20 }
const NULL_LENGTH = -1

/**
 * Encodes a `text[]` or `bigint[]` parameter in PostgreSQL's binary format, which the driver sends unchanged. The text
 * format is slower: every quote in a row's JSON would be escaped by the driver and unescaped by the server.
 */
export function binaryArray(type: keyof typeof TYPE_IDS, values: (Value | null | undefined)[]): Buffer {
  // The header: number of dimensions, "may hold nulls" flag, element type, length, and index of the first element.
  const header = [1, 1, TYPE_IDS[type], values.length, 1]
  let size = 4 * (header.length + values.length)
  for (const value of values) if (value != null) size += type === 'text' ? Buffer.byteLength(String(value)) : 8
  const bytes = Buffer.allocUnsafe(size)
  let at = 0
  for (const number of header) at = bytes.writeInt32BE(number, at)
  for (const value of values) {
    let length = NULL_LENGTH
    if (value != null && type === 'text') length = bytes.write(String(value), at + 4)
    else if (value != null) length = bytes.writeBigInt64BE(BigInt(value), at + 4) - at - 4
    at = bytes.writeInt32BE(length, at) + Math.max(0, length)
  }
  return bytes
}
