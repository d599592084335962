import { X509Certificate } from 'node:crypto'
import { isIP } from 'node:net'
import { type ConnectionOptions, checkServerIdentity } from 'node:tls'
import type { NodeConnectionOptions } from '@nats-io/transport-node'

/**
 * The `tls` option, made to work for servers that are given by IP address. The NATS client does not tell Node which
 * address it dialled, so Node checks the certificate against the name "localhost". This checks it against the listed
 * addresses instead.
 */
export function tlsOf(options: NodeConnectionOptions): NodeConnectionOptions['tls'] {
  const servers = [options.servers ?? []].flat()
  // The client ignores the scheme, and would connect without TLS to a server that offers none.
  const { tls = servers[0]?.startsWith('tls://') ? {} : undefined } = options
  const hosts = servers.map(hostOf)
  const addresses = hosts.filter((host) => isIP(host))
  if (!tls || !addresses.length || Object.hasOwn(tls, 'servername')) return tls
  const mayBeLocalhost = hosts.some((host) => /^(localhost$|127\.\d|::1$)/.test(host))
  const identity: ConnectionOptions = {
    checkServerIdentity(name, certificate) {
      const mismatch = checkServerIdentity(name, certificate)
      if (name !== 'localhost' || (mayBeLocalhost && !mismatch)) return mismatch
      const x509 = new X509Certificate(certificate.raw)
      if (addresses.some((address) => x509.checkIP(address))) return undefined
      const names = x509.subjectAltName ?? x509.subject
      return new Error(`The certificate of NATS is for ${names}, and not for the address ${addresses.join(' or ')}`)
    },
  }
  return { ...(identity as object), ...tls }
}

/** The NATS client takes `host`, `host:port` and `scheme://host:port`, with or without brackets around IPv6. */
function hostOf(server: string): string {
  const address = server.trim().replace(/^\w+:\/\//, '')
  return isIP(address) ? address : address.replace(/:\d+\/?$/, '').replace(/^\[|\]$/g, '')
}
