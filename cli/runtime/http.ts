import { type HttpOptions, listenAddress, serveHttp } from '../../dashboard/server.ts'
import { SECOND } from '../../events/contract/time.ts'
import { systemClock, within } from '../../events/runtime/clock.ts'
import type { Logger } from '../../events/runtime/logger.ts'
import type { Runnable } from './running.ts'

export interface HttpFlags {
  http: string
  token?: string
  readOnly?: boolean
}

export interface Served extends Runnable {
  /** Waits a moment for the metrics to hear events. */
  counting(): Promise<unknown>
}

/** The service with the dashboard's server beside it, which is up while the service still waits, and can say so. */
export function withHttp(
  service: Runnable,
  { http: address, token, readOnly }: HttpFlags,
  logger: Logger,
  reach: () => Pick<HttpOptions, 'client' | 'checkReady'>,
): Served {
  // A refused address is found before anything has started.
  listenAddress(address, token)
  let listening: ReturnType<typeof serveHttp> | undefined
  const listen = async (): Promise<void> => {
    listening = serveHttp({ ...reach(), address, token, readOnly, logger })
    const { url } = await listening
    logger.info({ url }, `The dashboard is at ${url}`)
  }
  return {
    name: service.name,
    start: () => Promise.all([service.start(), listen()]),
    async counting() {
      const server = await listening?.catch(() => undefined)
      if (server) await within(systemClock, SECOND, server.counting)
    },
    async stop() {
      const server = await listening?.catch(() => undefined)
      await server?.stop()
      await service.stop()
    },
  }
}
