import pLimit from 'p-limit'
import type { Awaitable, StoreHost } from './store.ts'

/** Lets several Hearts share one store instance: the first to open it connects, and the last to close disconnects. */
export class SharedConnection<Connection> {
  readonly #connect: (host: StoreHost) => Awaitable<Connection>
  readonly #disconnect: (connection: Connection) => Awaitable<void>
  readonly #inTurn = pLimit(1)
  /** `close` does not say whose it is, so every host is kept until the last one has closed. */
  readonly #hosts = new Set<StoreHost>()
  #opened = 0
  connection: Connection | undefined

  constructor(
    connect: (host: StoreHost) => Awaitable<Connection>,
    disconnect: (connection: Connection) => Awaitable<void>,
  ) {
    this.#connect = connect
    this.#disconnect = disconnect
  }

  open(host: StoreHost): Promise<void> {
    return this.#inTurn(async () => {
      this.connection ??= await this.#connect(host)
      this.#hosts.add(host)
      this.#opened++
    })
  }

  close(): Promise<void> {
    return this.#inTurn(async () => {
      const { connection } = this
      if (connection === undefined || --this.#opened > 0) return
      this.connection = undefined
      this.#hosts.clear()
      await this.#disconnect(connection)
    })
  }

  wake(): void {
    for (const host of this.#hosts) host.wake()
  }

  /** After a write through this instance, which is news only if another Heart has it open too. */
  wakeIfShared(): void {
    if (this.#opened > 1) this.wake()
  }
}
