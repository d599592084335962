import { HeartError, messageOf } from '../../events/contract/errors.ts'

/** What a terminal obeys, or what reorders or breaks a line: C0, DEL, C1, bidi controls and Unicode's separators. */
const UNSAFE = /[\p{Control}\p{Bidi_Control}\u2028\u2029]/gu

/** Spells out each unsafe character as JSON would, so that JSON text still parses to the same value. */
export function printable(text: string): string {
  return text.replace(UNSAFE, (character) =>
    character < ' '
      ? JSON.stringify(character).slice(1, -1)
      : `\\u${character.charCodeAt(0).toString(16).padStart(4, '0')}`,
  )
}

/** Resolves once the lines have been taken, so that a slow reader holds up a long listing. */
function write(stream: NodeJS.WriteStream, lines: string[]): Promise<void> {
  const text = lines.map((line) => `${printable(line)}\n`).join('')
  return new Promise((resolve) => stream.write(text, () => resolve()))
}

/** Writes lines to standard output. Nothing in them can act on the terminal. */
export function print(lines: string[]): Promise<void> {
  return write(process.stdout, lines)
}

export function printJson(records: unknown[]): Promise<void> {
  return print(records.map((record) => JSON.stringify(record)))
}

/** A command's result: its records with `--json`, and otherwise its lines for people. */
export function present({ json }: { json?: boolean }, records: unknown[], lines: () => string[]): Promise<void> {
  return json ? printJson(records) : print(lines())
}

/** Writes lines to standard error, where they stay out of a pipe. */
export function remark(...lines: string[]): void {
  void write(process.stderr, lines)
}

/** Reports a failure, and has the command end with status 1 whatever else it does. */
export function fail(report: string): void {
  process.exitCode = 1
  remark(report)
}

/** A mistyped flag makes a URL part of an error. */
export function withoutPasswords(text: string): string {
  return text.replace(/(?<!file)(:\/+)\S*@/g, '$1***@').replace(/(password=|--tok\w*=)[^\s&'"]+/gi, '$1***')
}

export function reportOf(error: unknown): string {
  return withoutPasswords(`${error instanceof HeartError ? error.code : 'error'}: ${messageOf(error)}`)
}

/** A reader such as `head` may leave early, which is no failure. */
export function exitWhenPipeCloses(): void {
  process.stderr.on('error', () => {})
  process.stdout.on('error', (error: NodeJS.ErrnoException) => {
    if (error.code === 'EPIPE') process.exit()
    remark(`error: Cannot write the output: ${error.message}`)
    process.exit(1)
  })
}

export async function exit(): Promise<never> {
  await Promise.all([write(process.stdout, []), write(process.stderr, [])])
  process.exit()
}
