import { HeartError, messageOf } from '../../events/contract/errors.ts'

/**
 * Characters that can control a terminal, or reorder or break a line: the C0 and C1 controls, DEL, bidirectional
 * controls, and Unicode's line and paragraph separators.
 */
const UNSAFE = /[\p{Control}\p{Bidi_Control}\u2028\u2029]/gu

/** Replaces each unsafe character with its JSON escape, so that JSON text still parses to the same value. */
export function printable(text: string): string {
  return text.replace(UNSAFE, (character) =>
    character < ' '
      ? JSON.stringify(character).slice(1, -1)
      : `\\u${character.charCodeAt(0).toString(16).padStart(4, '0')}`,
  )
}

/** Resolves once the stream has flushed the lines, so that a long listing waits for a slow reader (backpressure). */
function write(stream: NodeJS.WriteStream, lines: string[]): Promise<void> {
  const text = lines.map((line) => `${printable(line)}\n`).join('')
  return new Promise((resolve) => stream.write(text, () => resolve()))
}

/** Writes lines to standard output, with control characters escaped so that they cannot affect the terminal. */
export function print(lines: string[]): Promise<void> {
  return write(process.stdout, lines)
}

export function printJson(records: unknown[]): Promise<void> {
  return print(records.map((record) => JSON.stringify(record)))
}

/** Prints a command's result: `records` as JSON lines with `--json`, and otherwise the text from `lines`. */
export function printResult({ json }: { json?: boolean }, records: unknown[], lines: () => string[]): Promise<void> {
  return json ? printJson(records) : print(lines())
}

/** Writes lines to standard error, so that they do not mix with results that are piped to another program. */
export function printStderr(...lines: string[]): void {
  void write(process.stderr, lines)
}

/** Prints a failure and sets the exit status to 1. It does not stop the command. */
export function fail(report: string): void {
  process.exitCode = 1
  printStderr(report)
}

/** Masks passwords and tokens. An error can quote a URL that holds one, for example after a mistyped flag. */
export function withoutPasswords(text: string): string {
  return text.replace(/(?<!file)(:\/+)\S*@/g, '$1***@').replace(/(password=|--tok\w*=)[^\s&'"]+/gi, '$1***')
}

/** Formats an error as `CODE: message`, with passwords masked. */
export function formatError(error: unknown): string {
  return withoutPasswords(`${error instanceof HeartError ? error.code : 'error'}: ${messageOf(error)}`)
}

/**
 * Exits quietly when a reader such as `head` closes the pipe early. Any other error on standard output is a failure.
 */
export function exitWhenPipeCloses(): void {
  process.stderr.on('error', () => {})
  process.stdout.on('error', (error: NodeJS.ErrnoException) => {
    if (error.code === 'EPIPE') process.exit()
    printStderr(`error: Cannot write the output: ${error.message}`)
    process.exit(1)
  })
}

/** Ends the process once standard output and standard error are flushed. */
export async function exit(): Promise<never> {
  await Promise.all([write(process.stdout, []), write(process.stderr, [])])
  process.exit()
}
