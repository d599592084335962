import type { Client, ClientConfig } from 'pg'
import { messageOf } from '../../events/contract/errors.ts'
import { sleep, systemClock, within } from '../../events/runtime/clock.ts'
import type { Logger } from '../../events/runtime/logger.ts'
import { WakeSignal } from '../../events/runtime/wake-signal.ts'
import type { PostgresPool } from './types.ts'

const PING_INTERVAL = 10_000
const ANSWER_TIMEOUT = 5000
const LONGEST_PAUSE = 2000

export interface Listener {
  /** Resolves after the first attempt to listen, whether or not it worked. */
  ready: Promise<void>
  stop(): Promise<void>
}

/** What a `pg.Pool` makes its own connections from. */
interface ClientSource {
  Client: new (options: ClientConfig) => Client
  options: ClientConfig
}

/**
 * Listens to a channel until stopped, on a connection that is made like the pool's but takes no place in it.
 * Once it is back after a break it calls `onNotify('')`, for whatever was sent meanwhile.
 */
export function listen(
  pool: PostgresPool,
  channel: string,
  onNotify: (payload: string) => void,
  logger: Logger,
): Listener {
  const stopping = new AbortController()
  const { signal } = stopping
  let failures = 0
  let attempted = (): void => {}
  const ready = new Promise<void>((resolve) => {
    attempted = resolve
  })

  /** Listens on one connection, and throws once it is lost or stopped. */
  async function hold(): Promise<void> {
    const source = pool as unknown as ClientSource
    const client = new source.Client(source.options)
    const wakeSignal = new WakeSignal(systemClock)
    let lost: unknown
    const lose = (error: unknown): void => {
      lost ??= error
      wakeSignal.notify()
    }
    /** Waits for the step, but not past a stop, a lost connection or the timeout. */
    const answer = async (step: Promise<unknown>): Promise<void> => {
      step.then(() => wakeSignal.notify(), lose)
      if (!(await wakeSignal.wait(ANSWER_TIMEOUT))) throw new Error('the database did not answer')
      if (lost) throw lost
    }
    const stop = (): void => lose(signal.reason)
    signal.addEventListener('abort', stop)
    client.on('error', lose)
    client.on('notification', ({ payload }) => onNotify(payload ?? ''))
    try {
      await answer(client.connect())
      while (true) {
        // Repeating it changes nothing, and shows up a connection that has gone silent.
        await answer(client.query(`LISTEN ${client.escapeIdentifier(channel)}`))
        if (failures > 0) onNotify('')
        failures = 0
        attempted()
        if (await wakeSignal.wait(PING_INTERVAL)) throw lost
      }
    } finally {
      signal.removeEventListener('abort', stop)
      if (!(await within(systemClock, 500, client.end()))) client.connection.stream.destroy()
    }
  }

  async function keepListening(): Promise<void> {
    while (!signal.aborted) {
      await hold().catch((error: unknown) => {
        if (signal.aborted || failures++ > 0) return
        // Only the message: the driver's errors can carry the connection's settings.
        logger.warn({ channel, reason: messageOf(error) }, 'Cannot listen to PostgreSQL; polling until it is back')
      })
      attempted()
      await sleep(systemClock, Math.min(50 * 2 ** failures, LONGEST_PAUSE), signal)
    }
  }

  const stopped = keepListening()
  return {
    ready,
    stop() {
      stopping.abort()
      return stopped
    },
  }
}
