import type { NodeConnectionOptions } from '@nats-io/transport-node'
import { z } from 'zod'
import { HeartError } from '../contract/errors.ts'
import { SECOND } from '../contract/time.ts'

/** A URL that may hold credentials, several URLs separated by commas, or the NATS client's own options. */
export type NatsOptions = string | NodeConnectionOptions

export const natsOption = z.custom<NatsOptions>(
  (value) => (typeof value === 'string' ? value !== '' : typeof value === 'object' && value !== null),
  "must be a URL such as nats://127.0.0.1:4222, or the NATS client's options",
)

function fromUrls(text: string): NodeConnectionOptions {
  const urls = text.split(',').map((part) => {
    const url = part.includes('://') ? part.trim() : `nats://${part.trim()}`
    if (URL.canParse(url) && /^(nats|tls):\/\/./.test(url)) return new URL(url)
    throw new HeartError(
      'VALIDATION_FAILED',
      'The NATS URL cannot be read. Write it as nats://[user:password@]host:port.',
    )
  })
  const [user, pass] = [urls[0]?.username, urls[0]?.password].map((part) => decodeURIComponent(part ?? ''))
  return {
    servers: urls.map((url) => url.host),
    ...(urls[0]?.protocol === 'tls:' && { tls: {} }),
    ...(pass ? { user, pass } : user && { token: user }),
  }
}

/** The NATS client's options, with defaults that reconnect forever and detect a connection that has gone silent. */
export function connectionOptions(nats: NatsOptions): NodeConnectionOptions {
  const given = typeof nats === 'string' ? fromUrls(nats) : nats
  return {
    maxReconnectAttempts: -1,
    reconnectTimeWait: 250,
    pingInterval: 3 * SECOND,
    maxPingOut: 2,
    timeout: 5 * SECOND,
    noAsyncTraces: true,
    // An inbox for each NATS user lets permissions keep one user from reading another's replies.
    ...(/^[\w-]+$/.test(given.user ?? '') && { inboxPrefix: `_INBOX.${given.user}` }),
    ...given,
  }
}
