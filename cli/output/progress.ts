import { remark } from './terminal.ts'
import { counted } from './wording.ts'

/** How far through a file a command is, on standard error: one line that changes on a terminal, and few in a log. */
export class Progress {
  readonly #size: number
  #lines = 0
  #bytes = 0

  /** `size` is the file's in bytes, or 0 if that is not known. */
  constructor(size: number) {
    this.#size = size
  }

  /** Counts one more line. */
  advance(bytes: number): void {
    const { isTTY } = process.stderr
    this.#bytes += bytes
    if (++this.#lines % (isTTY ? 500 : 5000)) return
    const share = this.#size ? ` (${Math.min(100, Math.floor((100 * this.#bytes) / this.#size))}%)` : ''
    const text = `${counted(this.#lines, 'line')} done${share}`
    this.clear()
    if (isTTY) process.stderr.write(text)
    else remark(text)
  }

  clear(): void {
    if (!process.stderr.isTTY) return
    process.stderr.cursorTo(0)
    process.stderr.clearLine(1)
  }
}
