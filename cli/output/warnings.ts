import { pino } from 'pino'
import type { Logger } from '../../events/runtime/logger.ts'
import { printStderr, withoutPasswords } from './terminal.ts'

/** A logger that prints warnings and errors as plain lines on standard error, instead of as JSON. */
export const warnings: Logger = pino(
  { level: 'warn' },
  {
    write(line: string): void {
      const { msg, cause, err } = JSON.parse(line) as { msg: string; cause?: string; err?: { message?: string } }
      printStderr(withoutPasswords(['warning', msg, cause ?? err?.message].filter(Boolean).join(': ')))
    },
  },
)
