import pLimit from 'p-limit'
import type { Awaitable, StoreHost } from './store.ts'

/**
 * A reference-counted connection, which lets several Hearts share one store instance. The first `open` connects, and
 * the last `close` disconnects.
 */
export class SharedConnection<Connection> {
  readonly #connect: (host: StoreHost) => Awaitable<Connection>
  readonly #disconnect: (connection: Connection) => Awaitable<void>
  readonly #oneAtATime = pLimit(1)
  /** The Hearts to wake. `close` is not told which Heart calls it, so all are kept until the last `close`. */
  readonly #hosts = new Set<StoreHost>()
  #openCount = 0
  /** The open connection, or `undefined` while the store is closed. */
  current: Connection | undefined

  constructor(
    connect: (host: StoreHost) => Awaitable<Connection>,
    disconnect: (connection: Connection) => Awaitable<void>,
  ) {
    this.#connect = connect
    this.#disconnect = disconnect
  }

  open(host: StoreHost): Promise<void> {
    return this.#oneAtATime(async () => {
      this.current ??= await this.#connect(host)
      this.#hosts.add(host)
      this.#openCount++
    })
  }

  close(): Promise<void> {
    return this.#oneAtATime(async () => {
      const connection = this.current
      if (connection === undefined || --this.#openCount > 0) return
      this.current = undefined
      this.#hosts.clear()
      await this.#disconnect(connection)
    })
  }

  wake(): void {
    for (const host of this.#hosts) host.wake()
  }

  /** Wakes the Hearts after a commit through this instance, unless the writer is the only one that has it open. */
  wakeIfShared(): void {
    if (this.#openCount > 1) this.wake()
  }
}
