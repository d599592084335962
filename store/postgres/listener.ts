import type { Client, ClientConfig } from 'pg'
import { sleep, systemClock, within } from '../../events/runtime/clock.ts'
import type { Logger } from '../../events/runtime/logger.ts'
import { WakeSignal } from '../../events/runtime/wake-signal.ts'
import { explain } from './failures.ts'
import { lastRows } from './session.ts'
import type { PostgresPool } from './types.ts'

const PING_INTERVAL = 10_000
const COMMIT_POLL_INTERVAL = 100
const RESPONSE_TIMEOUT = 5000
const MAX_RECONNECT_DELAY = 2000

export interface Listener {
  /** Resolves after the first attempt to listen, whether or not it worked. */
  ready: Promise<void>
  stop(): Promise<void>
}

/** A statement that a listener repeats on its connection, which also detects a connection that has died. */
interface Probe {
  sql: string
  interval: number
  /** Takes the statement's column `answer`, and returns whether the connection is worth keeping. */
  onAnswer(answer: unknown): boolean
}

/** The properties of a `pg.Pool` that it uses to create its connections. */
interface ClientSource {
  Client: new (options: ClientConfig) => Client
  options: ClientConfig
}

/**
 * Listens to a channel until stopped. After a reconnect, `onNotify('')` is called once, because notifications may have
 * been missed in the meantime.
 *
 * Never use this behind a pooler, which would hand the listening connection on to other clients.
 */
export function listen(
  pool: PostgresPool,
  channel: string,
  onNotify: (payload: string) => void,
  logger: Logger,
): Listener {
  const probe: Probe = {
    // A repeated LISTEN has no effect.
    sql: `LISTEN ${channel}; SELECT current_setting('transaction_read_only') AS answer`,
    interval: PING_INTERVAL,
    // A standby refuses LISTEN. A former primary that was only made read-only accepts it, but has nothing to tell.
    onAnswer: (readOnly) => readOnly === 'off',
  }
  return keepProbing(pool, probe, onNotify, logger.child({ channel }))
}

/**
 * Stands in for `listen` behind a pooler: calls `onCommit` soon after any transaction that wrote or notified has ended,
 * anywhere on the server. It polls the server's list of running transactions, which reads no table.
 */
export function watchCommits(pool: PostgresPool, onCommit: () => void, logger: Logger): Listener {
  let previous: unknown
  const probe: Probe = {
    sql: 'SELECT pg_current_snapshot()::text AS answer',
    interval: COMMIT_POLL_INTERVAL,
    onAnswer(snapshot) {
      if (previous !== undefined && snapshot !== previous) onCommit()
      previous = snapshot
      return true
    },
  }
  return keepProbing(pool, probe, onCommit, logger)
}

/** Repeats a probe until stopped, on a connection that has the pool's settings but is outside the pool. */
function keepProbing(pool: PostgresPool, probe: Probe, onNotify: (payload: string) => void, logger: Logger): Listener {
  const stopping = new AbortController()
  const { signal } = stopping
  let failures = 0
  let isReconnecting = false
  let markReady = (): void => {}
  const ready = new Promise<void>((resolve) => {
    markReady = resolve
  })

  /** Probes on one connection for as long as that is worth keeping. Throws when it is lost, and on `stop`. */
  async function useConnection(): Promise<void> {
    const source = pool as unknown as ClientSource
    const client = new source.Client(source.options)
    const wakeSignal = new WakeSignal(systemClock)
    let interruption: unknown
    const interrupt = (error: unknown): void => {
      interruption ??= error
      wakeSignal.notify()
    }
    /** Waits for a request to the database. Throws on a timeout, a lost connection or `stop`. */
    const waitFor = async <T>(request: Promise<T>): Promise<T> => {
      request.then(() => wakeSignal.notify(), interrupt)
      if (!(await wakeSignal.wait(RESPONSE_TIMEOUT))) throw new Error('the database did not answer')
      if (interruption) throw interruption
      return request
    }
    const stop = (): void => interrupt(signal.reason)
    signal.addEventListener('abort', stop)
    client.on('error', interrupt)
    client.on('notification', ({ payload }) => onNotify(payload ?? ''))
    try {
      await waitFor(client.connect())
      for (let isWorthKeeping = true; isWorthKeeping; ) {
        const [row] = lastRows(await waitFor(client.query(probe.sql)))
        isWorthKeeping = probe.onAnswer(row?.answer)
        if (isReconnecting) onNotify('')
        isReconnecting = false
        failures = 0
        markReady()
        if (await wakeSignal.wait(probe.interval)) throw interruption
      }
    } finally {
      signal.removeEventListener('abort', stop)
      if (!(await within(systemClock, 500, client.end()))) client.connection.stream.destroy()
    }
  }

  async function keepConnecting(): Promise<void> {
    while (!signal.aborted) {
      await useConnection().catch((error: unknown) => {
        if (signal.aborted || failures++ > 0) return
        // Log only the message: the driver's error object can hold the connection settings, password included.
        logger.warn({ reason: explain(error) }, 'Cannot listen to PostgreSQL; polling until it is back')
      })
      isReconnecting = true
      markReady()
      await sleep(systemClock, Math.min(50 * 2 ** failures, MAX_RECONNECT_DELAY), signal)
    }
  }

  const stopped = keepConnecting()
  return {
    ready,
    stop() {
      stopping.abort()
      return stopped
    },
  }
}
