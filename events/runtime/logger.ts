import { pino } from 'pino'
import { z } from 'zod'

export type { Logger } from 'pino'

export const loggerOption = z.custom<pino.Logger>(
  (value) => typeof (value as pino.Logger | undefined)?.child === 'function',
  'must be a pino logger',
)

/** Warnings and errors, as JSON lines on standard output. */
export function defaultLogger(): pino.Logger {
  return pino({ level: 'warn' })
}
