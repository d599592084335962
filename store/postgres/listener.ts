import type { Client, ClientConfig } from 'pg'
import { messageOf } from '../../events/contract/errors.ts'
import { sleep, systemClock, within } from '../../events/runtime/clock.ts'
import type { Logger } from '../../events/runtime/logger.ts'
import { WakeSignal } from '../../events/runtime/wake-signal.ts'
import type { PostgresPool } from './types.ts'

const PING_INTERVAL = 10_000
const RESPONSE_TIMEOUT = 5000
const MAX_RECONNECT_DELAY = 2000

export interface Listener {
  /** Resolves after the first attempt to listen, whether or not it worked. */
  ready: Promise<void>
  stop(): Promise<void>
}

/** The properties of a `pg.Pool` that it uses to create its connections. */
interface ClientSource {
  Client: new (options: ClientConfig) => Client
  options: ClientConfig
}

/**
 * Listens to a channel until stopped. The connection uses the pool's settings, but is outside the pool. After a
 * reconnect, `onNotify('')` is called once, because notifications may have been missed in the meantime.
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
  let markReady = (): void => {}
  const ready = new Promise<void>((resolve) => {
    markReady = resolve
  })

  /** Opens one connection and listens on it. Always ends by throwing: when the connection is lost, or on `stop`. */
  async function listenOnce(): Promise<void> {
    const source = pool as unknown as ClientSource
    const client = new source.Client(source.options)
    const wakeSignal = new WakeSignal(systemClock)
    let interruption: unknown
    const interrupt = (error: unknown): void => {
      interruption ??= error
      wakeSignal.notify()
    }
    /** Waits for a request to the database. Throws on a timeout, a lost connection or `stop`. */
    const waitFor = async (request: Promise<unknown>): Promise<void> => {
      request.then(() => wakeSignal.notify(), interrupt)
      if (!(await wakeSignal.wait(RESPONSE_TIMEOUT))) throw new Error('the database did not answer')
      if (interruption) throw interruption
    }
    const stop = (): void => interrupt(signal.reason)
    signal.addEventListener('abort', stop)
    client.on('error', interrupt)
    client.on('notification', ({ payload }) => onNotify(payload ?? ''))
    try {
      await waitFor(client.connect())
      while (true) {
        // A repeated LISTEN has no effect, so it doubles as a ping that detects a dead connection.
        await waitFor(client.query(`LISTEN ${client.escapeIdentifier(channel)}`))
        if (failures > 0) onNotify('')
        failures = 0
        markReady()
        if (await wakeSignal.wait(PING_INTERVAL)) throw interruption
      }
    } finally {
      signal.removeEventListener('abort', stop)
      if (!(await within(systemClock, 500, client.end()))) client.connection.stream.destroy()
    }
  }

  async function keepListening(): Promise<void> {
    while (!signal.aborted) {
      await listenOnce().catch((error: unknown) => {
        if (signal.aborted || failures++ > 0) return
        // Log only the message: the driver's error object can hold the connection settings, password included.
        logger.warn({ channel, reason: messageOf(error) }, 'Cannot listen to PostgreSQL; polling until it is back')
      })
      markReady()
      await sleep(systemClock, Math.min(50 * 2 ** failures, MAX_RECONNECT_DELAY), signal)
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
