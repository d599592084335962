import { once } from 'node:events'
import { type AddressInfo, connect, createServer, type Socket } from 'node:net'

export interface SilentProxy {
  /** The server's URL, with the proxy's port. */
  url: string
  /**
   * Makes every open connection drop all traffic from now on, even a close, as when a firewall forgets a connection.
   * Connections that are opened later work normally.
   */
  silence(): void
}

/** A TCP proxy on loopback for a server on loopback. It lasts as long as this process. */
export async function startProxy(serverUrl: string): Promise<SilentProxy> {
  const url = new URL(serverUrl)
  const serverPort = Number(url.port)
  let generation = 0
  const proxy = createServer({ allowHalfOpen: true, noDelay: true }, (client) => {
    const openedIn = generation
    const server = connect({ host: '127.0.0.1', port: serverPort, allowHalfOpen: true, noDelay: true })
    const forward = (from: Socket, to: Socket): void => {
      from.on('data', (bytes) => openedIn === generation && to.write(bytes))
      from.on('end', () => openedIn === generation && to.end())
      from.on('error', () => openedIn === generation && to.destroy())
    }
    forward(client, server)
    forward(server, client)
  })
  await once(proxy.listen(0, '127.0.0.1'), 'listening')
  url.port = String((proxy.address() as AddressInfo).port)
  return { url: url.href.replace(/\/$/, ''), silence: () => void generation++ }
}
