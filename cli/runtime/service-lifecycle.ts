import { pino } from 'pino'
import { HeartError } from '../../events/contract/errors.ts'
import type { Logger } from '../../events/runtime/logger.ts'
import { printable } from '../output/terminal.ts'

/** The logger of the long-running commands, which writes JSON lines on standard output. */
export function serviceLogger(level: string): Logger {
  return pino({ level, hooks: { streamWrite: (line) => `${printable(line.trimEnd())}\n` } })
}

/**
 * Resolves at the first SIGTERM or SIGINT. Later signals are ignored, because under npm one signal can arrive twice:
 * once directly, and once forwarded by npm.
 */
export function stopSignal(): Promise<NodeJS.Signals> {
  return new Promise((resolve) => process.on('SIGTERM', resolve).on('SIGINT', resolve))
}

/** A long-running service: a Heart, a worker or the dashboard. */
export interface Runnable {
  name: string
  /** Resolves once the service is ready, however long that takes. */
  start(): Promise<unknown>
  stop(): Promise<unknown>
}

/** Starts a service, and stops it at SIGTERM or SIGINT, even if it is not ready yet. */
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

/** Throws the error for a required flag that was not given. `meaning` describes the value to give. */
export function missingFlag(flag: string, meaning: string): never {
  throw new HeartError('VALIDATION_FAILED', `Give --${flag}, or set HEART_${flag.toUpperCase()}: ${meaning}.`)
}
