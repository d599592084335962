import { existsSync } from 'node:fs'
import type { Bus } from '../../events/bus/bus.ts'
import { LocalBus } from '../../events/bus/local-bus.ts'
import type { NatsOptions } from '../../events/bus/nats-options.ts'
import { Client } from '../../events/client/client.ts'
import { HeartError, quote } from '../../events/contract/errors.ts'
import { SECOND } from '../../events/contract/time.ts'
import { systemClock } from '../../events/runtime/clock.ts'
import type { Logger } from '../../events/runtime/logger.ts'
import type { HeartOptions } from '../../heart/records/settings.ts'
import type { TargetFlags } from '../input/flags.ts'
import { loadConfig } from '../input/modules.ts'
import { storeAt, storeKind } from './stores.ts'

/** Clearing a large workflow is one request. */
const REQUEST_TIMEOUT = 30 * SECOND

/** A way to a Heart, not yet open. */
export interface Connection {
  client: Client
  /** Whether the Heart is one in this process, on the store. It answers requests, and fires nothing. */
  isDirect: boolean
  /** Waits for NATS, however long that takes. */
  open(): Promise<void>
  close(): Promise<void>
}

export interface Access {
  /** A SQLite file that does not exist is created, and not taken for a mistake. */
  creates?: boolean | undefined
}

/** Beside `heart serve`, the variables or the config name both. The store wins, since a Heart's NATS user may not ask. */
export async function connectionTo(flags: TargetFlags, logger: Logger, { creates }: Access = {}): Promise<Connection> {
  if (flags.store === undefined && flags.nats !== undefined) return overNats(flags.nats, logger)
  const config = await loadConfig<HeartOptions>(flags.config)
  if (flags.store !== undefined && !creates) requireFile(flags.store)
  const store = flags.store === undefined ? config.store : await storeAt(flags.store)
  if (!store && config.nats) return overNats(config.nats, logger)
  if (!store) {
    throw new HeartError(
      'VALIDATION_FAILED',
      'Say which Heart: give --nats or --store, or set HEART_NATS or HEART_STORE.',
    )
  }
  if (!store.durable) {
    throw new HeartError('VALIDATION_FAILED', 'A store in memory lives inside its Heart. Reach that Heart with --nats.')
  }
  return onStore({ ...config, store, logger })
}

function requireFile(location: string): void {
  if (storeKind(location) !== 'sqlite' || existsSync(location)) return
  throw new HeartError('NOT_FOUND', `The store ${quote(location)} does not exist. Give its path from ${process.cwd()}.`)
}

async function overNats(nats: NatsOptions, logger: Logger): Promise<Connection> {
  const { NatsBus } = await import('../../events/bus/nats-bus.ts')
  const bus = new NatsBus(nats, logger)
  return connectionOn(
    bus,
    false,
    () => bus.open(),
    () => bus.close(),
  )
}

async function onStore(options: HeartOptions): Promise<Connection> {
  const [{ HeartService }, { settingsOf }] = await Promise.all([
    import('../../heart/heart-service.ts'),
    import('../../heart/records/settings.ts'),
  ])
  const bus = new LocalBus(systemClock)
  const service = new HeartService(settingsOf(options), bus, systemClock)
  return connectionOn(
    bus,
    true,
    () => service.start(),
    () => service.stop(),
  )
}

function connectionOn(bus: Bus, isDirect: boolean, open: () => Promise<void>, close: () => Promise<void>): Connection {
  const client = new Client(bus, systemClock, REQUEST_TIMEOUT)
  return {
    client,
    isDirect,
    open,
    close() {
      client.close()
      return close()
    },
  }
}

/** Rejects unless a Heart answers in time. It only reads, as one who has the rights of `role`. */
export async function probe({ bus, clock }: Client, timeout: number, role: 'admin' | 'log' = 'admin'): Promise<void> {
  const client = new Client(bus, clock, timeout)
  const asked = role === 'log' ? client.call('log.read', {}) : client.call('admin.getRun', { id: 'probe' })
  await asked.finally(() => client.close())
}
