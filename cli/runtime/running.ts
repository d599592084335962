import { pino } from 'pino'
import { HeartError } from '../../events/contract/errors.ts'
import type { Logger } from '../../events/runtime/logger.ts'
import { printable } from '../output/terminal.ts'

/** JSON lines on standard output. */
export function serviceLogger(level: string): Logger {
  return pino({ level, hooks: { streamWrite: (line) => `${printable(line.trimEnd())}\n` } })
}

/** Resolves at the first SIGTERM or SIGINT. Later ones are ignored, since npm passes on one that its child also got. */
export function stopSignal(): Promise<NodeJS.Signals> {
  return new Promise((resolve) => process.on('SIGTERM', resolve).on('SIGINT', resolve))
}

export interface Runnable {
  name: string
  /** Resolves once it is ready, however long that takes. */
  start(): Promise<unknown>
  stop(): Promise<unknown>
}

/** Runs a service until a signal comes, which may be before it is ready. */
export async function runUntilStopped({ name, start, stop }: Runnable, logger: Logger): Promise<void> {
  const stopping = stopSignal()
  try {
    const isReady = await Promise.race([start().then(() => true), stopping.then(() => false)])
    if (isReady) logger.info(`${name} is ready`)
    logger.info({ signal: await stopping }, `${name} is stopping`)
  } finally {
    await stop()
  }
  logger.info(`${name} has stopped`)
}

export function missing(flag: string, meaning: string): never {
  throw new HeartError('VALIDATION_FAILED', `Give --${flag}, or set HEART_${flag.toUpperCase()}: ${meaning}.`)
}
