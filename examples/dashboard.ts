// The dashboard in an application's own HTTP server.

import { once } from 'node:events'
import { createServer } from 'node:http'
import type { AddressInfo } from 'node:net'
import { createDashboard, type JobDispatcher } from 'heart-scheduler'

/** The dashboard has no token here, so it listens on loopback only. If `port` is taken, a free port is used. */
export async function serveDashboard(dispatcher: JobDispatcher, port: number) {
  const dashboard = createDashboard(dispatcher)
  const server = createServer(dashboard.listener)
  const listen = (on: number): Promise<unknown> => once(server.listen(on, '127.0.0.1'), 'listening')
  await listen(port).catch(() => listen(0))

  return {
    url: `http://127.0.0.1:${(server.address() as AddressInfo).port}/`,
    async close(): Promise<void> {
      server.close().closeAllConnections()
      await dashboard.stop()
    },
  }
}
