import type { Value } from '../store.ts'

const TYPE_IDS = { text: 25, integer: 20 }
const NULL_LENGTH = -1

/**
 * An array of `text` or `bigint` in PostgreSQL's binary form, which the driver sends as it is.
 * As text, each quote in a record's JSON would be escaped here and unescaped there.
 */
export function binaryArray(type: keyof typeof TYPE_IDS, values: (Value | null | undefined)[]): Buffer {
  // One dimension, which may hold nulls, of this type and length, counted from 1.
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
