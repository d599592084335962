import { once } from 'node:events'
import { type AddressInfo, connect, createServer, type Socket } from 'node:net'
import type { Stage } from './stage.ts'

/** Puts a server on loopback `roundTrip` ms away, until the scenario ends. Returns its URL with the proxy's port. */
export async function startDelayProxy(stage: Stage, serverUrl: string, roundTrip: number): Promise<string> {
  const url = new URL(serverUrl)
  const serverPort = Number(url.port)
  const sockets = new Set<Socket>()

  function forward(from: Socket, to: Socket): void {
    // Timers of one length fire in the order in which they were set, so the bytes keep their order.
    const later = (action: () => unknown): unknown => setTimeout(action, roundTrip / 2)
    sockets.add(from)
    from.on('data', (bytes) => later(() => to.write(bytes)))
    from.on('end', () => later(() => to.end()))
    from.on('error', () => later(() => to.destroy()))
    from.on('close', () => sockets.delete(from))
  }

  const proxy = createServer({ allowHalfOpen: true, noDelay: true }, (client) => {
    const server = connect({ host: '127.0.0.1', port: serverPort, allowHalfOpen: true, noDelay: true })
    forward(client, server)
    forward(server, client)
  })
  await once(proxy.listen(0, '127.0.0.1'), 'listening')
  stage.defer(() => {
    proxy.close()
    for (const socket of sockets) socket.destroy()
  })
  url.port = String((proxy.address() as AddressInfo).port)
  return url.href
}
