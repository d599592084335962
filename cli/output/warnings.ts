import { pino } from 'pino'
import type { Logger } from '../../events/runtime/logger.ts'
import { remark, withoutPasswords } from './terminal.ts'

/** Warnings as plain lines on standard error. */
export const warnings: Logger = pino(
  { level: 'warn' },
  {
    write(line: string): void {
      const { msg, cause, err } = JSON.parse(line) as { msg: string; cause?: string; err?: { message?: string } }
      remark(withoutPasswords(['warning', msg, cause ?? err?.message].filter(Boolean).join(': ')))
    },
  },
)
