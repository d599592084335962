import { Client } from '../../events/client/client.ts'
import { systemClock } from '../../events/runtime/clock.ts'
import { Heart, wiringOn } from '../../heart/heart.ts'
import type { HeartOptions } from '../../heart/records/settings.ts'
import type { TargetFlags } from '../input/flags.ts'
import { loadConfig } from '../input/modules.ts'
import type { HttpFlags, Served } from '../runtime/http.ts'
import { missing, type Runnable, runUntilStopped, serviceLogger } from '../runtime/running.ts'
import { storeAt } from '../runtime/stores.ts'

export interface ServeFlags extends TargetFlags, Partial<HttpFlags> {
  logLevel: string
}

export async function serve(flags: ServeFlags): Promise<void> {
  const config = await loadConfig<HeartOptions>(flags.config)
  const logger = config.logger ?? serviceLogger(flags.logLevel)
  const nats = flags.nats ?? config.nats ?? missing('nats', 'a URL such as nats://127.0.0.1:4222')
  const store =
    flags.store !== undefined
      ? await storeAt(flags.store)
      : (config.store ?? missing('store', 'a SQLite file, a postgres:// URL, or memory'))
  let served: Served | undefined
  // What came due during an outage is decided in the first turn, and the metrics must not miss it.
  const wiring = { ...wiringOn(systemClock), beforeFiring: () => served?.counting() }
  const heart = new Heart({ ...config, nats, store, logger }, wiring)
  if (!store.durable) logger.warn('The store is in memory, so a restart forgets everything')
  const service: Runnable = { name: 'Heart', start: () => heart.start(), stop: () => heart.stop() }
  const { http } = flags
  if (http === undefined) return runUntilStopped(service, logger)
  const { withHttp } = await import('../runtime/http.ts')
  served = withHttp(service, { ...flags, http }, logger, () => ({
    client: new Client(heart.service.localBus(), systemClock),
    checkReady: () => heart.service.checkReady(),
  }))
  await runUntilStopped(served, logger)
}
