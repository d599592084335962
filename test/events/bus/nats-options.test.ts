import { X509Certificate } from 'node:crypto'
import { readFileSync } from 'node:fs'
import { connect } from '@nats-io/transport-node'
import { describe, expect, onTestFinished, test } from 'vitest'
import { connectionOptions, type NatsOptions } from '../../../events/bus/nats-options.ts'
import { startNats } from '../../support/nats.ts'
import { tlsFor } from '../../support/nats-security.ts'

async function portOf(config?: string) {
  const nats = await startNats({ config })
  onTestFinished(nats.stop)
  return nats.port
}

const reach = async (nats: NatsOptions) => (await connect(connectionOptions(nats))).close()

describe('TLS to an IP address', { tags: 'full' }, () => {
  test.each(['IP:127.0.0.1', 'DNS:localhost'])('accepts a certificate for %s', async (names) => {
    const { config, caFile } = tlsFor(names)

    await expect(reach({ servers: `127.0.0.1:${await portOf(config)}`, tls: { caFile } })).resolves.toBeUndefined()
  })

  test('refuses a certificate for another address, and one that nobody vouches for', async () => {
    const { config, caFile } = tlsFor('IP:127.0.0.2')
    const servers = `tls://127.0.0.1:${await portOf(config)}`

    await expect(reach({ servers, tls: { caFile } })).rejects.toThrow(
      /127\.0\.0\.2, and not for the address 127\.0\.0\.1/,
    )
    await expect(reach(servers)).rejects.toThrow(/self.signed/)
  })

  test('keeps a `servername` that the user gave', async () => {
    const { config, caFile } = tlsFor('DNS:nats.test')
    const tls = { caFile, servername: 'nats.test' }

    await expect(reach({ servers: `127.0.0.1:${await portOf(config)}`, tls })).resolves.toBeUndefined()
  })

  test('is not given up for a server that offers none', async () => {
    await expect(reach({ servers: `tls://127.0.0.1:${await portOf()}` })).rejects.toThrow(/does not support 'tls'/)
  })

  // Nothing is dialled here: the check is called as Node calls it.
  test.each([
    ['tls://[2001:db8::1]:4222', 'localhost', 'IP:2001:db8::1', true],
    ['tls://192.0.2.1,tls://192.0.2.2', 'localhost', 'IP:192.0.2.2', true],
    ['tls://192.0.2.1', 'localhost', 'DNS:localhost', false],
    ['tls://192.0.2.1,tls://nats.test', 'nats.test', 'DNS:nats.test', true],
    ['tls://192.0.2.1,tls://nats.test', 'nats.test', 'IP:192.0.2.1', false],
  ])('for %s, dialled as %s, a certificate for %s is accepted: %s', (url, name, names, isAccepted) => {
    const certificate = new X509Certificate(readFileSync(tlsFor(names).caFile)).toLegacyObject()

    expect(connectionOptions(url).tls.checkServerIdentity(name, certificate) === undefined).toBe(isAccepted)
  })
})

test.each([
  ['nats://ann:s3cret%@127.0.0.1', '%25'],
  ['nats://ann:s3cret%zz@127.0.0.1', '%25'],
  ['nats://ann:s3cret%ff@127.0.0.1', '%25'],
  ['nats://s3cret%@127.0.0.1', '%25'],
  ['nats://ann:12#s3cret@127.0.0.1', 'percent-encode'],
  ['nats://ann:12/s3cret@127.0.0.1', 'percent-encode'],
  ['nats://ann:s3cret?@127.0.0.1', 'percent-encode'],
  ['nats://ann:s3cret,x@127.0.0.1', 'percent-encode'],
])('%s is refused with the advice to encode it, and without its secret', (url, advice) => {
  expect(() => connectionOptions(url)).toThrow(advice)
  expect(() => connectionOptions(url)).toThrow(
    expect.objectContaining({ code: 'VALIDATION_FAILED', message: expect.not.stringContaining('s3cret') }),
  )
})
