import { createReadStream } from 'node:fs'
import { HeartError, messageOf, quote } from '../../events/contract/errors.ts'

const NEWLINE = 0x0a

/** The bytes of a file, or of standard input for `-`. */
export async function* chunksOf(path: string): AsyncGenerator<Buffer> {
  try {
    yield* path === '-' ? process.stdin : createReadStream(path)
  } catch (error) {
    throw new HeartError('VALIDATION_FAILED', `The file ${quote(path)} cannot be read: ${messageOf(error)}.`)
  }
}

/** Each line's bytes. One that is longer than `most` is never held, and is `undefined`. */
export async function* linesOf(chunks: AsyncIterable<Buffer>, most: number): AsyncGenerator<Buffer | undefined> {
  let parts: Buffer[] = []
  let length = 0
  const add = (part: Buffer): void => {
    length += part.length
    if (length <= most) parts.push(part)
  }
  const take = (): Buffer | undefined => {
    const line = length <= most ? Buffer.concat(parts) : undefined
    parts = []
    length = 0
    return line
  }
  for await (const chunk of chunks) {
    let start = 0
    for (let end = chunk.indexOf(NEWLINE); end >= 0; end = chunk.indexOf(NEWLINE, start)) {
      add(chunk.subarray(start, end))
      yield take()
      start = end + 1
    }
    add(chunk.subarray(start))
  }
  if (length) yield take()
}
