import type { NodeConnectionOptions } from '@nats-io/transport-node'
import { z } from 'zod'
import { HeartError } from '../contract/errors.ts'
import { SECOND } from '../contract/time.ts'
import { tlsOf } from './nats-tls.ts'

/** A URL that may hold credentials, several URLs separated by commas, or the NATS client's own options. */
export type NatsOptions = string | NodeConnectionOptions

export const natsOption = z.custom<NatsOptions>(
  (value) => (typeof value === 'string' ? value !== '' : typeof value === 'object' && value !== null),
  "must be a URL such as nats://127.0.0.1:4222, or the NATS client's options",
)

/** The NATS client's options for what the user gave. No error quotes a URL, since it may hold a password. */
export function clientOptionsOf(nats: NatsOptions): NodeConnectionOptions {
  if (typeof nats !== 'string') return nats
  const urls = nats.split(',').map(urlOf)
  const [user, pass] = [urls[0]?.username, urls[0]?.password].map((part) => decodeCredential(part ?? ''))
  return {
    servers: urls.map((url) => url.host),
    ...(urls[0]?.protocol === 'tls:' && { tls: {} }),
    ...(pass ? { user, pass } : user && { token: user }),
  }
}

function urlOf(server: string): URL {
  const text = server.includes('://') ? server.trim() : `nats://${server.trim()}`
  const url = URL.canParse(text) && /^(nats|tls):\/\/./.test(text) ? new URL(text) : undefined
  // A `/`, `?` or `#` in a password ends the host early, so part of the password would be dialled as the port.
  if (url && !`${url.pathname}${url.search}${url.hash}`.includes('@')) return url
  throw new HeartError(
    'VALIDATION_FAILED',
    'The NATS URL cannot be read. Write it as nats://[user:password@]host:port, and percent-encode any / ? # or comma in the password.',
  )
}

function decodeCredential(text: string): string {
  try {
    return decodeURIComponent(text)
  } catch {
    throw new HeartError(
      'VALIDATION_FAILED',
      'The user, password or token in the NATS URL holds a % that starts no valid escape. Encode it: write each % as %25.',
    )
  }
}

/** The NATS client's options, with defaults that reconnect forever and detect a connection that has gone silent. */
export function connectionOptions(nats: NatsOptions): NodeConnectionOptions {
  const given = clientOptionsOf(nats)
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
    tls: tlsOf(given),
  }
}
